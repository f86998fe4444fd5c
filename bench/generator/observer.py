"""Runs programs under real torch, and says what piles up. It patches torch, so it has a process of its own.

Each line of input is a program's files as JSON, and each line of output is what was seen of it.
"""

import contextlib
import gc
import hashlib
import io
import json
import sys
import traceback
import types
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data.dataloader import _BaseDataLoaderIter

from generator.draft import PERIOD

# Bounded holders are full by the first census, and all are in the same phase at the second.
CENSUS_BEFORE_BATCH = (2 * PERIOD + 1, 4 * PERIOD + 1)
STEPS = 4 * PERIOD + 2
# A cache or a best value can make a count differ a little, but what grows gains with each period.
LEAST_GROWTH = 2
# Up to a number for each of a batch's 4 samples is a statistic or a prediction, not an activation.
MOST_STATISTICS = 4 * (CENSUS_BEFORE_BATCH[1] - CENSUS_BEFORE_BATCH[0])
HOOK_TABLES = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks")


@dataclass
class Fate:
    """Lives in an autograd node's metadata, and outlives the node without keeping it."""

    backpropagated: bool = False


@dataclass
class Census:
    spent_nodes: int
    waiting_nodes: list[Fate]
    hooks: int
    captured_elements: int
    tensor_elements: int
    backward_passes: int

    def needless_nodes(self) -> int:
        """Once the program has ended: the nodes that were not waiting for their first backward."""
        return self.spent_nodes + sum(not fate.backpropagated for fate in self.waiting_nodes)


@dataclass
class Run:
    batches: int = 0
    censuses: list[Census] = field(default_factory=list)
    captured: list[weakref.ref[Any]] = field(default_factory=list)
    trained: list[Any] = field(default_factory=list)
    backward_passes: int = 0


def fates_behind(tensors: Iterable[Any]) -> list[Fate]:
    # A view that was made without gradients has no node, but keeps its base's.
    pending = [each.grad_fn for tensor in tensors for each in (tensor, tensor._base) if each is not None]
    nodes = set()
    while pending:
        node = pending.pop()
        if node is not None and node not in nodes:
            nodes.add(node)
            pending += [following for following, _ in node.next_functions]
    return [node.metadata.setdefault("fate", Fate()) for node in nodes]


def take_census(run: Run) -> Census:
    gc.collect()
    objects = gc.get_objects()
    tensors = [each for each in objects if issubclass(type(each), torch.Tensor)]
    modules = [each for each in objects if issubclass(type(each), torch.nn.Module)]
    fates = fates_behind(tensors)
    captured = {id(tensor): tensor.numel() for ref in run.captured if (tensor := ref()) is not None}
    return Census(
        spent_nodes=sum(fate.backpropagated for fate in fates),
        waiting_nodes=[fate for fate in fates if not fate.backpropagated],
        hooks=sum(len(getattr(module, table)) for module in modules for table in HOOK_TABLES)
        + sum(len(tensor._backward_hooks or ()) for tensor in tensors),
        captured_elements=sum(captured.values()),
        tensor_elements=sum(tensor.numel() for tensor in tensors),
        backward_passes=run.backward_passes,
    )


def verdict_of(run: Run) -> tuple[str, str]:
    early, late = run.censuses
    if late.needless_nodes() - early.needless_nodes() >= LEAST_GROWTH:
        return "leak", "autograd nodes pile up"
    if late.hooks - early.hooks >= LEAST_GROWTH:
        return "leak", "hooks pile up"
    # While nothing trains, a hook that collects is how features are extracted or a loss is built.
    trains = late.backward_passes > early.backward_passes
    if trains and late.captured_elements - early.captured_elements > MOST_STATISTICS:
        return "leak", "a hook's activations pile up"
    if len(late.waiting_nodes) - len(early.waiting_nodes) >= LEAST_GROWTH:
        return "clean", "a later backward needs the graphs that grow"
    if late.tensor_elements - early.tensor_elements >= LEAST_GROWTH:
        return "data", "detached tensors are collected"
    return "clean", "no tensor, node or hook piles up"


class NoteResults(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, note: Callable[[Any], None]) -> None:
        super().__init__()
        self._note = note

    def __torch_function__(self, function: Any, classes: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        self._note(result)
        return result


class Observer:
    def __init__(self) -> None:
        self._run = Run()
        torch.randn = self._counting_batches(torch.randn)
        _BaseDataLoaderIter.__next__ = self._counting_batches(_BaseDataLoaderIter.__next__)
        torch.autograd.backward = self._marking_nodes(torch.autograd.backward)
        for name in ("register_forward_hook", "register_forward_pre_hook", "register_full_backward_hook"):
            setattr(torch.nn.Module, name, self._watching_hooks(getattr(torch.nn.Module, name)))
        register_optimizer_step_post_hook(self._note_trained)

    def observe(self, files: dict[str, str]) -> dict[str, str]:
        self._run = run = Run()
        # What is frozen is left out of each census, which makes one cheap.
        gc.collect()
        gc.freeze()
        torch.default_generator.manual_seed(0)
        torch.set_grad_enabled(True)
        try:
            execute(files)
            verdict, reason = verdict_of(run)
        except Exception as error:
            return {"verdict": "raises", "reason": traceback.format_exception_only(error)[-1].strip()}
        weights = repr([parameter.tolist() for parameter in run.trained])
        return {"verdict": verdict, "reason": reason, "weights": hashlib.sha256(weights.encode()).hexdigest()}

    def _counting_batches(self, next_batch: Callable[..., Any]) -> Callable[..., Any]:
        def counted(*args: Any, **kwargs: Any) -> Any:
            self._run.batches += 1
            if self._run.batches in CENSUS_BEFORE_BATCH:
                self._run.censuses.append(take_census(self._run))
            return next_batch(*args, **kwargs)

        return counted

    def _marking_nodes(self, backward: Callable[..., None]) -> Callable[..., None]:
        def marking(root: Any, *args: Any, **kwargs: Any) -> None:
            self._run.backward_passes += 1
            for fate in fates_behind([root]):
                fate.backpropagated = True
            backward(root, *args, **kwargs)

        return marking

    def _watching_hooks(self, register: Callable[..., Any]) -> Callable[..., Any]:
        def watching(module: Any, hook: Callable[..., Any], **options: Any) -> Any:
            def watched(*args: Any) -> Any:
                self._note_captured(args)
                with NoteResults(self._note_captured):
                    return hook(*args)

            return register(module, watched, **options)

        return watching

    def _note_captured(self, value: Any) -> None:
        if isinstance(value, torch.Tensor):
            self._run.captured.append(weakref.ref(value))
        elif isinstance(value, tuple):
            for item in value:
                self._note_captured(item)

    def _note_trained(self, optimizer: Any, *_: Any) -> None:
        self._run.trained = [parameter for group in optimizer.param_groups for parameter in group["params"]]


@contextlib.contextmanager
def importable(names: list[str]) -> Iterator[list[types.ModuleType]]:
    modules = [types.ModuleType(name) for name in names]
    sys.modules.update(zip(names, modules, strict=True))
    try:
        yield modules
    finally:
        for name in names:
            del sys.modules[name]


def execute(files: dict[str, str]) -> None:
    sys.argv = ["main.py", str(STEPS)]
    names = [name.removesuffix(".py") for name in files]
    with importable(names) as modules, contextlib.redirect_stdout(io.StringIO()):
        modules[-1].__name__ = "__main__"
        for module, (name, text) in zip(modules, files.items(), strict=True):
            exec(compile(text, name, "exec"), vars(module))


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    observer = Observer()
    for line in sys.stdin:
        print(json.dumps(observer.observe(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
