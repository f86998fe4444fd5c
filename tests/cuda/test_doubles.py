"""The doubles answer the GPU suite's programs as the driver of a real H100 did."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
H100 = TESTS / "traces/h100"
ANSWERS = json.loads((H100 / "answers.json").read_text())
RawLog = runpy.run_path(TESTS / "gpu/raw_log.py")["RawLog"]
# The runtime loads kernels and finds its context in its own way, which torchleak does not listen to.
INTERNAL = ("cuLibrary", "cuModule", "cuKernel", "cuCtxGet")
BLAS = """
import ctypes, json, os

process, handle = ctypes.CDLL(None), ctypes.c_void_p()
process.cudaSetDevice(0)
for name, argument in (("cublasCreate", ctypes.byref(handle)), ("cublasDestroy", handle)):
    with open(os.environ["RAW_PROBE_LOG"], "a") as log:
        print(json.dumps({"type": "mark", "name": name}), file=log)
    process[f"{name}_v2"](argument)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("built")


@pytest.fixture
def probe(cuda, built, tmp_path):
    """Runs a command on the doubles, under the probe that made the recordings."""
    if not (built / "calls").exists():
        cuda.compile(TESTS / "gpu/probe/raw_probe.cpp", built / "probe.so", "-std=c++20", "-shared", "-fPIC")
        runtime = ["-Wl,--no-as-needed", cuda.folder / "libcudart.so.double"]
        cuda.compile(TESTS / "gpu/programs/calls.cu", built / "calls", *runtime, "-xc++")

    def run(*command, major=13):
        log = tmp_path / "raw.jsonl"
        injection = {"CUDA_INJECTION64_PATH": built / "probe.so", "RAW_PROBE_LOG": log}
        subprocess.run(command, env=cuda.environment(major, has_runtime=True) | injection, check=True)
        return RawLog(log)

    return run


def ids(calls):
    return {name: number for name, number in calls.items() if not name.startswith(INTERNAL)}


def answers_in(log):
    """All but what differs from run to run: times, correlation ids and the values of addresses."""
    calls = {call["correlation"]: (call["mark"], call["name"]) for call in log.of("driver")}
    return {
        "calls": [
            (*calls[call["correlation"]], call["id"], call["result"])
            for call in log.of("driver")
            if call["mark"] and not call["name"].startswith(INTERNAL)
        ],
        "values": {name: mark["value"] for name, mark in log.marks.items()},
        "records": [
            one._replace(correlation=calls[one.correlation], address=one.address != 0, time=None)
            for one in log.records
        ],
        "pools": [one._replace(correlation=calls[one.correlation]) for one in log.pool_records],
        "unrecorded": len(log.unrecorded()),
        "context ends": log.context_ends(),
    }


@pytest.mark.parametrize("major", [12, 13])
@pytest.mark.parametrize("case", ["runtime", "virtual", "registered", "graph", "late-free", "exit", "reset"])
def test_callbacks_and_records(probe, built, case, major):
    recorded = answers_in(RawLog(H100 / f"cupti/{case}.jsonl"))
    assert recorded["calls"]
    assert answers_in(probe(built / "calls", case, major=major)) == recorded


def test_the_driver_call_behind_each_call_of_the_runtime(probe, built):
    log = probe(built / "calls", "runtime")
    recorded = ANSWERS["Assumptions-02_driver_callbacks_for_the_runtime-shared"]["ids"]
    assert {mark: ids(log.ids(mark)) for mark in recorded} == {mark: ids(recorded[mark]) for mark in recorded}


def test_what_a_cublas_handle_holds(probe):
    log, recorded = probe(sys.executable, "-c", BLAS), RawLog(H100 / "cupti/handles.jsonl")
    assert log.acquired("cublasCreate") == ANSWERS["Assumptions-08_library_handles"]["acquired"]["cublas"]
    assert log.released("cublasDestroy") == recorded.released("cublasDestroy")
    ours, theirs = ([call["bytes"] for call in one.allocations("cublasCreate")] for one in (log, recorded))
    assert ours == theirs


@pytest.mark.parametrize("library", ["cublas", "cudnn"])
def test_the_suite_counts_no_release_for_a_free_of_null(library):
    log = RawLog(H100 / "cupti/handles.jsonl")
    create, destroy = f"{library}Create", f"{library}Destroy"
    assert 0 in [call.get("freed") for call in log.of("driver", create)]
    assert log.acquired(create).total() == log.released(create, destroy).total() > 0
