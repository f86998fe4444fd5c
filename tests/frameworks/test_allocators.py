"""The probe in front of jemalloc, tcmalloc an allocator of torch's own, and the wheel's oldest glibc."""

import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PRELOADS = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}
GIB = 1 << 30

JOB = """
    import ctypes
    import os
    import numpy
    import torch

    assert os.environ["LD_PRELOAD"].split(":")[-1] in open("/proc/self/maps").read()
    model = torch.nn.Linear(16, 16)
    kept = []
    for step in range(16):
        out = model(torch.rand(4096, 16))
        array = numpy.ones(1 << 17)
        out.sum().backward()
        {body}
"""


@pytest.fixture(params=[*PRELOADS, "torch's own"])
def preload(request, project):
    if request.param in PRELOADS:
        return PRELOADS[request.param]
    library = project.root / "own_allocator.so"
    source = Path(__file__).parent / "jobs/own_allocator.cpp"
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", library], check=True)
    return str(library)


@pytest.mark.parametrize(
    ("body", "memory", "rate"),
    [
        ("kept.append(out.detach())", "tensors", 1 << 18),
        ("kept.append(array)", "heap", 1 << 20),
        ("pass", None, 0),
    ],
)
def test_verdicts_with_a_preloaded_allocator(project, jobs, preload, body, memory, rate):
    project.write("train.py", JOB.format(body=body))
    process = jobs.process(env={"LD_PRELOAD": preload})
    assert (process["status"], process["memory"]) == ("growth" if memory else "no-growth", memory)
    assert process["bytes_per_step"] == pytest.approx(rate, rel=0.05)


@pytest.mark.parametrize("allocator", PRELOADS)
def test_native_sees_past_an_allocators_operator_new(project, jobs, allocator):
    source = """
        #include <new>
        extern "C" int loses() {
          delete[] new char[70000];
          new char[5000];
          try {
            new char[1UL << 60];
          } catch (const std::bad_alloc&) {
            return 1;
          }
          return 0;
        }
    """
    project.write("extension.cpp", source)
    subprocess.run(["c++", "-shared", "-fPIC", "-g", "extension.cpp"], cwd=project.root, check=True)
    project.write("train.py", JOB.format(body="assert ctypes.CDLL('./a.out').loses()"))
    (place,) = jobs.process("--native", env={"LD_PRELOAD": PRELOADS[allocator]})["allocations"]
    assert (place["path"], place["line"], place["bytes_per_step"]) == ("extension.cpp", 4, 5000)


def old_glibc_flags():
    (root,) = REPOSITORY.glob("build/old-glibc/*/sysroot")
    (loader,) = root.glob("lib64/ld-2.*.so")
    folders = [f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-Wl,-rpath,{loader.parent}"]
    return [f"--sysroot={root}", *folders, f"-Wl,--dynamic-linker={loader}"]


@pytest.mark.parametrize("allocator", ["glibc", "old glibc", *PRELOADS])
def test_heap_figures_past_4_gib(project, allocator):
    sources = [REPOSITORY / "runner/probe/heap.cpp", Path(__file__).parent / "jobs/heap_figures.cpp"]
    flags = old_glibc_flags() if allocator == "old glibc" else []
    program = project.root / "heap_figures"
    command = [
        "cc",
        "-std=c++17",
        "-fno-exceptions",
        f"-I{REPOSITORY}",
        *flags,
        *sources,
        "-ldl",
        "-o",
        program,
    ]
    subprocess.run(command, check=True)
    # glibc takes the first size from its arena, and maps each block of the second.
    for size in (112 << 10, 64 << 20):
        env = {"LD_PRELOAD": PRELOADS.get(allocator, "")}
        lines = subprocess.check_output([program, str(size)], env=env, text=True).splitlines()
        in_use, footprints = zip(*(map(int, line.split()) for line in lines), strict=True)
        assert in_use == pytest.approx([0, 5 * GIB, GIB / 2, 0], rel=0.01, abs=1 << 20)
        assert footprints[1] == pytest.approx(5 * GIB, rel=0.05)
        if allocator.endswith("glibc"):
            assert footprints[2] == pytest.approx(GIB / 2 if size > 1 << 20 else 5 * GIB, rel=0.01)
