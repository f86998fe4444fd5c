"""Whatever keeps CUPTI from working makes the run inconclusive, with its cause, and leaves the program be."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

LEAK = "OK(cuMemAlloc(&block, 4096));"
SCRATCH = LEAK + " OK(cuMemFree(block));"


def reason_of(process):
    assert process["status"] == "inconclusive"
    return process["reason"]


@pytest.mark.parametrize("body", [LEAK, SCRATCH], ids=["leaky", "clean"])
@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ("subscribed", "another tool holds CUPTI"),
        ("drops", "CUPTI dropped"),
        ("damaged", "are missing"),
        ("fatal", "CUPTI met a fatal error"),
    ],
)
def test_faults_of_cupti(programs, body, faults, cause):
    process = programs.build(body).process(faults=faults)
    assert cause in reason_of(process)
    assert (process["gpu"]["problem"], process["gpu"]["direct"]) == (process["reason"], None)


def test_callbacks_that_never_come(programs):
    assert "without telling torchleak" in reason_of(programs.build(LEAK).process(faults="no-callbacks"))


def test_a_program_that_shuts_cupti_down(programs):
    flags = ["-Wl,--unresolved-symbols=ignore-all", "-fPIC", "-Wl,-z,dynamic-undefined-weak"]
    body = f"{SCRATCH} if (step == 9) cuptiFinalize();"
    programs.build(body, functions="#pragma weak cuptiFinalize", includes=["cupti.h"], flags=flags)
    assert "CUPTI was shut down during the run" in reason_of(programs.process())


def test_a_tool_that_came_first_keeps_its_variable(programs):
    programs.build(LEAK, 'std::fprintf(stderr, "%s\\n", std::getenv("CUDA_INJECTION64_PATH"));')
    report = programs.report("run", env={"CUDA_INJECTION64_PATH": "/opt/nsight.so"})
    assert "another tool has taken CUDA_INJECTION64_PATH" in reason_of(report["processes"][0])
    assert "/opt/nsight.so\n" in report["result"].stderr


def test_no_cupti(programs):
    programs.build(LEAK)
    assert "--no-cupti was given" in reason_of(programs.process("--no-cupti"))
    env = {"LD_PRELOAD": "", "TORCHLEAK_CUPTI": "absent.so"}
    assert "absent.so, which cannot be loaded" in reason_of(programs.process(env=env))


def test_a_cupti_that_is_not_loaded_yet_is_found(programs, cuda):
    env = {"LD_PRELOAD": "", "LD_LIBRARY_PATH": f"{cuda.folder}:{cuda.folder}/cupti13"}
    assert programs.build(LEAK).process(env=env)["bytes_per_step"] == 4096


@pytest.mark.parametrize("major", [12, 13])
def test_the_real_cupti_without_its_driver(programs, cuda, major):
    env = {"LD_PRELOAD": cuda.environment(major)["CUDA_DOUBLE_REAL_CUPTI"]}
    assert "CUPTI could not" in reason_of(programs.build(LEAK).process(env=env))


def test_no_device(programs):
    assert "finds no GPU" in reason_of(programs.build(LEAK).process(faults="no-device", exit_status=3))


def test_no_driver(programs):
    env = {"LD_PRELOAD": "", "LD_LIBRARY_PATH": ""}
    # The loader is asked, since `find_library` also finds the stub that a toolkit has for linking.
    loading = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
    if subprocess.run(loading, env=env, capture_output=True, check=False).returncode == 0:
        pytest.skip("this machine has a driver")
    assert "no NVIDIA driver" in reason_of(programs.build(LEAK).process(env=env, exit_status=127))
    (verdict,) = programs.verdicts(env=env).values()
    assert (verdict["status"], verdict["reason"]) == (
        "inconclusive",
        "this machine has no NVIDIA driver (libcuda.so.1)",
    )


def test_a_stub_driver(programs, cuda):
    """The toolkit's own stub where there is one. Each of its functions returns error 34."""
    root, real = programs.project.root, Path("/usr/local/cuda/lib64/stubs/libcuda.so")
    if real.exists():
        (root / "libcuda.so.1").symlink_to(real)
    else:
        text = 'extern "C" { int cuInit() { return 34; } int cuDeviceGetCount() { return 34; } }'
        cuda.compile(
            programs.project.write("stub.cpp", text), root / "libcuda.so.1", "-shared", "-Wl,--as-needed"
        )
    env = {"LD_PRELOAD": "", "LD_LIBRARY_PATH": str(root)}
    assert "stub, not a driver" in reason_of(programs.build(LEAK).process(env=env, exit_status=3))


def test_a_killed_program_shows_its_growth_but_not_its_health(programs):
    def judge(body):
        report = programs.build(body, ending="kill(getpid(), 9);", includes=["csignal"]).report(
            "run", faults="late-records"
        )
        return report["processes"][0]

    assert judge(LEAK)["bytes_per_step"] == 4096
    assert "ended before CUPTI had handed over its records" in reason_of(judge(SCRATCH))


@pytest.mark.parametrize(
    "record",
    [
        {"type": "gpu_sample", "clock": 0, "step": 999, "sites": [[77, 1, 1, 0]]},
        {"type": "gpu_sample", "clock": 9, "step": 999},
        {"type": "gpu_checked", "clock": 0, "step": 999},
        {"type": "gpu_sites", "first": 5, "sites": [{}]},
    ],
)
def test_a_damaged_record(programs, record):
    process = programs.build(SCRATCH).process("--trace-dir", "traces")
    with (programs.project.root / "traces" / process["trace"]).open("a") as trace:
        trace.write(json.dumps(record) + "\n")
    result = programs.project.run("report", "traces")
    assert (result.returncode, "damaged" in result.stdout) == (2, True)
