"""What torch calls, and the way into the agent from the program's code.

torch.compile traces these functions too. Each then does nothing, so that it causes no graph break.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, cast

from .session import Session
from .signals import Interrupted, signals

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


FOR_TORCH = (perform, after_optimizer, before_backward, after_backward)
