"""A program that the CUDA library stops at --steps loses no output, and its signals stay its own."""

import json
import sys

import pytest

ENDLESS = "OK(cuMemAlloc(&block, 4096)); OK(cuMemFree(block)); step = 0;"
STOPPING = ("--step-kernel", "scale", "--steps", "30")
CUT_SHORT = "could not finish its cleanup"
PYTHON = """
import atexit, ctypes, itertools

driver, context, module, kernel = ctypes.CDLL("libcuda.so.1"), *(ctypes.c_void_p() for _ in range(3))
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
driver.cuModuleLoadData(ctypes.byref(module), b"")
driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"scale")
log = open("log.txt", "w")
atexit.register(print, "at exit", file=log)
try:
    for step in itertools.count():
        print(step, file=log)
        driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
finally:
    print("finally", file=log)
"""


def assert_stopped(report):
    (process,) = report["processes"]
    assert (process["status"], process["steps"], process["complete"]) == ("no-growth", 30, True)
    assert report["command"]["exit_status"] == 0
    assert "stopped the job after 30 steps" in report["result"].stderr


@pytest.mark.parametrize("step", [STOPPING[:2], ("--step-range", "step")], ids=["kernel", "range"])
def test_output_is_written_and_exit_handlers_run(programs, step):
    setup = """
        std::ios::sync_with_stdio(false);
        std::printf("printed\\n");
        std::cout << "streamed\\n";
        static std::FILE* file = std::fopen("file.txt", "w");
        static std::ofstream stream("stream.txt");
        static CUdeviceptr weights;
        OK(cuMemAlloc(&weights, MiB));
        std::atexit([] { std::fprintf(file, "freed: %d", cuMemFree(weights)); });
    """
    body = ENDLESS + 'std::fputs("f", file); stream << "s"; nvtxRangePushA("step");'
    programs.build(body, setup, includes=["fstream", "iostream", "nvtx3/nvToolsExt.h"])
    report = programs.report("run", *step, *STOPPING[2:])
    assert_stopped(report)
    errors, root = report["result"].stderr, programs.project.root
    assert ("printed" in errors, "streamed" in errors, CUT_SHORT in errors) == (True, True, False)
    assert (root / "file.txt").read_text() == "f" * 30 + "freed: 0"
    assert (root / "stream.txt").read_text() == "s" * 30


@pytest.mark.parametrize("cleanup", ["", "std::atexit([] { worker.join(); });"], ids=["aborts", "hangs"])
def test_cleanup_that_cannot_finish_while_a_thread_runs(programs, cleanup):
    setup = f'static std::thread worker(pause); std::fputs("kept", std::fopen("file.txt", "w")); {cleanup}'
    report = programs.build(ENDLESS, setup, includes=["thread"]).report("run", *STOPPING)
    assert_stopped(report)
    assert CUT_SHORT in report["result"].stderr
    assert (programs.project.root / "file.txt").read_text() == "kept"


def test_python_unwinds(project, cuda):
    project.write("job.py", PYTHON)
    result = project.run(
        "run", "--format", "json", *STOPPING, "--", sys.executable, "job.py", env=cuda.environment()
    )
    assert_stopped({**json.loads(result.stdout), "result": result})
    lines = (project.root / "log.txt").read_text().splitlines()
    assert lines == [*map(str, range(30)), "finally", "at exit"]


def test_no_thread_of_torchleaks_takes_a_signal(programs):
    """A program that waits for a signal blocks it first, and would be killed if another thread took it."""
    ending = """
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, SIGTERM);
        sigprocmask(SIG_BLOCK, &wanted, nullptr);
        kill(getpid(), SIGTERM);
        usleep(100000);
        if (sigwaitinfo(&wanted, nullptr) != SIGTERM) return 4;
    """
    programs.build("OK(cuMemAlloc(&block, 64)); OK(cuMemFree(block));", ending=ending, includes=["csignal"])
    process = programs.process()
    assert (process["status"], process["complete"]) == ("no-growth", True)
