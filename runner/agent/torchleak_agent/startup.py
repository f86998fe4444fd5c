"""Connects the agent's parts to the interpreter and, once it is imported, to torch."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from . import calls, guard, pytest_hooks, torch_hooks, wrappers
from .imports import AfterImport
from .patches import Patches
from .plan import read_plan
from .probe import Probe
from .session import Session
from .signals import signals


def attach(session: Session, torch: Any) -> None:
    with session.trace.reporting_errors():
        signals.connect(session.plan.probe)
    guard.perform(watch_torch, session, torch)


def watch_torch(session: Session, torch: Any) -> None:
    with session.trace.reporting_errors():
        probe = Probe(session.plan.probe)
        probe.start(session.plan.tracks_extensions, session.plan.tracks_torch)
        if session.attach(torch, probe):
            hook_into(torch, session, Patches())
        else:
            probe.stop()


def hook_into(torch: Any, session: Session, patches: Patches) -> None:
    guard.is_compiling = torch_hooks.is_compiling_test(torch) or guard.is_compiling
    assert session.meter is not None
    torch_hooks.watch_optimizers(torch, patches, calls.after_optimizer, session.meter.threads.has_others)
    torch_hooks.watch_backward(torch, patches, calls.before_backward, calls.after_backward)
    torch_hooks.watch_gradients(torch, patches, calls.before_gradient, calls.after_gradient)
    torch_hooks.watch_saved_tensor_hooks(torch, patches, session.forbid_unpacking)
    torch_hooks.watch_graphs(torch, patches, calls.before_capture, calls.after_capture, calls.after_replay)
    torch_hooks.watch_batches(torch, patches, calls.before_batch)
    session.listen_to_probe(calls.on_wakeup, calls.on_failure)


def finish(session: Session) -> None:
    session.finish()
    if session.meter is not None:
        session.meter.probe.stop()


def keep_from_compiler(functions: list[Callable[..., Any]], dynamo: Any) -> None:
    with calls.session.trace.reporting_errors():
        torch = sys.modules["torch"]
        for function in (*functions, *calls.ENTRIES):
            dynamo.eval_frame.skip_code(function.__code__)
        for code in wrappers.codes.values():
            dynamo.eval_frame.skip_code(code)
        guard.set_compiler = torch._C._dynamo.eval_frame.set_eval_frame


def start_rewriting(session: Session) -> list[Callable[..., Any]]:
    from .rewrite import activation

    return activation.activate(session)


def start(plan_path: str) -> None:
    session = calls.session = Session(read_plan(plan_path))
    guard.report_failure = session.trace.report_failure
    # Registered first, it runs after the program's own handlers.
    atexit.register(finish, session)
    os.register_at_fork(before=session.before_fork, after_in_child=session.after_fork)
    AfterImport("torch", functools.partial(attach, session))
    if session.plan.is_compared:
        AfterImport("numpy.random", functools.partial(guard.perform, session.seeds.after_numpy))
    AfterImport(
        "_pytest.runner", functools.partial(pytest_hooks.watch_tests, calls.before_test, calls.after_test)
    )
    entered = start_rewriting(session) if session.plan.named_paths else []
    AfterImport("torch._dynamo", functools.partial(keep_from_compiler, entered))
