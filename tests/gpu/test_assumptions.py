"""What torchleak takes for granted about the driver and CUPTI, checked without torchleak.

Each test writes what it saw to answers.json, and then asserts the part that torchleak relies on.
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import fixtures
import toolkit
from harness import ALLOCATORS, MIB, GpuTest, for_each
from raw_log import ALLOCATE, RELEASE, RawLog, matching

from build import BUILT

DRIVER_CALLS = {
    "cudaMalloc": "cuMemAlloc",
    "cudaFree": "cuMemFree",
    "cudaMallocManaged": "cuMemAllocManaged",
    "cudaMallocHost": "cuMemHostAlloc|cuMemAllocHost",
    "cudaFreeHost": "cuMemFreeHost",
    "cudaMallocAsync": "cuMemAllocAsync|cuMemAllocFromPoolAsync",
    "cudaFreeAsync": "cuMemFreeAsync",
    "cudaStreamCreate": "cuStreamCreate(WithPriority)?",
    "cudaStreamDestroy": "cuStreamDestroy",
    "cudaEventCreate": "cuEventCreate",
    "cudaEventDestroy": "cuEventDestroy",
    "cudaLaunchKernel": "cuLaunchKernel(Ex)?",
    "cudaStreamSynchronize": "cuStreamSynchronize",
}
NOBODY = 65534


def described(records):
    return [record._asdict() for record in records]


def assert_tracing_started(start):
    results = {key: value for key, value in start.items() if key.startswith(("subscribe", "enable_"))}
    assert not any(results.values()), results


class Assumptions(GpuTest):
    def observe(self, **seen):
        fixtures.answers.setdefault(self.name(), {}).update(seen)

    def probe(self, command, name, env=None):
        log = self.folder / f"{name}.jsonl"
        injection = {"CUDA_INJECTION64_PATH": str(BUILT / "raw_probe.so"), "RAW_PROBE_LOG": str(log)}
        done = self.execute(command, {**injection, **(env or {})})
        assert done.returncode == 0, f"exit status {done.returncode}\n{done.stderr[-2000:]}"
        return RawLog(log)

    def binary(self, case, runtime="shared"):
        return self.probe([BUILT / f"calls-{runtime}", case], case)

    def torch(self, case, name=None, env=None):
        return self.probe([sys.executable, "torch_calls.py", case, BUILT / "extension.so"], name or case, env)

    def test_01_injection_under_torch(self):
        log = self.torch("train")
        copies = log.marks["copies of libcupti"]["value"]
        self.observe(start=log.of("start"), end=log.of("end"), libcupti=copies, unrecorded=log.unrecorded())
        (start,) = log.of("start")
        assert_tracing_started(start)
        assert len(copies) == 1, copies
        assert "cuMemAlloc" in log.calls("train"), set(log.calls())
        assert not log.unrecorded()

    def test_01_torch_reports_each_block(self):
        sizes = self.torch("blocks").marks["reported"]["value"]
        self.observe(default=sizes)
        for name, env in ALLOCATORS.items():
            self.observe(**{name: self.torch("blocks", name, env).marks["reported"]["value"]})
        assert sizes == [1024, -1024] * 3, sizes

    @for_each("shared", "static")
    def test_02_driver_callbacks_for_the_runtime(self, runtime):
        log = self.binary("runtime", runtime)
        symbols = [call["symbol"] for call in log.of("driver") if "symbol" in call]
        self.observe(ids={mark: log.ids(mark) for mark in DRIVER_CALLS}, kernel_symbols=symbols)
        for mark, wanted in DRIVER_CALLS.items():
            assert len(matching(wanted, log.calls(mark))) == 1, (mark, log.calls(mark))
        assert symbols == ["_ZN3job7advanceEi"], symbols

    def test_02_driver_callbacks_for_cublas(self):
        log = self.torch("handles")
        self.observe(ids=log.ids("cublasCreate"))
        assert log.allocations("cublasCreate"), log.calls("cublasCreate")

    def test_03_records_match_callbacks(self):
        log = self.binary("runtime")
        for mark in ("cudaMalloc", "cudaMallocManaged", "cudaMallocHost", "cudaMallocAsync"):
            (call,) = log.allocations(mark)
            records = log.records_at(call["allocated"], ALLOCATE)
            seen = {
                "driver_correlation": call["correlation"],
                "runtime_correlations": [each["correlation"] for each in log.of("runtime", mark)],
                "allocation_records": described(records),
                "release_records": described(log.records_at(call["allocated"], RELEASE)),
            }
            self.observe(**{mark: seen})
        assert not log.unrecorded(), log.records
        pooled = [record for record in log.records if record.is_async and record.operation == ALLOCATE]
        assert pooled, log.records
        assert all(record.pool_size >= MIB for record in pooled), log.records

    def test_03_flushing_from_another_thread(self):
        log = self.binary("churn")
        (end,) = log.of("end")
        dropped = sum(buffer["dropped"] for buffer in log.of("buffer"))
        early = sum(buffer["mark"] != "done" for buffer in log.of("buffer"))
        self.observe(end=end, dropped=dropped, buffers_before_exit=early, calls=len(log.allocations()))
        assert early > 0, "no flush delivered a record"
        assert (end["failed_flushes"], end["forced_flush"], dropped) == (0, 0, 0), (end, dropped)
        assert not log.unrecorded()

    @for_each("virtual", "registered", "graph")
    def test_04_coverage(self, case):
        log = self.binary(case)
        for mark in log.marks:
            self.observe(**{mark: {"ids": log.ids(mark), "records": described(log.records_during(mark))}})
        wanted = {
            "virtual": {"cuMemCreate", "cuMemMap", "cuMemRelease", "cuMemUnmap"},
            "registered": {"cuMemHostRegister", "cuMemHostUnregister"},
            "graph": {"cuStreamBeginCapture", "cuStreamEndCapture", "cuGraphExecDestroy", "cuGraphDestroy"},
        }
        assert wanted[case] <= set(log.calls()), log.calls()
        assert not log.allocations("cudaGraphLaunch"), "a replay looks like an allocation"

    def test_05_time_of_an_async_release(self):
        log = self.binary("late-free")
        (call,) = log.allocations("cudaMallocAsync")
        releases = log.records_at(call["allocated"], RELEASE)
        still_held = log.marks["used while pending"]["time"]
        self.observe(
            stamped_at=["the call" if each.time < still_held else "completion" for each in releases],
            records=described(log.records),
            pool={
                name: log.marks[name]["value"]
                for name in ("reserved", "used while pending", "used afterwards")
            },
        )
        freed = [each["freed"] for each in log.of("driver", "cudaFreeAsync") if "freed" in each]
        assert freed == [call["allocated"]], "the callback did not come while the stream was held back"
        (allocation,) = log.records_at(call["allocated"], ALLOCATE)
        assert allocation.pool_size == log.marks["reserved"]["value"], (allocation, log.marks["reserved"])

    def test_06_unwinding_to_an_extension(self):
        (call,) = self.torch("extension").allocations("lose_scratch")
        modules = call["stack"].split(";")
        self.observe(stack=modules)
        assert "extension.so" in modules, modules
        assert "libtorch_python.so" in modules, modules

    @for_each("shared", "static")
    def test_06_unwinding_to_a_program(self, runtime):
        (call,) = self.binary("exit", runtime).allocations("cudaMalloc")
        modules = call["stack"].split(";")
        self.observe(stack=modules)
        assert f"calls-{runtime}" in modules, modules
        # What calls main: with a static runtime, its frames alone would have the program's name.
        assert "libc.so.6" in modules, modules

    def test_07_torch_profiler(self):
        log = self.torch("profiler")
        self.observe(kernels_profiled=log.marks["kernels profiled"]["value"], end=log.of("end"))
        callbacks = {phase: log.allocations(phase) for phase in ("before", "during", "after")}
        for phase, calls in callbacks.items():
            lags = [
                each.time - call["time"]
                for call in calls
                for each in log.records_at(call["allocated"], ALLOCATE)
            ]
            self.observe(**{phase: {"callbacks": len(calls), "records": len(lags), "clock_gaps_ns": lags}})
        assert all(callbacks.values()), "torch.profiler stopped the callbacks"

    def test_08_library_handles(self):
        log = self.torch("handles")
        made, unmade = {}, {}
        for name in ("cublas", "cublasLt", "cudnn"):
            made[name] = log.acquired(f"{name}Create")
            # Creation may need something only for a moment.
            unmade[name] = log.released(f"{name}Create", f"{name}Destroy")
        self.observe(acquired=made, released=unmade, visible=[name for name in made if made[name]])
        assert made["cublas"], "a lost cuBLAS handle cannot be seen"
        for name in made:
            assert made[name].total() == unmade[name].total(), f"a destroyed {name} handle looks like a leak"

    @for_each("exit", "reset")
    def test_09_teardown(self, case):
        log = self.binary(case)
        (call,) = log.allocations("cudaMalloc")
        frees = [each for each in log.of("driver") if each.get("freed") == call["allocated"]]
        ends = log.context_ends()
        releases = described(log.records_at(call["allocated"], RELEASE))
        self.observe(free_callbacks=frees, release_records=releases, context_destroyed_after=ends)
        assert not frees, "teardown looks like the program's own free"
        assert not log.unrecorded()
        assert case == "exit" or "cudaDeviceReset" in ends, "a reset goes unnoticed"

    def test_10_no_privileges(self):
        settings = Path("/proc/driver/nvidia/params")
        text = settings.read_text() if settings.exists() else ""
        self.observe(profiling_is_for_admins=re.findall(r"RmProfilingAdminOnly: (\d)", text))
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        # The repository and the toolkit may be closed to that user.
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o1777)
            for path in (BUILT / "calls-shared", BUILT / "raw_probe.so", toolkit.cupti(), toolkit.runtime()):
                shutil.copy(path, folder)
            libraries = ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), folder]))
            env = {"LD_LIBRARY_PATH": libraries, "RAW_PROBE_LOG": os.devnull}
            command = [f"{folder}/calls-shared", "runtime"]
            if self.execute(command, env, folder, **user).returncode != 0:
                self.skipTest("an ordinary user cannot use this GPU even without tracing")
            env |= {"CUDA_INJECTION64_PATH": f"{folder}/raw_probe.so", "RAW_PROBE_LOG": f"{folder}/raw.jsonl"}
            done = self.execute(command, env, folder, **user)
            log = RawLog(Path(shutil.copy(env["RAW_PROBE_LOG"], self.folder)))
        self.observe(start=log.of("start"), callbacks=len(log.allocations()), records=len(log.records))
        assert done.returncode == 0, done.stderr
        (start,) = log.of("start")
        assert_tracing_started(start)
        assert log.allocations(), log.records
        assert not log.unrecorded(), log.records
