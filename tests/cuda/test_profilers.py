"""CUPTI serves one tool at a time, and the program's own profiler comes first."""

import re
import subprocess
import sys

import pytest

GAVE_WAY = "CUPTI was left to the program's own profiler"
SCRATCH = "OK(cuMemAlloc(&block, 4096)); OK(cuMemFree(block));"
# CUPTI(name) is a function of CUPTI. A buffer that the profiler did not lend ends it.
PROFILER = """
#include <cupti.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#define OK(call) if ((call) != CUPTI_SUCCESS) std::_Exit(5)
#ifdef LOOKED_UP
#define CUPTI(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen(LOOKED_UP, RTLD_LAZY), #name))
#else
#define CUPTI(name) name
#endif

alignas(8) static uint8_t own[1 << 20];
static int callbacks, kernels, allocations;

static void subscribe() {
  CUpti_SubscriberHandle subscriber;
  OK(CUPTI(cuptiSubscribe)(&subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {
    ++callbacks;
  }, nullptr));
  OK(CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
}

static void lend() {
  OK(CUPTI(cuptiActivityRegisterCallbacks)(
      [](uint8_t** buffer, size_t* size, size_t* most) { *buffer = own, *size = sizeof own, *most = 0; },
      [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t filled) {
        if (buffer != own) std::_Exit(6);
        for (CUpti_Activity* one = nullptr; CUPTI(cuptiActivityGetNextRecord)(buffer, filled, &one) == 0;)
          ++(one->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? kernels : allocations);
      }));
}

static void enable(CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
  OK(CUPTI(cuptiActivityEnable)(kind));
}

extern "C" void start() { START; }

extern "C" void stop() {
  OK(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  std::fprintf(stderr, "profile: %d %d %d\\n", callbacks, kernels, allocations);
}
"""
# As Python loads an extension: neither it nor its libraries are global.
CALL = 'void call(const char* name) { ((void (*)())dlsym(dlopen("./profiler.so", RTLD_NOW), name))(); }'
EARLY = 'static const int early = (call("start"), 0);'
WHOLE = "subscribe(); lend(); enable()"


@pytest.fixture
def profiled(programs, cuda):
    """Builds a profiler, and gives what it counts under `run`: callbacks, kernels and other records."""
    folder = cuda.folder / "cupti13"

    def run(start=WHOLE, is_linked=True, is_preloaded=True, from_step=9, body=SCRATCH):
        root = programs.project.root
        finding = (
            [f"-L{folder}", "-Wl,--no-as-needed", "-l:libcupti.so.13"]
            if is_linked
            else [f'-DLOOKED_UP="{folder}/libcupti.so.13"']
        )
        source = programs.project.write("profiler.cpp", PROFILER)
        cuda.compile(source, root / "profiler.so", "-shared", "-fPIC", f"-DSTART={start}", *finding)
        functions = CALL + (EARLY if from_step is None else "")
        starting = "" if from_step is None else f'if (step == {from_step}) call("start");'
        programs.build(starting + body, ending='call("stop");', functions=functions, includes=["dlfcn.h"])
        env = {"LD_LIBRARY_PATH": f"{cuda.folder}:{folder}", **({} if is_preloaded else {"LD_PRELOAD": ""})}
        report = programs.report("run", env=env)
        assert report["command"]["exit_status"] == 0, report["result"].stderr
        (process,) = report["processes"]
        assert (process["status"], process["gpu"]["direct"]) == ("inconclusive", None)
        assert process["reason"].startswith(GAVE_WAY)
        return tuple(map(int, re.search("profile: (.*)", report["result"].stderr)[1].split()))

    return run


@pytest.mark.parametrize("is_preloaded", [True, False], ids=["global", "local"])
@pytest.mark.parametrize("is_linked", [True, False], ids=["linked", "looked-up"])
@pytest.mark.parametrize(("from_step", "steps"), [(None, 24), (9, 15)], ids=["before-cuda", "later"])
def test_a_profiler_gets_its_callbacks_and_records(profiled, is_linked, is_preloaded, from_step, steps):
    assert profiled(WHOLE, is_linked, is_preloaded, from_step) == (2 * steps, steps, 0)


@pytest.mark.parametrize("is_linked", [True, False], ids=["linked", "looked-up"])
@pytest.mark.parametrize(
    ("start", "counts"),
    [("lend(); enable()", (0, 15, 0)), ("enable(CUPTI_ACTIVITY_KIND_MEMORY2); lend()", (0, 0, 30))],
    ids=["buffers-first", "kinds-first"],
)
def test_a_profiler_that_never_subscribes(profiled, is_linked, start, counts):
    assert profiled(start, is_linked) == counts


def test_a_leak_that_begins_under_the_profiler_is_not_ruled_out(profiled):
    assert profiled(from_step=20, body="if (step >= 20) OK(cuMemAlloc(&block, MiB));") == (8, 4, 0)


def test_without_the_probe_a_cupti_that_the_program_loaded_is_left_alone(programs, cuda):
    programs.build(SCRATCH)
    environment = cuda.environment()
    command = ["env", f"LD_PRELOAD={environment['LD_PRELOAD']}", "./program"]
    result = programs.project.run("run", "--", *command, env=environment)
    assert (result.returncode, "CUPTI was left to the program" in result.stdout) == (2, True)


def test_other_lookups_still_start_from_their_caller(project):
    """RTLD_NEXT is what follows the caller, and RTLD_DEFAULT includes what a local library links."""
    source = project.write(
        "layer.cpp",
        """
        #include <dlfcn.h>
        extern "C" int depth() {
          const auto next = (int (*)())dlsym(RTLD_NEXT, "depth");
          return next ? next() + 1 : 1;
        }
        extern "C" int sees_itself() { return dlsym(RTLD_DEFAULT, "sees_itself") != nullptr; }
        """,
    )
    for name in ("first", "second"):
        subprocess.run(
            ["c++", "-shared", "-fPIC", source, "-o", project.root / f"{name}.so", "-ldl"], check=True
        )
    for preload, expression, answer in (
        ("./first.so:./second.so", "CDLL(None).depth()", 2),
        ("", "CDLL('./first.so').sees_itself()", 1),
    ):
        script = f"from ctypes import CDLL; print('answer', {expression})"
        result = project.run("run", "--", sys.executable, "-c", script, env={"LD_PRELOAD": preload})
        assert f"answer {answer}\n" in result.stdout, result.stderr
