"""Jobs of corpus/jobs, and others that take a GPU, with real PyTorch on the doubles."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

JOBS = Path(__file__).resolve().parents[2] / "corpus/jobs"
KIB = 2**10
# The bytes of one `batch()`.
BATCH = 512 * KIB
# Real CuPy has a CUDA runtime linked in, which does not start on the doubles. These are its documented parts.
CUPY = """
    import ctypes, types

    driver = ctypes.CDLL("libcuda.so.1")

    class Memory:
        def __init__(self, size):
            address = ctypes.c_uint64()
            assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) == 0
            self.ptr, self.size = address.value, size

        def __del__(self):
            driver.cuMemFree_v2(ctypes.c_uint64(self.ptr))

    class ndarray:
        def __init__(self, memory, base=None):
            self.data, self.base = types.SimpleNamespace(mem=memory, ptr=memory.ptr), base

        def copy(self):
            return ndarray(Memory(self.data.mem.size))

    def from_dlpack(tensor):
        return ndarray(types.SimpleNamespace(ptr=tensor.data_ptr(), size=tensor.nbytes))
"""


@pytest.fixture
def run_job(project, jobs):
    shutil.copytree(JOBS, project.root, dirs_exist_ok=True)
    return lambda command, *options: jobs.process(*options, command=f"python {command}")


def chains(process):
    return [holder["chain"] for holder in process["holders"]]


def text_and_html(project):
    """The reports on the traces that a run has kept."""
    text = project.run("report", "traces", "--html", "report.html").stdout
    return text, (project.root / "report.html").read_text()


def test_kept_events(project, run_job):
    process = run_job("timing_events.py leak", "--trace-dir", "traces")
    assert (process["memory"], chains(process)) == ("gpu-handles", ["timers[*]"])
    (trace,) = (project.root / "traces").glob("*.jsonl")
    records = map(json.loads, trace.read_text().splitlines())
    last_sample = max(record["step"] for record in records if record["type"] == "sample")
    held = {"count": 50 * last_sample, "per_step": 50}
    assert process["gpu"]["torch_handles"] == process["gpu"]["handles"] == held


def test_kept_pinned_tensors_are_the_hosts(project, run_job):
    process = run_job("pinned_offload.py leak", "--trace-dir", "traces")
    assert (process["memory"], chains(process)) == ("pinned-memory", ["parked[*]"])
    assert process["pinned"]["bytes_per_step"] == process["gpu"]["direct"]["bytes_per_step"] == BATCH
    assert process["gpu"]["direct_on_device"]["bytes_per_step"] == 0
    for report in text_and_html(project):
        on_gpu, on_host = report.split("On the GPU")[1].split("On the host")
        assert ("+512 KiB" in on_gpu, "+512 KiB" in on_host) == (False, True)
        assert "pinned memory on the host grows by 512 KiB a step" in report


def test_kept_cupy_arrays(project, run_job):
    project.write("cupy.py", CUPY)
    process = run_job("cupy_arrays.py leak")
    assert (process["memory"], process["bytes_per_step"]) == ("gpu-memory", BATCH)
    assert chains(process) == ["seen[*]"]


def test_a_graph_for_each_shape(run_job):
    process = run_job("graph_per_shape.py leak")
    assert {chain.partition("[")[0] for chain in chains(process)} == {"graphs"}
    assert process["gpu"]["torch_handles"]["per_step"] == 1


def test_graphs_kept_through_an_evaluation(run_job):
    assert chains(run_job("evaluation_between_epochs.py leak")) == ["total → graph"]


def test_a_queue_that_is_still_filling(run_job):
    assert run_job("bounded_buffer.py clean")["status"] == "no-growth"


def test_the_replay_of_a_training_step_is_one(run_job):
    process = run_job("graph_replay.py clean")
    assert (process["status"], process["clock"]["kind"], process["steps"]) == ("no-growth", "optimizer", 53)


def test_replays_outweigh_their_warm_up_and_take_no_cupti(project, jobs):
    script = """
        import torch

        graph, x, seen = torch.cuda.CUDAGraph(), torch.ones(1 << 16, device="cuda"), []
        for _ in range(10):
            y = (x * 2).exp().sum()
        with torch.cuda.graph(graph):
            y = (x * 2).exp().sum()
        for request in range(40):
            graph.replay()
            seen.append(torch.cuda.Event())
    """
    project.write("train.py", script)
    process = jobs.process("--no-cupti")
    assert (process["clock"]["line"], process["steps"]) == (8, 40)
    assert (process["memory"], chains(process)) == ("gpu-handles", ["seen[*]"])


def test_a_capture_is_safe_from_the_steps_of_another_thread(project, jobs):
    script = """
        import concurrent.futures, gc, torch

        def serve(kept):
            for _ in range(12):
                kept.append(torch.ones(1 << 16, device="cpu"))

        graph, x, collections = torch.cuda.CUDAGraph(), torch.ones(4096, device="cuda"), []
        gc.disable()
        with torch.cuda.graph(graph), concurrent.futures.ThreadPoolExecutor() as pool:
            gc.callbacks.append(lambda *_: collections.append(1))
            y = x * 2
            pool.submit(serve, []).result()
            gc.callbacks.pop()
        assert not collections
        for step in range(8):
            graph.replay()
    """
    project.write("train.py", script)
    process = jobs.process()
    assert (process["status"], process["steps"]) == ("no-growth", 8)


def test_a_loop_on_another_thread_wakes_the_agent_from_inside_the_allocator(project, jobs):
    script = """
        import threading, torch

        def serve():
            for request in range(24):
                seen.append(torch.ones(1 << 16, device="cuda"))
                threading.Event().wait(0.05)

        seen = []
        thread = threading.Thread(target=serve)
        thread.start()
        thread.join()
    """
    project.write("train.py", script)
    process = jobs.process()
    assert (process["memory"], chains(process)) == ("tensors", ["seen[*]"])


def test_handles_and_blocks_in_cycles_are_no_leak(project, jobs):
    script = """
        import gc, cupy, torch

        gc.disable()
        weight = torch.ones(4096, device="cuda", requires_grad=True)
        for step in range(40):
            weight.sum().backward()
            pair = [cupy.Memory(64) if step < 20 else torch.cuda.Event()]
            pair.append(pair)
    """
    project.write("cupy.py", CUPY)
    project.write("train.py", script)
    assert jobs.process()["status"] == "no-growth"


def test_each_device_has_its_rows_and_tracebacks_are_the_programs(project, jobs, cuda):
    script = """
        import traceback, torch

        weight, seen = torch.ones(1 << 16, device="cuda:0", requires_grad=True), []
        for step in range(8):
            weight.sum().backward()
            seen.append(torch.ones(1 << 16, device="cuda:1"))
        for call in (weight.exp().backward, torch.cuda.CUDAGraph().replay):
            try:
                call()
            except RuntimeError:
                assert "torchleak_agent" not in traceback.format_exc()
            else:
                raise AssertionError(call)
    """
    project.write("train.py", script)
    process = jobs.process(
        "--trace-dir", "traces", env=cuda.environment(faults="two-devices", has_runtime=True)
    )
    rates = {device["index"]: device["tensors"]["bytes_per_step"] for device in process["gpu"]["devices"]}
    assert rates == {0: 0, 1: 256 * KIB}
    for report in text_and_html(project):
        places = [report.index(text) for text in ("tensors on cuda:0", "tensors on cuda:1", "+256 KiB")]
        assert places == sorted(places)


def test_a_process_measures_its_own_tensors_on_the_gpu(project, jobs):
    package = {"PYTHONPATH": str(project.executable.parents[1] / "libexec/torchleak/python")}
    command = [jobs.bin / "python", JOBS.parents[1] / "tests/gpu/programs/measures_itself.py"]
    env = project.environment(jobs.env | package)
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.stdout == "checked\n", done.stderr
