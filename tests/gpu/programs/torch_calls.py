"""Usage: torch_calls.py CASE EXTENSION

Like calls.cu, for what needs torch or the libraries that it brings.
"""

import ctypes
import json
import os
import sys
import time
from pathlib import Path

import torch


def mark(name, value=0):
    with open(os.environ["RAW_PROBE_LOG"], "a") as log:
        log.write(json.dumps({"type": "mark", "name": name, "time": time.time_ns(), "value": value}) + "\n")


def loaded(name):
    paths = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    return sorted(path for path in paths if Path(path).name.startswith(f"{name}.so"))


def train():
    mark("train")
    torch.nn.Linear(16, 16, device="cuda")(torch.ones(4096, 16, device="cuda")).mean().backward()
    torch.ones(4096).pin_memory()
    torch.cuda.synchronize()
    mark("copies of libcupti", loaded("libcupti"))


def extension():
    batch = torch.ones(16, device="cuda")
    torch.ops.leaks.use_scratch(batch)
    mark("lose_scratch")
    torch.ops.leaks.lose_scratch(batch)


def profiler():
    batch = torch.ones(16, device="cuda")

    def allocate(phase):
        mark(phase)
        torch.ops.leaks.lose_scratch(batch)
        mark("flushing")
        time.sleep(0.3)

    allocate("before")
    with torch.profiler.profile() as profile:
        allocate("during")
    allocate("after")
    mark("kernels profiled", sum(event.device_type.name == "CUDA" for event in profile.events()))


def blocks():
    torch.ones(16, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as run:
        for _ in range(3):
            torch.empty(1000, dtype=torch.uint8, device="cuda")
    events = run.profiler.kineto_results.events()
    mark("reported", [event.nbytes() for event in events if event.name() == "[memory]"])


def handles():
    torch.ones(16, device="cuda")
    torch.backends.cudnn.version()
    for name, suffix in (("cublas", "_v2"), ("cublasLt", ""), ("cudnn", "")):
        library = ctypes.CDLL(loaded(f"lib{name}")[0])
        handle = ctypes.c_void_p()
        # The first handle also pays for what the library sets up once.
        for label in (f"first {name}", name):
            mark(f"{label}Create")
            created = library[f"{name}Create{suffix}"](ctypes.byref(handle))
            mark(f"{label}Destroy")
            if status := created or library[f"{name}Destroy{suffix}"](handle):
                sys.exit(f"{name} failed with status {status}")


torch.ops.load_library(sys.argv[2])
{case.__name__: case for case in (train, extension, profiler, blocks, handles)}[sys.argv[1]]()
mark("done")
