"""What torch, pytest and the probe call.

torch.compile traces these functions too. Each then does nothing, so that it causes no graph break.
"""

from __future__ import annotations

import sys
from typing import Any

from . import guard
from .plan import Plan
from .session import Session

# It stands in while nothing is measured, since the program may keep a wrapper for longer.
IDLE = Session(Plan())
session = IDLE


def after_optimizer(optimizer: Any, *_: Any) -> None:
    if not guard.is_compiling() and session.training is not None:
        guard.count(session.after_optimizer, optimizer)


def before_backward(tensors: Any) -> None:
    if not guard.is_compiling() and session.training is not None:
        guard.count(session.before_backward, tensors)


def after_backward(is_whole: bool) -> None:
    if guard.is_compiling() or session.training is None:
        return
    # Reentrant checkpointing calls backward from inside a backward pass.
    frame: Any = sys._getframe(1)
    wrapper = frame.f_code
    while is_whole and session.training.running_passes > 1 and (frame := frame.f_back) is not None:
        is_whole = frame.f_code is not wrapper
    guard.count(session.training.after_backward, is_whole)
    if is_whole and session.peaks is not None:
        guard.count(session.peaks.wait_for_search)


def before_gradient() -> None:
    if not guard.is_compiling() and session.training is not None:
        guard.count(session.training.before_pass, False)


def after_gradient() -> None:
    if not guard.is_compiling() and session.training is not None:
        guard.count(session.training.after_gradient)


def before_capture(graph: Any) -> None:
    if not guard.is_compiling() and session.replays is not None:
        guard.count(session.replays.before_capture, graph)
        guard.count(session.note_capture, True)


def after_capture(graph: Any) -> None:
    if not guard.is_compiling() and session.replays is not None:
        guard.count(session.note_capture, False)
        guard.count(session.replays.after_capture, graph)


def after_replay(graph: Any) -> None:
    if not guard.is_compiling() and session.replays is not None:
        guard.count(session.replays.after_replay, graph)


def on_wakeup() -> None:
    if session.loops is not None:
        guard.count(session.loops.on_wakeup)
    if session.peaks is not None:
        guard.count(session.peaks.on_wakeup)


def on_failure() -> None:
    if session.failures is not None:
        guard.perform(session.failures.record)


def before_batch() -> None:
    if session.steps is not None:
        guard.count(session.before_batch)


def before_test(name: str) -> None:
    if session.steps is not None:
        session.steps.before_test(name)


def after_test() -> None:
    if session.steps is not None:
        session.steps.after_test()


# These can be entered while torch.compile is looking for frames to compile.
ENTRIES = (
    guard.count,
    guard.perform,
    after_optimizer,
    before_backward,
    after_backward,
    before_gradient,
    after_gradient,
    before_capture,
    after_capture,
    after_replay,
    on_wakeup,
    on_failure,
    before_batch,
)
