"""Stream-ordered memory has three ways to fill a GPU: live bytes, pending frees and the pool's reserve."""

import pytest

STREAMS = """
CUstream main, side;
OK(cuStreamCreate(&main, 0));
OK(cuStreamCreate(&side, 0));
CUevent freed;
OK(cuEventCreate(&freed, 0));
CUmemoryPool pool;
OK(cuDeviceGetDefaultMemPool(&pool, 0));
cuuint64_t everything = -1;
OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &everything));
static std::atomic<bool> may_go;
"""
HOLD_SIDE = "OK(cuLaunchHostFunc(side, [](void*) { while (!may_go) usleep(1000); }, nullptr));"
LET_GO = "may_go = true; OK(cuCtxSynchronize());"
ALLOCATE = "OK(cuMemAllocAsync(&block, 4 * MiB, main));\n"
FREE_ON_SIDE = "OK(cuMemFreeAsync(block, side));\n"


def rates(process):
    return {key: process["gpu"][key]["bytes_per_step"] for key in ("direct", "pending_frees", "pool_reserve")}


def test_live_bytes_rise(programs):
    process = programs.build(ALLOCATE, STREAMS).process()
    assert (process["memory"], process["gpu"]["rising"]) == ("gpu-memory", "live")
    assert rates(process) == {"direct": 2**22, "pending_frees": 0, "pool_reserve": 0}


@pytest.mark.parametrize("faults", ["", "late-records", "bare-releases"])
def test_frees_wait_behind_a_slow_stream(programs, faults):
    body = ALLOCATE + FREE_ON_SIDE + "OK(cuStreamSynchronize(main)); cuStreamQuery(side);"
    process = programs.build(body, STREAMS + HOLD_SIDE, LET_GO).process(faults=faults)
    assert (process["status"], process["memory"]) == ("growth", "pending-frees")
    assert process["gpu"]["rising"] == "pending-frees"
    assert rates(process) == {"direct": 0, "pending_frees": 2**22, "pool_reserve": 0}
    assert process["allocations"][0]["line"] == programs.line_of("cuMemAllocAsync")


@pytest.mark.parametrize(
    "free",
    [
        "OK(cuMemFreeAsync(block, main));",
        FREE_ON_SIDE + "OK(cuStreamSynchronize(side));",
        FREE_ON_SIDE + "OK(cuEventRecord(freed, side)); OK(cuEventSynchronize(freed));",
        FREE_ON_SIDE + "OK(cuCtxSynchronize());",
    ],
)
def test_only_the_reserve_grows(programs, free):
    # Each request is larger than any block that the pool has.
    body = "OK(cuMemAllocAsync(&block, 32 * MiB * (step + 1), main));\n" + free
    process = programs.build(body, STREAMS).process("--step-kernel", "scale")
    assert (process["status"], process["gpu"]["rising"]) == ("no-growth", "reserve")
    assert "only the unused part of CUDA's memory pool does" in process["reason"]
    assert rates(process)["pool_reserve"] >= 2**25


def test_a_reserve_that_grows_is_charted(programs):
    body = "OK(cuMemAllocAsync(&block, 32 * MiB * (step + 1), main)); OK(cuMemFreeAsync(block, main));"
    assert "└ unused in stream-ordered pools, steps 2 to" in programs.build(body, STREAMS).run("run").stdout


def test_a_temporary_that_counts_the_steps_is_not_live(programs):
    body = "OK(cuMemAllocAsync(&block, 32 * MiB * (step + 1), main)); OK(cuMemFreeAsync(block, main));"
    process = programs.build(body, STREAMS).process()
    assert process["clock"]["kind"] == "allocation"
    assert (process["status"], process["gpu"]["rising"]) == ("no-growth", "reserve")


@pytest.mark.parametrize(
    ("body", "is_held"),
    [
        pytest.param(ALLOCATE.replace("main", "side") + FREE_ON_SIDE, True, id="on-its-own-stream"),
        pytest.param(
            ALLOCATE
            + FREE_ON_SIDE
            + "OK(cuEventRecord(freed, side)); OK(cuStreamWaitEvent(main, freed, 0));",
            True,
            id="awaited",
        ),
        pytest.param(ALLOCATE + FREE_ON_SIDE, False, id="never-awaited-but-done"),
    ],
)
def test_frees_that_the_pool_can_reuse_are_no_growth(programs, body, is_held):
    process = programs.build(body, STREAMS + HOLD_SIDE * is_held, LET_GO).process()
    assert (process["status"], process["gpu"]["rising"]) == ("no-growth", None)


def test_the_report_says_which_of_the_three_it_is(programs):
    programs.build(ALLOCATE + FREE_ON_SIDE, STREAMS + HOLD_SIDE, LET_GO, steps=20)
    text = programs.run(
        "run", "--step-kernel", "scale", "--html", "page.html", "--trace-dir", "traces"
    ).stdout
    assert "live memory is level, but frees that are pending on another stream grow by 4.0 MiB a step" in text
    assert "80.0 MiB  freed on another stream, and pending  +4.0 MiB a step" in text
    assert "freed on another stream, and pending" in (programs.project.root / "page.html").read_text()
    assert programs.project.run("report", "traces").stdout == text
