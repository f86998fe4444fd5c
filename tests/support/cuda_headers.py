"""The prototypes in NVIDIA's headers, which the packages that torch depends on carry."""

import functools
import re
import subprocess
import sysconfig
from pathlib import Path

PACKAGES = Path(sysconfig.get_path("purelib"))
FOLDERS = sorted(PACKAGES.glob("nvidia/*/include"))
# The runtime's package lacks the folder crt/, which Triton has.
FLAGS = [*(f"-isystem{it}" for it in FOLDERS), f"-idirafter{PACKAGES}/triton/backends/nvidia/include"]
HEADERS = (
    "cuda cuda_runtime_api cublas_v2 cublasLt cublasXt cudnn cusparse nccl cufft curand cusolverDn "
    "cusolverSp nvrtc"
)
INCLUDES = "".join(f"#include <{name}.h>\n" for name in HEADERS.split())
NAME = r"(?:cu|nccl|nvrtc)\w+"


def run_compiler(source, *flags):
    result = subprocess.run(
        ["c++", *flags, *FLAGS, "-"], input=source, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_compiles(source):
    run_compiler(source, "-xc++", "-fsyntax-only", "-w")


def type_of(parameter):
    """`const struct cudaExtent *extent` gives `const cudaExtent*`."""
    words = [word for word in re.findall(r"\w+|\*", parameter) if word not in ("struct", "enum")]
    is_named = words[-1] != "*" and len([word for word in words if word != "const"]) > 1
    return " ".join(words[:-1] if is_named else words).replace(" *", "*") + "*" * parameter.count("[")


@functools.cache
def preprocessed():
    return run_compiler(INCLUDES, "-xc", "-E", "-P", "-dD")


@functools.cache
def aliases():
    """The macros that rename a function, as `cuMemFree` to `cuMemFree_v2`."""
    return dict(
        re.findall(rf"^#define ({NAME}) (?:__CUDA_API_PT\w+\()?({NAME})\)?$", preprocessed(), re.MULTILINE)
    )


@functools.cache
def prototypes():
    """The types of each function's parameters, under its own name and under its macro's."""
    code = re.sub(r"^#.*", "", preprocessed(), flags=re.MULTILINE)
    code = re.sub(r"\w+\s*\(\s*\*\s*\w+\)\s*\([^()]*\)", "Callback", code)
    found = {
        name: [type_of(it) for it in parameters.split(",") if it.strip() not in ("", "void")]
        for name, parameters in re.findall(rf"\b({NAME})\s*\(([^()]*)\)\s*;", code)
    }
    return found | {alias: found[name] for alias, name in aliases().items() if name in found}
