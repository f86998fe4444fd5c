"""Failed allocations and peaks on the GPU, with real PyTorch and plain programs on the doubles."""

import shutil
from pathlib import Path

import pytest

JOBS = Path(__file__).resolve().parents[2] / "corpus/jobs"
MIB = 2**20
# Every other block of the reserve is free, and none is large enough.
FRAGMENTED = """
    import torch

    torch.cuda.set_per_process_memory_fraction(2**30 / torch.cuda.get_device_properties(0).total_memory)
    torch.empty(960 << 20, dtype=torch.uint8, device="cuda")
    blocks = [torch.empty(30 << 20, dtype=torch.uint8, device="cuda") for _ in range(32)]
    del blocks[::2]
    torch.empty(128 << 20, dtype=torch.uint8, device="cuda")
"""
WASTEFUL = """
    import torch

    on_host = torch.rand(4096, 4096)
    model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU(), torch.nn.Linear(512, 512)).cuda()
    for step in range(6):
        out = model(torch.rand(4096, 512, device="cuda"))
        loss = out.sigmoid().mean()
        loss.backward()
"""


@pytest.mark.parametrize(
    ("arguments", "status", "size"), [("leak", "growth", 8), ("leak early", "inconclusive", 64)]
)
def test_the_job_that_dies_of_its_leak(jobs, project, arguments, status, size):
    for name in ("out_of_memory.py", "common.py"):
        shutil.copy(JOBS / name, project.root)
    report = jobs.report("run", command=f"python out_of_memory.py {arguments}")
    (process,) = report["processes"]
    failure = process["out_of_memory"]
    assert "torch.OutOfMemoryError" in report["result"].stderr
    assert failure["requested_bytes"] == size * MIB
    assert (process["status"], failure["memory"], failure["cause"]) == (status, "gpu", "growth")
    assert (failure["path"], failure["line"], failure["holders"][0]["chain"]) == (
        "out_of_memory.py",
        13,
        "features[*]",
    )


def test_a_fragmented_reserve(jobs, project):
    project.write("train.py", FRAGMENTED)
    failure = jobs.report("run")["processes"][0]["out_of_memory"]
    assert (failure["cause"], failure["requested_bytes"], failure["line"]) == ("fragmentation", 128 * MIB, 7)
    assert (failure["live_bytes"], failure["reserved_bytes"]) == (480 * MIB, 960 * MIB)


@pytest.mark.parametrize(
    "env", [{"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}, {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}]
)
def test_the_other_allocators(jobs, project, env):
    project.write(
        "train.py", "import torch\nkept = torch.empty(1 << 20, device='cuda')\nkept.new_empty(1 << 40)"
    )
    failure = jobs.report("run", env=env)["processes"][0]["out_of_memory"]
    assert (failure["requested_bytes"], failure["line"], failure["memory"]) == (4 << 40, 3, "gpu")
    assert [(holder["chain"], holder["bytes"]) for holder in failure["holders"]] == [("kept", 4 * MIB)]


def test_a_program_without_python(programs):
    programs.build("OK(cuMemAlloc(&block, 4096 * MiB));", steps=40)
    failure = programs.process(exit_status=3)["out_of_memory"]
    assert (failure["requested_bytes"], failure["line"]) == (4096 * MIB, programs.line_of("cuMemAlloc("))
    assert (failure["cause"], failure["live_bytes"], failure["holders"]) == ("growth", 80 << 30, None)


def test_the_peak_is_the_gpus_and_autograds_thread_reads_too(jobs, project):
    project.write("train.py", WASTEFUL)
    peak = jobs.process("--peak")["peak"]
    assert (peak["memory"], peak["line"]) == ("gpu", 8)
    assert peak["kinds"]["parameters"] == 2 * (MIB + 2048)
    assert [(one["chain"], one["bytes"], one["last_use"]["line"]) for one in peak["unused"]] == [
        ("out", 8 * MIB, 7)
    ]
