"""Runs programs on real torch and says what each computed. It imports torch once and forks for each program.

Each line of input is the path of a program, and each line of output is its outcome as JSON.
"""

import asyncio
import contextlib
import gc
import hashlib
import inspect
import io
import json
import os
import random
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import numpy
import torch
import torch._dynamo  # every optimizer imports it, which takes seconds
from torch import nn

TIME_LIMIT = 120
MAX_DEPTH = 6


class SampleModel(nn.Module):
    """It accepts a checkpoint that has more than weights, so one file serves every case."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
        self.head = nn.Linear(8, 8)

    def forward(self, inputs: torch.Tensor) -> Any:
        return self.head(self.body(inputs))

    def load_state_dict(self, state_dict: Any, strict: bool = False, assign: bool = False) -> Any:
        return super().load_state_dict(state_dict, strict, assign)


def sample_arguments() -> dict[str, Any]:
    """Values for a function that its file never calls, by the name of the parameter."""
    model, weights = SampleModel(), SampleModel().state_dict()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    torch.save({**weights, "model": weights, "optimizer": optimizer.state_dict(), "epoch": 88}, "sample.pt")
    # With two rows, a batch also unpacks into inputs and targets.
    batches = [torch.randn(2, 8) for _ in range(3)]
    return {
        **dict.fromkeys(["path", "resume"], "sample.pt"),
        **dict.fromkeys(["loader", "batches"], batches),
        **dict.fromkeys(["batch", "inputs", "x"], batches[0]),
        "device": "cpu",
        "model": model,
        "optimizer": optimizer,
    }


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def describe(value: Any, depth: int = 0) -> Any:
    """What a value holds, without addresses or graphs."""
    if isinstance(value, torch.Tensor):
        data = value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
        return f"{value.dtype} {tuple(value.shape)} {digest(data)}"
    if isinstance(value, numpy.ndarray):
        return f"{value.dtype} {value.shape} {digest(value.tobytes())}"
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)
    if depth < MAX_DEPTH and isinstance(value, list | tuple | deque):
        return [describe(item, depth + 1) for item in value]
    if depth < MAX_DEPTH and isinstance(value, dict):
        return [describe(item, depth + 1) for item in value.items()]
    if depth < MAX_DEPTH and type(value).__module__ == "__main__" and hasattr(value, "__dict__"):
        return describe({name: item for name, item in vars(value).items() if name[0] != "_"}, depth + 1)
    return type(value).__name__


class Coverage:
    """The lines and functions of one folder that ran."""

    def __init__(self, folder: Path) -> None:
        self.prefix = f"{folder}/"
        self.lines: set[tuple[str, int]] = set()
        self.codes: set[object] = set()

    def trace(self, frame: FrameType, event: str, _: Any) -> Callable[..., Any] | None:
        if not frame.f_code.co_filename.startswith(self.prefix):
            return None
        self.codes.add(frame.f_code)
        if event == "line":
            self.lines.add((frame.f_code.co_filename.removeprefix(self.prefix), frame.f_lineno))
        return self.trace


def call_with_samples(function: Callable[..., Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    samples = sample_arguments()
    result = function(**{each.name: samples[each.name] for each in parameters if each.name in samples})
    if inspect.iscoroutine(result):
        return asyncio.run(result)
    return list(result) if inspect.isgenerator(result) else result


def run(program: Path, coverage: Coverage) -> dict[str, Any]:
    """Runs the top level, then each function that has not run. The last, the likeliest caller, is first."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    names = vars(module)
    names["__file__"] = str(program)
    exec(compile(program.read_text(), str(program), "exec"), names)
    functions = [inspect.unwrap(value) for value in names.values() if inspect.isfunction(value)]
    results = {
        f"{function.__name__}()": call_with_samples(names[function.__name__])
        for function in reversed(functions)
        if function.__code__.co_filename == str(program) and function.__code__ not in coverage.codes
    }
    return {name: describe(value) for name, value in (names | results).items() if not name.startswith("__")}


def observe(program: Path) -> dict[str, Any]:
    os.chdir(program.parent)
    sys.path.insert(0, str(program.parent))
    sys.argv = [str(program)]
    sources = set(program.parent.rglob("*"))
    for seed in (random.seed, numpy.random.seed, torch.manual_seed):
        seed(0)
    parameters: list[nn.Parameter] = []
    nn.modules.module.register_module_parameter_registration_hook(lambda *it: parameters.append(it[2]))
    coverage, output = Coverage(program.parent), io.StringIO()
    threading.settrace(coverage.trace)
    sys.settrace(coverage.trace)
    try:
        with contextlib.redirect_stdout(output):
            values = run(program, coverage)
    except BaseException as error:
        return {"error": f"{type(error).__name__}: {error}"}
    finally:
        sys.settrace(None)
    written = [path for path in set(program.parent.rglob("*")) - sources if path.is_file()]
    return {
        "lines": sorted(coverage.lines),
        "output": output.getvalue(),
        "values": values,
        "parameters": [describe([each, each.grad]) for each in parameters],
        "files": {str(path.relative_to(program.parent)): digest(path.read_bytes()) for path in written},
    }


def serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    # What a program writes past `sys.stdout` must not be taken for an answer.
    os.dup2(2, 1)
    gc.freeze()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            try:
                signal.alarm(TIME_LIMIT)
                print(json.dumps(observe(Path(line.rstrip("\n")))), file=answers, flush=True)
                os._exit(0)
            finally:
                os._exit(1)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            print(json.dumps({"error": f"exit status {status}"}), file=answers, flush=True)


if __name__ == "__main__":
    serve()
