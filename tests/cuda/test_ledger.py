"""Each kind of CUDA resource is followed from the driver's callbacks to the line that made it."""

import subprocess

import pytest

VIRTUAL = """
CUmemAllocationProp device{};
device.type = CU_MEM_ALLOCATION_TYPE_PINNED;
device.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
CUmemGenericAllocationHandle handle, again;
"""
MAPPED = """
OK(cuMemAddressReserve(&block, 64 * MiB, 0, 0, 0));
OK(cuMemCreate(&handle, 2 * MiB, &device, 0));
OK(cuMemMap(block, 2 * MiB, 0, handle, 0));
"""
HANDLES = "void* host; size_t pitch; CUevent event; CUstream stream; CUgraph graph;"
# How each is made and released, and its bytes.
RESOURCES = {
    "device": ("device memory", "cuMemAlloc(&block, 300)", "cuMemFree(block)", 300),
    "pitched": ("device memory", "cuMemAllocPitch(&block, &pitch, 1024, 8, 4)", "cuMemFree(block)", 8192),
    "managed": ("managed memory", "cuMemAllocManaged(&block, 5000, 1)", "cuMemFree(block)", 5000),
    "pinned": ("pinned memory", "cuMemHostAlloc(&host, 7000, 0)", "cuMemFreeHost(host)", 7000),
    "registered": (
        "registered memory",
        "cuMemHostRegister(host = std::malloc(4096), 4096, 0)",
        "cuMemHostUnregister(host)",
        4096,
    ),
    "ordered": (
        "stream-ordered memory",
        "cuMemAllocAsync(&block, MiB, 0)",
        "cuMemFreeAsync(block, 0)",
        2**20,
    ),
    "ordered-then-plain": (
        "stream-ordered memory",
        "cuMemAllocAsync(&block, MiB, 0)",
        "cuMemFree(block)",
        2**20,
    ),
    "virtual": ("virtual memory", "cuMemCreate(&handle, 2 * MiB, &device, 0)", "cuMemRelease(handle)", 2**21),
    "event": ("event", "cuEventCreate(&event, 0)", "cuEventDestroy(event)", 0),
    "stream": ("stream", "cuStreamCreateWithPriority(&stream, 0, 0)", "cuStreamDestroy(stream)", 0),
    "graph": ("graph", "cuGraphCreate(&graph, 0)", "cuGraphDestroy(graph)", 0),
}


@pytest.mark.parametrize(("resource", "make", "release", "size"), RESOURCES.values(), ids=RESOURCES)
def test_what_is_never_released_is_put_down_to_its_line(programs, resource, make, release, size):
    process = programs.build(f"OK({make});", VIRTUAL + HANDLES).process()
    is_on_host = resource in ("pinned memory", "registered memory")
    memory = "pinned-memory" if is_on_host else "gpu-memory" if size else "gpu-handles"
    assert (process["memory"], process["bytes_per_step"]) == (memory, size)
    assert process["gpu"]["rising"] == "live"
    assert process["allocations"] == [
        {
            "path": "program.cpp",
            "line": programs.line_of(make),
            "bytes_per_step": size,
            "caller": None,
            "resource": resource,
            "handles_per_step": 0 if size else 1,
        }
    ]
    clean = programs.build(f"OK({make}); OK({release});", VIRTUAL + HANDLES).process()
    assert (clean["status"], clean["gpu"]["rising"]) == ("no-growth", None)


@pytest.mark.parametrize(
    ("calls", "size"),
    [
        ("cuMemRelease(handle);", 2**21),
        ("cuMemUnmap(block, 2 * MiB);", 2**21),
        ("cuMemRelease(handle); cuMemUnmap(block, 2 * MiB);", 0),
        ("cuMemUnmap(block, 2 * MiB); cuMemRelease(handle);", 0),
        (
            "cuMemRetainAllocationHandle(&again, (void*)block);"
            "cuMemUnmap(block, 2 * MiB); cuMemRelease(handle);",
            2**21,
        ),
    ],
)
def test_virtual_memory_lives_until_unmapped_and_released(programs, calls, size):
    process = programs.build(MAPPED + calls, VIRTUAL).process(faults="records-for-mappings")
    assert (process["bytes_per_step"], process["gpu"]["problem"]) == (size, None)


@pytest.mark.parametrize("major", [12, 13])
def test_records_of_both_versions_are_decoded(programs, major):
    body = (
        "OK(cuMemAllocAsync(&block, 2 * MiB, 0)); CUdeviceptr plain; cuMemAlloc(&plain, 9); cuMemFree(plain);"
    )
    setup = "OK(cuMemAllocAsync(&block, 64 * MiB, 0)); OK(cuMemFreeAsync(block, 0));"
    gpu = programs.build(body, setup, steps=20).process("--step-kernel", "scale", major=major)["gpu"]
    assert (gpu["problem"], gpu["cupti"]["version"] // 10000) == (None, {12: 0, 13: 13}[major])
    assert gpu["cupti"]["path"].endswith(f"libcupti.so.{major}")
    # Only the records know the pool's size.
    assert (gpu["direct"]["bytes"], gpu["pool_reserve"]["bytes"]) == (40 * 2**20, 24 * 2**20)


def test_a_block_that_is_replaced_by_a_larger_one(programs):
    body = "CUdeviceptr old = block; OK(cuMemAlloc(&block, MiB * (step + 1))); if (old) OK(cuMemFree(old));"
    text = programs.build(body).run("run").stdout
    assert "live CUDA memory grows by 1.0 MiB a step" in text
    assert "Blocks get larger, not more numerous" in text


def test_calls_that_fail_change_nothing(programs):
    body = "cuMemAlloc(&block, MiB * MiB); OK(cuMemAlloc(&block, 100)); cuMemFreeHost((void*)block);"
    assert programs.build(body).process()["bytes_per_step"] == 100


def test_a_reset_frees_what_the_context_held(programs):
    body = """
        OK(cuMemAlloc(&block, MiB * (step + 1)));
        OK(cuDevicePrimaryCtxReset(0));
        OK(cuDevicePrimaryCtxRetain(&context, 0));
        OK(cuCtxSetCurrent(context));
    """
    process = programs.build(body).process("--step-kernel", "scale")
    assert (process["status"], process["gpu"]["direct"]["bytes"]) == ("no-growth", 0)


def test_threads_that_reuse_each_others_addresses(programs):
    body = """
        std::thread threads[4];
        for (std::thread& thread : threads) thread = std::thread([&] {
          cuCtxSetCurrent(context);
          for (CUdeviceptr own, round = 0; round < 200; ++round) { cuMemAlloc(&own, 4096); cuMemFree(own); }
        });
        for (std::thread& thread : threads) thread.join();
    """
    process = programs.build(body, includes=["thread"]).process("--step-kernel", "scale")
    assert (process["status"], process["gpu"]["direct"]["bytes"]) == ("no-growth", 0)


@pytest.mark.parametrize(("lost", "status"), [(0, "no-growth"), (512, "growth")])
def test_a_late_release_record_does_not_cancel_the_next_block_at_its_address(programs, lost, status):
    """The order that threads like those above produce now and then."""
    body = f"""
        CUdeviceptr again;
        OK(cuMemAllocAsync(&block, MiB, 0)); OK(cuMemFreeAsync(block, 0));
        OK(cuMemAllocAsync(&again, MiB, 0)); OK(cuMemFreeAsync(again, 0));
        if (again != block) return 4;
        cuMemAlloc(&block, {lost});
    """
    process = programs.build(body).process("--step-kernel", "scale", faults="overtaking")
    assert (process["status"], process["gpu"]["problem"], process["bytes_per_step"]) == (status, None, lost)


def test_what_a_graph_allocates_is_no_missing_record(programs):
    setup = """
        CUstream stream; CUgraph graph; CUgraphExec replay;
        OK(cuStreamCreate(&stream, 0));
        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        OK(cuMemAllocAsync(&block, MiB, stream)); OK(cuMemFreeAsync(block, stream));
        OK(cuStreamEndCapture(stream, &graph));
        OK(cuGraphInstantiate(&replay, graph, 0));
        OK(cuMemAlloc(&block, MiB));
    """
    process = programs.build("OK(cuGraphLaunch(replay, stream));", setup).process()
    assert (process["status"], process["gpu"]["problem"]) == ("no-growth", None)


def test_a_forked_child_leaves_the_trace_alone(programs):
    body = "OK(cuMemAlloc(&block, 512)); if (fork() == 0) std::exit(0); wait(nullptr);"
    process = programs.build(body, includes=["sys/wait.h"]).process()
    assert (process["bytes_per_step"], process["complete"], process["gpu"]["problem"]) == (512, True, None)


def test_optimized_code_and_code_without_lines(programs):
    helper = "inline CUdeviceptr get() { CUdeviceptr one; OK(cuMemAlloc(&one, 64)); return one; }"
    (line,) = programs.build("get();", functions=helper, flags=["-O2"]).process()["allocations"]
    assert line["line"] == programs.line_of(helper)
    text = programs.build("get();", functions=helper, flags=["-g0"]).run("run").stdout
    assert "program (get)" in text
    assert "(-g)" in text


def test_the_library_links_no_cuda_and_exports_only_its_entry_points(cuda):
    library = cuda.folder.parent / "libexec/torchleak/libtorchleak_cuda.so"
    needs = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    assert not any(name in needs for name in ("libcupti", "libcuda", "libstdc++"))
    names = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True).split()[2::3]
    assert "InitializeInjection" in names
    assert all(name.startswith(("InitializeInjection", "torchleak_cuda_")) for name in names)
