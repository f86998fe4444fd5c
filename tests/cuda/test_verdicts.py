"""`cuda-*` findings are judged by what was made on their lines."""

import pytest

FUNCTIONS = """
void loses_memory() {
  CUdeviceptr lost;
  cuMemAlloc(&lost, 3000);
}
void loses_event() {
  CUevent ready;
  cuEventCreate(&ready, 0);
  cuEventRecord(ready, 0);
}
int loses_on_error(int size) {
  CUdeviceptr scratch;
  cuMemAlloc(&scratch, size);
  if (size > 100000) return -1;
  cuMemFree(scratch);
  return 0;
}
void is_never_called() {
  CUdeviceptr unused;
  cuMemAlloc(&unused, 1);
  CUevent checked;
  OK(cuEventCreate(&checked, 0));
}
"""
CALLS = "loses_memory(); loses_event(); loses_on_error(300);"
HAND_OVER = """
void hand_over(CUstream producer, CUstream consumer) {
  CUdeviceptr passed;
  cuMemAllocAsync(&passed, 2 * MiB, producer);
  cuMemFreeAsync(passed, consumer);
}
"""
STREAMS = """
static CUstream main, side;
cuStreamCreate(&main, 0);
cuStreamCreate(&side, 0);
static std::atomic<bool> may_go;
"""


@pytest.mark.parametrize("options", [[], ["--step-kernel", "scale"]])
def test_verdicts_by_allocation_site(programs, options):
    verdicts = programs.build(CALLS, functions=FUNCTIONS).verdicts(*options)
    memory, event, on_error, unused = (
        verdicts[programs.line_of(f"(&{name},")] for name in ("lost", "ready", "scratch", "unused")
    )
    assert (memory["status"], memory["tie"], memory["bytes_per_step"]) == (
        "confirmed",
        "allocation-site",
        3000,
    )
    assert (event["status"], event["reason"]) == ("confirmed", "this line leaves 1 event a step undestroyed")
    assert on_error["status"] == "inconclusive"
    assert "the path that loses one may not have run" in on_error["reason"]
    assert unused["status"] == verdicts[programs.line_of("(&checked,")]["status"] == "not-reached"


SCRATCH = """
int loses_on_error(int size) {
  CUdeviceptr scratch;
  cuMemAlloc(&scratch, size);
  if (size > 100000) return -1;
  launch("inside");
  cuMemFree(scratch);
  return 0;
}
"""


@pytest.mark.parametrize("kernel", ["scale", "inside"])
@pytest.mark.parametrize(
    ("lost_at", "ending", "reason"),
    [
        pytest.param(-1, "", "every CUDA resource from this line was freed", id="never"),
        pytest.param(0, "", "stays alive", id="before-the-first-sample"),
        pytest.param(5, "", "stays alive", id="between-samples"),
        pytest.param(23, "", "stays alive", id="after-the-last-sample"),
        pytest.param(5, "cuDevicePrimaryCtxReset(0);", "stays alive", id="before-a-reset"),
    ],
)
def test_one_lost_block_is_not_called_freed(programs, kernel, lost_at, ending, reason):
    programs.build(f"loses_on_error(step == {lost_at} ? MiB : 300);", "", ending, SCRATCH)
    (verdict,) = programs.verdicts("--step-kernel", kernel).values()
    assert verdict["status"] == "inconclusive"
    assert reason in verdict["reason"]


def test_lost_records_confirm_and_refute_nothing(programs):
    verdicts = programs.build(CALLS, functions=FUNCTIONS).verdicts(faults="drops").values()
    assert {(one["status"], one["reason"][:13]) for one in verdicts} == {("inconclusive", "CUPTI dropped")}


def test_without_debug_information_nothing_is_decided(programs):
    verdicts = programs.build(CALLS, functions=FUNCTIONS, flags=["-g0"]).verdicts().values()
    assert {(one["status"], "build that with -g" in one["reason"]) for one in verdicts} == {
        ("inconclusive", True)
    }


@pytest.mark.parametrize(("lags", "status"), [(True, "confirmed"), (False, "refuted")])
def test_a_free_on_another_stream(programs, lags, status):
    hold = "cuLaunchHostFunc(side, [](void*) { while (!may_go) usleep(1000); }, nullptr);" * lags
    programs.build("hand_over(main, side);", STREAMS + hold, "may_go = true;", HAND_OVER)
    (verdict,) = programs.verdicts("--select", "cuda-cross-stream-free").values()
    assert (verdict["status"], verdict["bytes_per_step"]) == (status, 2**21 * lags)
