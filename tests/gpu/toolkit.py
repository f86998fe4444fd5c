"""Finds the GPU, and the parts of CUDA wherever a toolkit or torch's packages have put them."""

import ctypes
import functools
import importlib.util
import re
import subprocess
from pathlib import Path


def why_no_gpu():
    """None if there is one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "there is no NVIDIA driver (libcuda.so.1)"
    count = ctypes.c_int()
    if status := driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return f"the NVIDIA driver does not start (CUDA error {status})"
    return None if count.value else "the NVIDIA driver sees no GPU"


def torch_folder():
    found = importlib.util.find_spec("torch")
    return Path(found.origin).parent if found else None


@functools.cache
def nvcc_root():
    """Asks nvcc, since what is on PATH may be a script that starts it."""
    plan = subprocess.run(["nvcc", "--dryrun", "-c", "any.cu"], capture_output=True, text=True, check=True)
    return Path(re.search(r"^#\$ _HERE_=(.*)$", plan.stderr, re.MULTILINE)[1]).resolve().parent


def find(pattern):
    """The file that matches, such as `lib*/libcupti.so.??`. The toolkit's comes before torch's."""
    roots = [nvcc_root(), nvcc_root() / "extras/CUPTI", *sorted(torch_folder().parent.glob("nvidia/*"))]
    for root in roots:
        if matches := sorted(root.glob(pattern)):
            return matches[-1]
    raise FileNotFoundError(f"neither the CUDA toolkit nor torch's packages have {pattern}")


def cupti():
    return find("lib*/libcupti.so.??")


def runtime():
    return find("lib*/libcudart.so.??")
