"""Runs the agent's work apart from the program: from its signals and torch.compile, and from its errors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .signals import Interrupted, signals

# startup.py sets these three.
report_failure: Callable[[Exception], None] = bool  # type: ignore[assignment]
is_compiling: Callable[[], bool] = bool
set_compiler: Callable[[Any], Any] = bool


def count(action: Callable[..., Any], *arguments: Any) -> None:
    """For what happens in every step and cannot fail. After a graph break, torch.compile would compile it."""
    compiler = set_compiler(None)
    try:
        action(*arguments)
    finally:
        set_compiler(compiler)


def perform(action: Callable[..., Any], *arguments: Any) -> None:
    """Signals wait meanwhile, and a failure goes into the trace."""
    # The action may replace it.
    switch = set_compiler
    compiler = switch(None)
    try:
        signals.defer()
        attempt(action, arguments)
    finally:
        switch(compiler)
        signals.deliver()


def attempt(action: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    try:
        action(*arguments)
    except Interrupted:
        pass
    except Exception as error:
        report_failure(error)
