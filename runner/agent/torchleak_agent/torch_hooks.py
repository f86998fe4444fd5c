"""Has torch report optimizer steps and backward passes."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from .patches import Patches
from .wrappers import unseen_by_warnings


def is_compiling_test(torch: Any) -> Callable[[], bool] | None:
    """A function that torch.compile traces as True, and that returns False when it is really called."""
    newer = getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", None)
    return newer or getattr(torch._utils, "is_compiling", None)


def watch_optimizers(
    torch: Any, patches: Patches, after_step: Callable[..., None], others_train: Callable[[], bool]
) -> None:
    module = sys.modules["torch.optim.optimizer"]
    if (hooks := getattr(module, "_global_optimizer_post_hooks", None)) is not None:

        def remove() -> None:
            # Another thread may be going through the hooks, and would fail. This one then stays, and idles.
            for key in [] if others_train() else [key for key, hook in hooks.items() if hook is after_step]:
                del hooks[key]

        if after_step not in hooks.values():
            module.register_optimizer_step_post_hook(after_step)
        patches.on_undo(remove)
        return
    base = torch.optim.Optimizer
    initialize = base.__init__

    @functools.wraps(initialize)
    @unseen_by_warnings
    def initialize_and_wrap(self: Any, *arguments: Any, **options: Any) -> None:
        initialize(self, *arguments, **options)
        step = type(self).step
        if getattr(step, "reports_to_torchleak", False):
            return

        @functools.wraps(step)
        @unseen_by_warnings
        def step_and_report(self: Any, *arguments: Any, **options: Any) -> Any:
            result = step(self, *arguments, **options)
            after_step(self)
            return result

        step_and_report.reports_to_torchleak = True  # type: ignore[attr-defined]
        patches.replace(type(self), "step", step_and_report)

    patches.replace(base, "__init__", initialize_and_wrap)


def watch_backward(
    torch: Any, patches: Patches, before: Callable[[Any], None], after: Callable[[bool], None]
) -> None:
    backward = torch.autograd.backward

    @functools.wraps(backward)
    @unseen_by_warnings
    def backward_and_report(tensors: Any, *arguments: Any, **options: Any) -> None:
        try:
            before(tensors)
            backward(tensors, *arguments, **options)
        except BaseException as error:
            # The traceback that the program shows starts below this frame.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            after(False)
            raise
        after(not is_inside_backward(torch))

    patches.replace(torch.autograd, "backward", backward_and_report)


def watch_gradients(
    torch: Any, patches: Patches, before: Callable[[], None], after: Callable[[], None]
) -> None:
    """torch.compile knows `torch.autograd.grad` by identity, so this wraps what it calls since 2.3."""
    run = getattr(torch.autograd, "_engine_run_backward", None)
    if run is None:
        return

    @functools.wraps(run)
    @unseen_by_warnings
    def run_and_report(*arguments: Any, **options: Any) -> Any:
        is_gradient = not options.get("accumulate_grad")
        try:
            if is_gradient:
                before()
            return run(*arguments, **options)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        finally:
            if is_gradient:
                after()

    patches.replace(torch.autograd, "_engine_run_backward", run_and_report)


def watch_graphs(
    torch: Any,
    patches: Patches,
    before_capture: Callable[[Any], None],
    after_capture: Callable[[Any], None],
    after_replay: Callable[[Any], None],
) -> None:
    graphs = getattr(torch.cuda, "CUDAGraph", None)
    if graphs is None:
        return

    def wrap(name: str, **hooks: Callable[[Any], None]) -> None:
        method = getattr(graphs, name)
        before, after, failed = (hooks.get(key, id) for key in ("before", "after", "failed"))

        @functools.wraps(method)
        @unseen_by_warnings
        def call_and_report(self: Any, *arguments: Any, **options: Any) -> Any:
            try:
                before(self)
                result = method(self, *arguments, **options)
            except BaseException as error:
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                failed(self)
                raise
            after(self)
            return result

        patches.replace(graphs, name, call_and_report)

    wrap("capture_begin", before=before_capture, failed=after_capture)
    wrap("capture_end", after=after_capture, failed=after_capture)
    wrap("replay", after=after_replay)


def watch_batches(torch: Any, patches: Patches, before: Callable[[], None]) -> None:
    """A worker makes its fetcher as it starts, so only there is anything wrapped."""
    kind = torch.utils.data._DatasetKind
    create = kind.create_fetcher

    @functools.wraps(create)
    @unseen_by_warnings
    def create_and_wrap(*arguments: Any, **options: Any) -> Any:
        fetcher = create(*arguments, **options)
        if torch.utils.data.get_worker_info() is None:
            return fetcher

        class Reporting(type(fetcher)):  # type: ignore[misc]
            @unseen_by_warnings
            def fetch(self, index: Any) -> Any:
                before()
                try:
                    return super().fetch(index)
                except BaseException as error:
                    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                    raise

        fetcher.__class__ = Reporting
        return fetcher

    patches.replace(kind, "create_fetcher", staticmethod(create_and_wrap))


def watch_saved_tensor_hooks(torch: Any, patches: Patches, on_use: Callable[[], None]) -> None:
    """Only for a torch whose saved tensors cannot be read without unpacking them."""
    hooks = getattr(getattr(torch.autograd, "graph", None), "saved_tensors_hooks", None)
    if hooks is None or hasattr(torch._C._autograd.SavedTensor, "data"):
        return
    initialize = hooks.__init__

    @functools.wraps(initialize)
    @unseen_by_warnings
    def initialize_and_report(self: Any, *arguments: Any, **options: Any) -> None:
        on_use()
        initialize(self, *arguments, **options)

    patches.replace(hooks, "__init__", initialize_and_report)


def is_inside_backward(torch: Any) -> bool:
    """Also on autograd's own threads, whose Python stacks do not show it. Unknown before torch 2.0."""
    return bool((task := getattr(torch._C, "_current_graph_task_id", None)) and task() != -1)
