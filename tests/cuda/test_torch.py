"""Real PyTorch on the doubles: its allocators, autograd's threads and CUPTI meet the agent.

Kernels compute nothing there, so no job may depend on a tensor's values.
"""

import textwrap
from pathlib import Path

import pytest

TENSOR = 2**18
MIB = 2**20
# Each step allocates 256 KiB for `x`, and as much for `out`.
TRAINING = """\
import ctypes, os, torch

torch.set_default_device(os.environ.get("DEVICE", "cuda"))
model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.ReLU(), torch.nn.Linear(16, 16))
history = []
{setup}
for step in range({steps}):
    x = torch.rand(4096, 16)
    out = model(x)
    loss = out.pow(2).mean()
    loss.backward()
{body}
"""
EXTENSION = """\
#include <cuda.h>

extern "C" void loses() {
  CUdeviceptr lost;
  cuMemAlloc(&lost, 1 << 20);
}

extern "C" void borrows() {
  CUdeviceptr scratch;
  cuMemAlloc(&scratch, 1 << 20);
  cuMemFree(scratch);
}
"""
LOAD = "extension = ctypes.CDLL('./extension.so')\n"
# What `eval` does is hidden from the check, which takes this model's outputs to have graphs.
FROZEN = "frozen = torch.nn.Linear(16, 16)\neval('frozen.requires_grad_(False)')\n"
KEEP = "history.append(out.detach())\n"
ALLOCATORS = {
    "default": {},
    "async": {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"},
    "uncached": {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"},
    "expandable": {
        "PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True",
        "TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC": "0",
    },
}


class Training:
    def __init__(self, project):
        self.project = project
        self.source = ""

    def write(self, body="pass", setup="", steps=8):
        body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        self.source = TRAINING.format(setup=textwrap.dedent(setup), body=body, steps=steps)
        self.project.write("train.py", self.source.encode())

    def place_of(self, text):
        (number,) = (number for number, line in enumerate(self.source.splitlines(), 1) if text in line)
        return {"path": "train.py", "line": number}


@pytest.fixture
def training(project):
    return Training(project)


@pytest.fixture
def extension(project, cuda):
    cuda.compile(project.write("extension.cpp", EXTENSION), project.root / "extension.so", "-shared", "-fPIC")


def rates(process):
    return {key: process["gpu"][key]["bytes_per_step"] for key in ("tensors", "cache_reserve", "direct")}


def places(process):
    return [{"path": line["path"], "line": line["line"]} for line in process["allocations"]]


def chains(process):
    return [holder["chain"] for holder in process["holders"]]


@pytest.mark.usefixtures("extension")
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_tensors_are_told_from_an_extensions_own_memory(jobs, training, allocator):
    training.write(KEEP + "extension.loses()", LOAD)
    process = jobs.process(env=ALLOCATORS[allocator])
    assert (process["gpu"]["problem"], process["bytes_per_step"]) == (None, MIB + TENSOR)
    assert rates(process) == {"tensors": TENSOR, "cache_reserve": 0, "direct": MIB}
    assert places(process) == [{"path": "extension.cpp", "line": 5}, training.place_of("model(x)")]
    assert process["allocations"][0]["caller"] == training.place_of("extension.loses()")
    assert chains(process) == ["history[*]"]


@pytest.mark.usefixtures("extension")
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_scratch_memory_and_logged_scalars_are_no_growth(jobs, training, allocator):
    body = """
        extension.borrows()
        history.append([loss.detach().clone() for _ in range(5)])
        torch.ones(4096, device="cpu").pin_memory().cuda(non_blocking=True)
        torch.cuda.Event(enable_timing=True).record()
    """
    training.write(body, LOAD, steps=16)
    process = jobs.process(env=ALLOCATORS[allocator])
    assert (process["status"], process["gpu"]["problem"], process["gpu"]["rising"]) == (
        "no-growth",
        None,
        None,
    )
    assert process["gpu"]["tensors"]["bytes"] >= 2 * TENSOR


def test_host_and_gpu_tensors_are_counted_apart(jobs, training):
    training.write(KEEP + "history.append(torch.cat([x, x, x]).cpu())")
    process = jobs.process()
    assert (process["memory"], process["bytes_per_step"]) == ("tensors", 4 * TENSOR)
    assert rates(process)["tensors"] == TENSOR


def test_kept_gradients_are_put_down_to_their_backward_call(jobs, training):
    training.write("history.append(model[2].weight.grad)\nmodel.zero_grad()")
    process = jobs.process()
    assert (process["bytes_per_step"], places(process)) == (1024, [training.place_of("loss.backward()")])


def test_cycles_wait_for_the_collector(jobs, training):
    training.write("pair = [out.detach()]\npair.append(pair)")
    process = jobs.process()
    assert (process["impact"], places(process)) == ("until-gc", [training.place_of("model(x)")])


def test_kept_pinned_tensors(jobs, training):
    training.write("history.append(out.detach().cpu().pin_memory())")
    process = jobs.process()
    assert (process["memory"], process["bytes_per_step"]) == ("pinned-memory", TENSOR)
    assert (places(process), chains(process)) == ([training.place_of("pin_memory")], ["history[*]"])


@pytest.mark.parametrize("loses_cupti", [False, True])
def test_a_fix_that_saves_pinned_memory(jobs, training, loses_cupti):
    setup = f"""
        if {loses_cupti} and os.read(0, 1) == b"":
            os.environ["CUDA_DOUBLE_FAULT"] = "drops"
    """
    training.write("history.append((out.cpu() * x.cpu().pin_memory()).sum())", setup)
    # Only the first run gets the input.
    (verdict,) = jobs.verdicts(stdin="x").values()
    assert (verdict["status"], verdict["tie"]) == ("confirmed", "holder" if loses_cupti else "fix")
    assert verdict["bytes_per_step"] == pytest.approx(TENSOR, rel=0.01)
    assert ("CUPTI dropped" in str(verdict["fix_untested"])) == loses_cupti


@pytest.mark.parametrize(("allocator", "reserve"), [("default", "cache_reserve"), ("async", "pool_reserve")])
def test_only_the_reserve_grows(jobs, training, allocator, reserve):
    training.write("torch.empty((step + 1) << 25, dtype=torch.uint8)")
    process = jobs.process(env=ALLOCATORS[allocator])
    assert (process["status"], process["gpu"]["rising"]) == ("no-growth", "reserve")
    assert process["gpu"][reserve]["bytes_per_step"] >= 32 * MIB


def test_verdicts_are_those_of_the_host(jobs, training):
    setup = """
        class Net(torch.nn.Linear):
            def __init__(self):
                super().__init__(512, 512)
                self.act = lambda x: x.tanh() * self.in_features

        scores = []
    """
    body = """
        history.append(out.exp().mean())
        scores.append((frozen(x).mean(), frozen(x).sum(), frozen(x).norm()))
        eval("step % 6 == 5 and scores.clear()")
        if step > len(os.environ) + 16:
            history.append(model(x))
        net = Net()
        eval("delattr(net, 'act')")
    """
    training.write(body, FROZEN + textwrap.dedent(setup), steps=16)
    on_host, on_gpu = (jobs.verdicts("--max-runs", "2", env={"DEVICE": name}) for name in ("cpu", "cuda"))
    leak = training.place_of("out.exp()")["line"]
    for verdicts in (on_host, on_gpu):
        assert {line: verdict["status"] for line, verdict in verdicts.items()} == {
            training.place_of("self.act")["line"]: "refuted",
            leak: "confirmed",
            training.place_of("scores.append")["line"]: "refuted",
            training.place_of("history.append(model(x))")["line"]: "not-reached",
        }
        assert verdicts[leak]["tie"] == "fix"
        assert verdicts[leak]["bytes_per_step"] == pytest.approx(TENSOR, rel=0.01)


@pytest.mark.usefixtures("extension")
def test_a_finding_in_an_extension_is_confirmed_by_its_site(jobs, training):
    training.write("extension.loses()", LOAD)
    verdict = jobs.verdicts()[5]
    assert (verdict["status"], verdict["tie"], verdict["bytes_per_step"]) == (
        "confirmed",
        "allocation-site",
        MIB,
    )


@pytest.mark.parametrize(
    ("options", "body", "cause"),
    [
        (["--no-cupti"], "", "--no-cupti was given"),
        (
            [],
            "if step == 3:\n    with torch.profiler.profile():\n        model(x)\n",
            "program's own profiler",
        ),
    ],
    ids=["no-cupti", "profiler"],
)
def test_without_cupti_tensors_are_seen_but_nothing_is_ruled_out(jobs, training, options, body, cause):
    training.write(body + KEEP)
    leaky = jobs.process(*options)
    assert (leaky["bytes_per_step"], chains(leaky), leaky["gpu"]["direct"]) == (TENSOR, ["history[*]"], None)
    training.write(body + "pass")
    clean = jobs.process(*options)
    assert clean["status"] == "inconclusive"
    assert clean["reason"].startswith("tensors and host memory do not grow")
    assert cause in clean["reason"]


def test_tensors_that_only_cupti_could_see_refute_nothing(jobs, training):
    training.write("history.append(frozen(x).mean())", FROZEN)
    report = jobs.report("verify", "--max-runs", "1", "--no-cupti", env=ALLOCATORS["async"])
    assert [finding["verdict"]["status"] for finding in report["findings"]] == ["inconclusive"]
    (process,) = report["processes"]
    assert (process["status"], process["gpu"]["tensors"]) == ("inconclusive", None)
    assert "the GPU was not measured" in process["reason"]


def test_a_profiler_of_the_host_alone_is_no_obstacle_and_still_hears_of_memory(jobs, training):
    body = """
        with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as run:
            torch.empty(1024, dtype=torch.uint8)
        assert [one.nbytes() for one in run.profiler.kineto_results.events() if one.nbytes()] == [1024, -1024]
    """
    training.write(body, "from torch.profiler import ProfilerActivity, profile")
    process = jobs.process()
    assert (process["status"], process["gpu"]["problem"]) == ("no-growth", None)


@pytest.mark.parametrize("case", ["before_cuda", "later", "twice", "autograd"])
def test_torchs_profiler_gets_its_kernels(project, jobs, case):
    project.write("profiled.py", (Path(__file__).parent.parent / "gpu/programs/profiled.py").read_bytes())
    process = jobs.process(command=f"python profiled.py {case}")
    assert (process["status"], process["gpu"]["direct"]) == ("inconclusive", None)
    assert "left to the program's own profiler" in process["gpu"]["problem"]


def test_proton_gets_cupti(project, jobs, training, cuda):
    """It looks CUPTI up at run time, and raises an error if it cannot subscribe."""
    (project.root / "libcupti.so").symlink_to(cuda.folder / "cupti13/libcupti.so.13")
    body = 'if step == 3:\n    proton.start("profile", "shadow", "tree", "cupti", "")\n' + KEEP
    training.write(body, "from triton._C.libproton import proton")
    process = jobs.process(env={"TRITON_CUPTI_LIB_PATH": str(project.root)})
    assert (process["bytes_per_step"], process["gpu"]["direct"]) == (TENSOR, None)
    assert "left to the program's own profiler" in process["gpu"]["problem"]


def test_steps_inside_a_graph_capture_are_left_alone(jobs, training):
    setup = """
        import gc

        graph, collections = torch.cuda.CUDAGraph(), []
        model(torch.ones(4096, 16)).mean().backward()
        gc.callbacks.append(lambda *_: collections.append(torch.cuda.is_current_stream_capturing()))
        gc.disable()
        with torch.cuda.graph(graph):
            for _ in range(4):
                model(torch.ones(4096, 16)).mean().backward()
        gc.callbacks.pop()
        assert not any(collections)
    """
    training.write("pass", setup)
    process = jobs.process()
    assert (process["status"], process["steps"], process["gpu"]["problem"]) == ("no-growth", 9, None)


def test_a_loop_that_only_replays_a_graph_takes_steps(project, jobs):
    script = """
        import torch

        graph, x = torch.cuda.CUDAGraph(), torch.ones(4096, device="cuda")
        with torch.cuda.graph(graph):
            y = x * 2
        for step in range(8):
            graph.replay()
    """
    project.write("train.py", script)
    process = jobs.process()
    assert (process["status"], process["steps"]) == ("no-growth", 8)


def test_workers_forked_after_cuda_started_leave_the_trace_alone(jobs, training):
    setup = """
        torch.set_default_device("cpu")
        batches = iter(torch.utils.data.DataLoader(torch.ones(64, 16), 4, num_workers=2, pin_memory=True))
        torch.set_default_device("cuda")
    """
    training.write("model(next(batches).cuda())\n" + KEEP, setup, steps=12)
    process = jobs.process()
    assert (process["complete"], process["gpu"]["problem"]) == (True, None)
    assert (process["bytes_per_step"], rates(process)["direct"]) == (TENSOR, 0)


@pytest.mark.usefixtures("extension")
def test_a_child_forked_before_cuda_started_is_measured(project, jobs):
    script = """
        import ctypes, multiprocessing, torch

        def train():
            extension = ctypes.CDLL("./extension.so")
            for step in range(8):
                torch.ones(4096, device="cuda")
                extension.loses()

        multiprocessing.get_context("fork").Process(target=train).start()
    """
    project.write("train.py", script)
    process = jobs.process()
    assert (process["gpu"]["problem"], rates(process)["direct"]) == (None, MIB)


def test_a_child_forked_after_cuda_started_is_judged_on_the_host(project, jobs):
    script = """
        import multiprocessing, torch

        def prepare():
            for step in range(8):
                torch.ones(4096)

        weights = torch.ones(4096, device="cuda")
        multiprocessing.get_context("fork").Process(target=prepare).start()
    """
    project.write("train.py", script)
    process = jobs.process()
    assert (process["status"], process["gpu"]) == ("no-growth", None)


@pytest.mark.usefixtures("extension")
def test_cuda_that_started_before_torch_was_imported(project, jobs, training):
    training.write("extension.loses()", LOAD)
    project.write("early.py", "import ctypes\nctypes.CDLL('libcuda.so.1').cuInit(0)\nimport train\n")
    process = jobs.process(command="python early.py")
    assert (process["clock"]["kind"], process["gpu"]["problem"]) == ("backward", None)
    assert rates(process)["direct"] == MIB


@pytest.mark.parametrize(
    ("option", "name"),
    [("--step-kernel", "distribution_*"), ("--step-range", "logging")],
    ids=["kernel", "range"],
)
def test_steps_from_the_gpu(jobs, training, option, name):
    training.write(KEEP + "with torch.cuda.nvtx.range('logging'):\n    pass", steps=20)
    process = jobs.process(option, name)
    assert (process["memory"], process["gpu"]["problem"]) == ("tensors", None)
    assert process["clock"]["kind"] == option.removeprefix("--step-")
    assert rates(process)["tensors"] == pytest.approx(TENSOR, rel=0.25)


def test_host_verdicts_need_no_driver(project, jobs, training):
    project.write("extension.cpp", EXTENSION)
    training.write("history.append(out.exp().mean())")
    env = {"DEVICE": "cpu", "CUDA_DOUBLE_FAULT": "no-device"}
    verdicts = jobs.verdicts("--max-runs", "1", env=env)
    assert verdicts[training.place_of("out.exp()")["line"]]["status"] == "confirmed"
    assert (verdicts[5]["status"], verdicts[5]["reason"]) == (
        "inconclusive",
        "the NVIDIA driver finds no GPU",
    )
