"""Connects the agent's parts to the interpreter and, once it is imported, to torch."""

from __future__ import annotations

import atexit
import builtins
import functools
import os
from typing import Any

from . import calls, loaders, syntax, torch_hooks
from .plan import Plan
from .rewriter import Rewriter
from .session import Session


def attach(session: Session, torch: Any) -> None:
    with session.trace.reporting_errors():
        calls.is_compiling = torch_hooks.is_compiling_test(torch) or calls.is_compiling
        if session.attach(torch):
            torch_hooks.watch_optimizers(torch, calls.after_optimizer)
            torch_hooks.watch_backward(torch, calls.before_backward, calls.after_backward)
            torch_hooks.watch_saved_tensor_hooks(torch, session.forbid_unpacking)


def start(plan_path: str) -> None:
    session = calls.session = Session(Plan(plan_path))
    for function in calls.FOR_REWRITTEN_CODE:
        setattr(builtins, syntax.builtin_name(function.__name__), function)
    # Registered first, it runs after the program's own handlers.
    atexit.register(session.finish)
    os.register_at_fork(after_in_child=session.after_fork)
    rewriter = Rewriter(session)
    loaders.AfterImport("torch", functools.partial(attach, session))
    # The first optimizer imports it.
    loaders.AfterImport("torch._dynamo")
    loaders.AfterImport("_pytest.assertion.rewrite", functools.partial(loaders.rewrite_tests, rewriter))
    loaders.rewrite_imports(rewriter)
    loaders.rewrite_run_path(rewriter)
    loaders.rewrite_main_script(rewriter)
