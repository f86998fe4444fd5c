"""Every report explains an allocation that failed on the host."""

import pytest

MIB = 2**20
# Each step keeps 16 MiB, under a real limit on the address space.
LIMITED = """
    import resource, sys, torch
    from torch import nn

    model, kept = nn.Linear(16, 512), []
    model(torch.rand(8192, 16)).sum().backward()
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + (int(sys.argv[1]) << 20),) * 2)
    while True:
        out = model(torch.rand(8192, 16))
        kept.append(out.detach())
        out.square().mean().backward()
"""
ATTEMPT = """
    import numpy, torch

    def attempt():
        local = torch.ones(1 << 20)
        return {request}

    table = torch.ones(2 << 20)
"""


def holders(failure):
    return {holder["chain"]: holder["bytes"] for holder in failure["holders"] if holder["bytes"] >= MIB}


def test_a_job_that_grows_into_its_limit(jobs, project):
    project.write("train.py", LIMITED)
    report = jobs.report("run", command="python train.py 600")
    (process,) = report["processes"]
    failure = process["out_of_memory"]
    assert "can't allocate memory" in report["result"].stderr
    assert (report["result"].returncode, process["status"]) == (1, "growth")
    assert (failure["requested_bytes"], failure["path"], failure["memory"]) == (16 * MIB, "train.py", "host")
    assert (failure["cause"], failure["step"]) == ("growth", process["steps"] + 1)
    assert (failure["allocations"][0]["line"], failure["holders"][0]["chain"]) == (9, "kept[*]")


@pytest.mark.parametrize(
    "request_", ["torch.empty(1 << 58, dtype=torch.uint8)", "numpy.empty(1 << 58, 'u1')"]
)
@pytest.mark.parametrize("is_caught", [False, True])
def test_one_request_before_any_step(jobs, project, request_, is_caught):
    call = (
        "    try:\n        attempt()\n    except Exception as error:\n        str(error)"
        if is_caught
        else "    attempt()"
    )
    project.write("train.py", ATTEMPT.format(request=request_) + call)
    report = jobs.report("run")
    failure = report["processes"][0]["out_of_memory"]
    assert report["command"]["exit_status"] == int(not is_caught)
    assert (failure["requested_bytes"], failure["line"], failure["cause"]) == (1 << 58, 5, "peak")
    assert (failure["step"], failure["count"], failure["live_bytes"]) == (None, 1, 12 * MIB)
    assert holders(failure) == {"table": 8 * MIB, "local": 4 * MIB}


def test_failures_that_a_level_job_catches_change_no_status(jobs, project, training):
    training("try:\n    torch.empty(1 << 58)\nexcept RuntimeError:\n    pass", steps=30)
    process = jobs.process("--trace-dir", "traces")
    failure = process["out_of_memory"]
    assert (process["status"], failure["cause"], failure["count"]) == ("no-growth", "peak", 30)
    lines = jobs.run("report", "--format", "concise", "traces").stdout.splitlines()
    assert lines[1].startswith("rank 0: out-of-memory[peak]: train.py:13 asked for 1048576 TiB on the host")


def test_optimizer_state_and_entries_that_are_replaced_are_no_growth(jobs, project):
    source = """
        import torch

        model, last = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(4))), {}
        for layer in model:
            layer.register_forward_hook(lambda layer, _, output: last.update({layer: output.detach()}))
        optimizer = torch.optim.Adam(model.parameters())
        for step in range(2):
            model(torch.rand(2048, 1024)).mean().backward()
            optimizer.step()
            model[1].register_forward_hook(lambda *_: torch.empty(1 << 58))
    """
    project.write("train.py", source)
    failure = jobs.report("run")["processes"][0]["out_of_memory"]
    assert (failure["step"], failure["cause"], failure["grown_bytes"]) == (2, "peak", 0)


def test_a_failure_in_a_dataloader_worker(jobs, project):
    source = """
        import torch

        def collate(rows):
            return torch.empty(1 << 58, dtype=torch.uint8)

        for batch in torch.utils.data.DataLoader(range(8), num_workers=2, collate_fn=collate):
            pass
    """
    project.write("train.py", source)
    (worker,) = (process for process in jobs.report("run")["processes"] if process["worker_of"])
    assert (worker["out_of_memory"]["requested_bytes"], worker["out_of_memory"]["line"]) == (1 << 58, 4)
