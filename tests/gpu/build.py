"""Compiles and links the suite's programs into build/gpu. That takes nvcc and torch, but no GPU."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import toolkit

SUITE = Path(__file__).resolve().parent
REPOSITORY = SUITE.parent.parent
PROGRAMS = SUITE / "programs"
BUILT = REPOSITORY / "build/gpu"


def linking(*libraries):
    """By path, since NVIDIA's PyPI packages lack the names without a version."""
    return [f"-Xlinker={library},-rpath,{library.parent}" for library in libraries]


def including(header):
    """After the toolkit's own folders, so that torch's packages only fill gaps."""
    return f"-Xcompiler=-idirafter,{toolkit.find(f'include/{header}').parent}"


def targets():
    import torch

    shared_runtime = ["-cudart=none", *linking(toolkit.runtime())]
    static_runtime = ["-cudart=static"]
    library = ["-shared", "-Xcompiler=-fPIC"]
    yield (
        "extension.so",
        PROGRAMS / "extension.cu",
        [
            *library,
            *shared_runtime,
            *linking(
                *(toolkit.torch_folder() / f"lib/lib{name}.so" for name in ("c10", "c10_cuda", "torch_cpu"))
            ),
            f"-isystem={toolkit.torch_folder()}/include",
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            "--expt-relaxed-constexpr",
        ],
    )
    probe = [*library, "-cudart=none", including("cupti.h"), *linking(toolkit.cupti())]
    yield "raw_probe.so", SUITE / "probe/raw_probe.cpp", probe
    for name in ("resources", "calls"):
        yield f"{name}-shared", PROGRAMS / f"{name}.cu", shared_runtime
        yield f"{name}-static", PROGRAMS / f"{name}.cu", static_runtime
    yield "stream_ordered", PROGRAMS / "stream_ordered.cu", shared_runtime


def build(*extra_flags):
    """Whether everything was built."""
    common = ["-std=c++20", "-g", "-ldl", "-lpthread", "-Xlinker=--no-undefined", including("nvtx3")]
    common += [f"-L{toolkit.find('lib*/libcudart_static.a').parent}", *extra_flags]

    def compile_one(target):
        name, source, flags = target
        return subprocess.run(["nvcc", source, *common, *flags, "-o", BUILT / name], check=False).returncode

    BUILT.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return not any(list(pool.map(compile_one, targets())))


if __name__ == "__main__":
    sys.exit(0 if build() else 1)
