"""Connects the agent's parts to the interpreter and, once it is imported, to torch."""

from __future__ import annotations

import atexit
import builtins
import functools
import os
import sys
from typing import Any

from . import calls, torch_hooks, wrappers
from .imports import AfterImport
from .plan import Plan
from .rewrite import loaders, syntax
from .rewrite.rewriter import Rewriter
from .session import Session
from .signals import signals
from .steps.steps import Loop


def attach(session: Session, torch: Any) -> None:
    with session.trace.reporting_errors():
        signals.connect(session.plan.probe)
    calls.perform(watch_torch, session, torch)


def watch_torch(session: Session, torch: Any) -> None:
    with session.trace.reporting_errors():
        calls.is_compiling = torch_hooks.is_compiling_test(torch) or calls.is_compiling
        if session.attach(torch):
            torch_hooks.watch_optimizers(torch, calls.after_optimizer)
            torch_hooks.watch_backward(torch, calls.before_backward, calls.after_backward)
            torch_hooks.watch_saved_tensor_hooks(torch, session.forbid_unpacking)


def keep_from_compiler(dynamo: Any) -> None:
    with calls.session.trace.reporting_errors():
        torch = sys.modules["torch"]
        for function in (
            *calls.FOR_REWRITTEN_CODE,
            *calls.FOR_TORCH,
            Session.loop_at,
            Loop.enter,
            Loop.__init__,
        ):
            dynamo.eval_frame.skip_code(function.__code__)
        for code in wrappers.codes:
            dynamo.eval_frame.skip_code(code)
        calls.set_compiler = torch._C._dynamo.eval_frame.set_eval_frame


def start(plan_path: str) -> None:
    session = calls.session = Session(Plan(plan_path))
    for function in calls.FOR_REWRITTEN_CODE:
        setattr(builtins, syntax.builtin_name(function.__name__), function)
    # Registered first, it runs after the program's own handlers.
    atexit.register(session.finish)
    os.register_at_fork(before=session.before_fork, after_in_child=session.after_fork)
    rewriter = Rewriter(session)
    AfterImport("torch", functools.partial(attach, session))
    if session.plan.is_compared:
        AfterImport("numpy.random", functools.partial(calls.perform, session.seeds.after_numpy))
    AfterImport("torch._dynamo", keep_from_compiler)
    AfterImport("_pytest.assertion.rewrite", functools.partial(loaders.rewrite_tests, rewriter))
    loaders.rewrite_imports(rewriter)
    loaders.rewrite_run_path(rewriter)
    loaders.rewrite_main_script(rewriter)
