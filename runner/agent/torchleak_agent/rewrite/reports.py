"""What altered statements call.

torch.compile traces these functions too. Each then does nothing, so that it causes no graph break.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from .. import calls, guard

Value = TypeVar("Value")


def step() -> None:
    if not guard.is_compiling() and calls.session.steps is not None:
        guard.count(calls.session.steps.after_named_line)


def while_tracing(function: Value) -> Value:
    """As torch.compiler.assume_constant_result: the function is really called, once, during compilation."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


@while_tracing
def note_compiled(finding: int) -> None:
    guard.perform(
        calls.session.watches.give_up, finding, "it runs inside torch.compile; turn that off to verify it"
    )


@while_tracing
def called(finding: int, call: int) -> None:
    guard.perform(calls.session.watches.note_call, finding, call)


def reach(finding: int) -> None:
    if guard.is_compiling():
        note_compiled(finding)
    else:
        guard.perform(calls.session.watches.reach, calls.session.watches.by_number[finding])


def noting(finding: int, what: str, value: Value, *details: Any) -> Value:
    """Passes `value` through, after showing it to the watch's method `note_WHAT`."""
    if not guard.is_compiling():
        guard.perform(getattr(calls.session.watches.by_number[finding], f"note_{what}"), value, *details)
    return value


def measuring(finding: int, what: str, value: Value) -> Value:
    """The same for the methods of Watches, which have the probe at hand."""
    if not guard.is_compiling():
        guard.perform(
            getattr(calls.session.watches, f"note_{what}"), calls.session.watches.by_number[finding], value
        )
    return value


def handling(finding: int) -> None:
    if not guard.is_compiling():
        guard.perform(calls.session.watches.note_handled_exception, calls.session.watches.by_number[finding])


def variable(finding: int, name: str, value: Any) -> None:
    if not guard.is_compiling():
        guard.perform(calls.session.watches.by_number[finding].note_variable, sys._getframe(1), name, value)


def function(finding: int) -> Callable[[Value], Value]:
    return lambda defined: noting(finding, "function", defined)


ALL = (step, called, reach, noting, measuring, handling, variable, function)
