"""Assertions about memory, for any test framework."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

from . import _tables
from ._agent import release
from ._errors import Error, LeakError
from ._measurement import Measurement
from ._process import exclusively
from ._report import Report

LEAST_STEPS = 4
DEFAULT_STEPS = 20


def require_steps(steps: object) -> None:
    if type(steps) is not int or steps < LEAST_STEPS:
        raise ValueError(f"`steps` must be a whole number, at least {LEAST_STEPS}, not {steps!r}")


def require_function(name: str, function: object) -> None:
    if not callable(function):
        raise TypeError(
            f"`{name}` must be a function that takes no arguments, not a {type(function).__name__}"
        )


def place_of(function: Any) -> tuple[str, int]:
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(inspect.unwrap(function), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if type(code) is types.CodeType else ("<each call>", 0)


def call_to_end(name: str, function: Callable[[], object]) -> object:
    """A coroutine or a generator would have done nothing yet, and pass."""
    __tracebackhide__ = True
    result = function()
    if isinstance(result, (types.CoroutineType, types.GeneratorType, types.AsyncGeneratorType)):
        getattr(result, "close", int)()
        raise TypeError(
            f"`{name}` returned a {type(result).__name__}; pass a function that runs it to its end"
        )
    return result


def assert_no_growth(
    step: Callable[[], object], steps: int = DEFAULT_STEPS, *, allow_cycles: bool = False
) -> Report:
    """Calls `step` that many times, and raises a `LeakError` if memory grows with the calls.

    The error is an `AssertionError` that gives the rate, the allocating lines and the holders. What is set up
    once, such as an optimizer's state, is no growth. With `allow_cycles`, neither is what the garbage
    collector frees. An error of `step` is passed on. `torchleak.Error` means that no judgement was possible.
    """
    __tracebackhide__ = True
    require_function("step", step)
    require_steps(steps)
    place = place_of(step)
    measurement, done = Measurement("torchleak.assert_no_growth()", place), -1
    report = measurement.report
    try:
        with measurement.running() as recorded:
            recorded.expect_steps(steps, allow_cycles)
            for done in range(steps):  # noqa: B007
                call_to_end("step", step)
                recorded.step(*place)
    except Exception as error:
        if done >= 0 and hasattr(error, "add_note") and not isinstance(error, Error):
            seen = f"\nUntil then: {report}" if report._result and report.status == "growth" else ""
            error.add_note(f"torchleak: raised in call {done + 1} of {steps} of `step`{seen}")
        raise
    if report.status == "growth":
        raise LeakError(str(report), report)
    if report.status == "inconclusive":
        raise Error(f"whether memory grows could not be judged: {report.reason}")
    return report


def remains_text(remains: release.Remains) -> str:
    subject = f"the {remains.title}"
    tensors = f"{_tables.bytes_text(remains.size)} of its tensors"
    if remains.is_alive:
        left = f"{subject}, with {tensors}," if remains.size else subject
        headline = f"{left} was not freed when it was dropped"
    else:
        headline = f"{subject} was freed when it was dropped, but {tensors} were not"
    if remains.chain is not None:
        chain = _tables.printable(remains.chain.text)
        is_start = remains.was_garbage and chain == remains.title
        origin = "" if remains.was_garbage else _tables.origin_of(remains.chain)
        headline += "" if is_start else f"\n\n  It is kept by\n    {chain}  {origin}".rstrip()
    rows = _tables.rows_of(remains.size, remains.held)
    remedy = (
        "Only the garbage collector frees it, and that may be long after. Break the cycle, with a "
        "`weakref` or by clearing one of its references, or pass `allow_cycles=True`."
        if remains.was_garbage
        else "Remove that reference when the work is done, or make it a `weakref`."
    )
    return f"{headline}{_tables.table('Its tensors are held by', rows)}\n\n  Remedy: {remedy}"


def assert_freed(make: Callable[[], object], *, allow_cycles: bool = False) -> None:
    """Drops the object that `make` returns, and raises a `LeakError` if it or its tensors stay.

    The error is an `AssertionError` that names the chain of references that keeps them. Its tensors are those
    that it leads to and that `make` made. With `allow_cycles`, it is enough if the garbage collector frees
    them. If the first call imports modules and leaves a cycle, as an import can, `make` is called again.
    """
    __tracebackhide__ = True
    require_function("make", make)
    with exclusively("torchleak.assert_freed()") as attached:
        remains = release.drop_and_look(attached, functools.partial(call_to_end, "make", make), allow_cycles)
    if remains is not None:
        raise LeakError(remains_text(remains))
