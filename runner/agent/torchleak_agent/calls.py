"""What rewritten code and torch call.

torch.compile traces these functions too. Each then does nothing, so that it causes no graph break.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .session import Session

Value = TypeVar("Value")

# startup.py sets both.
session = cast(Session, None)
is_compiling: Callable[[], bool] = bool


def imported() -> None:
    session.after_imports()


def enter(loop: int) -> None:
    if not is_compiling():
        session.loops[loop].enter()


def turn(loop: int) -> None:
    if not is_compiling() and session.steps is not None:
        session.steps.at_loop_head(session.loops[loop])


def step() -> None:
    if not is_compiling() and session.steps is not None:
        session.steps.after_named_line()


def after_optimizer(optimizer: Any, *_: Any) -> None:
    if not is_compiling() and session.steps is not None:
        session.steps.after_optimizer(optimizer)


def before_backward(tensors: Any) -> None:
    if not is_compiling():
        session.before_backward(tensors)


def after_backward() -> None:
    if is_compiling() or session.steps is None:
        return
    # Reentrant checkpointing calls backward from inside a backward pass.
    frame: Any = sys._getframe(1)
    wrapper = frame.f_code
    while (frame := frame.f_back) is not None:
        if frame.f_code is wrapper:
            return
    session.steps.after_backward()


def while_tracing(function: Value) -> Value:
    """As torch.compiler.assume_constant_result: the function is really called, once, during compilation."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


@while_tracing
def note_compiled(finding: int) -> None:
    session.watches.give_up(finding, "it runs inside torch.compile")


@while_tracing
def called(finding: int, call: int) -> None:
    session.watches.note_call(finding, call)


def reach(finding: int) -> None:
    if is_compiling():
        note_compiled(finding)
    else:
        session.watches.reach(session.watches.by_number[finding])


def noting(finding: int, what: str, value: Value, *details: Any) -> Value:
    """Passes `value` through, after showing it to the watch's method `note_WHAT`."""
    if not is_compiling():
        with session.trace.reporting_errors():
            getattr(session.watches.by_number[finding], f"note_{what}")(value, *details)
    return value


def blocks(finding: int, value: Value) -> Value:
    if not is_compiling():
        with session.trace.reporting_errors():
            session.watches.note_blocks(session.watches.by_number[finding], value)
    return value


def graph(finding: int, value: Value) -> Value:
    if not is_compiling():
        with session.trace.reporting_errors():
            session.watches.note_graph(session.watches.by_number[finding], value)
    return value


def handling(finding: int) -> None:
    if not is_compiling():
        with session.trace.reporting_errors():
            session.watches.note_handled_exception(session.watches.by_number[finding])


def variable(finding: int, name: str, value: Any) -> None:
    if is_compiling():
        return
    frame = sys._getframe(1)
    code = frame.f_code
    watch = session.watches.by_number[finding]
    is_local = code.co_flags & inspect.CO_OPTIMIZED and name in (*code.co_varnames, *code.co_cellvars)
    if is_local or name in frame.f_globals:
        watch.is_tied = True
        watch.containers.add(id(code if is_local else frame.f_globals))
        noting(finding, "value", value)


def function(finding: int) -> Callable[[Value], Value]:
    return lambda defined: noting(finding, "function", defined)


FOR_REWRITTEN_CODE = (
    imported,
    enter,
    turn,
    step,
    called,
    reach,
    noting,
    blocks,
    graph,
    handling,
    variable,
    function,
)
