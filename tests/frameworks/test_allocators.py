"""The probe in front of jemalloc, tcmalloc and the oldest glibc that the wheel runs on."""

import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PRELOADS = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}
GIB = 1 << 30

JOB = """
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


@pytest.mark.parametrize("allocator", PRELOADS)
@pytest.mark.parametrize(
    ("body", "memory", "rate"),
    [
        ("kept.append(out.detach())", "tensors", 1 << 18),
        ("kept.append(array)", "heap", 1 << 20),
        ("pass", None, 0),
    ],
)
def test_verdicts_with_a_preloaded_allocator(project, jobs, allocator, body, memory, rate):
    project.write("train.py", JOB.format(body=body))
    process = jobs.process(env={"LD_PRELOAD": PRELOADS[allocator]})
    assert (process["status"], process["memory"]) == ("growth" if memory else "no-growth", memory)
    assert process["bytes_per_step"] == pytest.approx(rate, rel=0.05)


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
