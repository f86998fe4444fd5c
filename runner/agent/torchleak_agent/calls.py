"""What rewritten code and torch call.

torch.compile traces these functions too. Each then does nothing, so that it causes no graph break.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .session import Session
from .signals import Interrupted, signals

Value = TypeVar("Value")

# startup.py sets these three.
session = cast(Session, None)
is_compiling: Callable[[], bool] = bool
set_compiler: Callable[[Any], Any] = bool


def perform(action: Callable[..., Any], *arguments: Any) -> None:
    """Signals wait meanwhile. After a graph break, torch.compile would go on to compile the agent."""
    compiler = set_compiler(None)
    try:
        signals.defer()
        attempt(action, arguments)
    finally:
        set_compiler(compiler)
        signals.deliver()


def attempt(action: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    try:
        action(*arguments)
    except Interrupted:
        pass
    except Exception as error:
        # pytest's way to stop is an ordinary exception.
        if session.steps is not None and session.steps.was_stopped and hasattr(error, "returncode"):
            raise
        session.trace.report_failure(error)


def enter(path: str, line: int) -> None:
    if not is_compiling():
        session.loop_at(path, line).enter()


def turn(path: str, line: int) -> None:
    if not is_compiling() and session.steps is not None:
        loop = session.loop_at(path, line)
        # Most loops touch no tensor, and must stay fast.
        if loop.allocations != session.steps.counters.serial:
            perform(session.steps.at_loop_head, loop)


def step() -> None:
    if not is_compiling() and session.steps is not None:
        perform(session.steps.after_named_line)


def after_optimizer(optimizer: Any, *_: Any) -> None:
    if not is_compiling():
        perform(session.after_optimizer, optimizer)


def before_backward(tensors: Any) -> None:
    if not is_compiling():
        perform(session.before_backward, tensors)


def after_backward() -> None:
    if is_compiling() or session.steps is None:
        return
    # Reentrant checkpointing calls backward from inside a backward pass.
    frame: Any = sys._getframe(1)
    wrapper = frame.f_code
    while (frame := frame.f_back) is not None:
        if frame.f_code is wrapper:
            return
    perform(session.steps.after_backward)


def while_tracing(function: Value) -> Value:
    """As torch.compiler.assume_constant_result: the function is really called, once, during compilation."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


@while_tracing
def note_compiled(finding: int) -> None:
    perform(session.watches.give_up, finding, "it runs inside torch.compile")


@while_tracing
def called(finding: int, call: int) -> None:
    perform(session.watches.note_call, finding, call)


def reach(finding: int) -> None:
    if is_compiling():
        note_compiled(finding)
    else:
        perform(session.watches.reach, session.watches.by_number[finding])


def noting(finding: int, what: str, value: Value, *details: Any) -> Value:
    """Passes `value` through, after showing it to the watch's method `note_WHAT`."""
    if not is_compiling():
        perform(getattr(session.watches.by_number[finding], f"note_{what}"), value, *details)
    return value


def measuring(finding: int, what: str, value: Value) -> Value:
    """The same for the methods of Watches, which have the probe at hand."""
    if not is_compiling():
        perform(getattr(session.watches, f"note_{what}"), session.watches.by_number[finding], value)
    return value


def handling(finding: int) -> None:
    if not is_compiling():
        perform(session.watches.note_handled_exception, session.watches.by_number[finding])


def variable(finding: int, name: str, value: Any) -> None:
    if not is_compiling():
        perform(session.watches.by_number[finding].note_variable, sys._getframe(1), name, value)


def function(finding: int) -> Callable[[Value], Value]:
    return lambda defined: noting(finding, "function", defined)


FOR_REWRITTEN_CODE = (
    enter,
    turn,
    step,
    called,
    reach,
    noting,
    measuring,
    handling,
    variable,
    function,
)
FOR_TORCH = (perform, after_optimizer, before_backward, after_backward)
