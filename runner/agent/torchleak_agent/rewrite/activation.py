"""Connects the parts that alter code to the interpreter."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable
from typing import Any

from ..imports import AfterImport
from ..session import Session
from . import loaders, reports, syntax
from .plain_code import PlainCode
from .rewriter import Rewriter


def activate(session: Session) -> list[Callable[..., Any]]:
    """Returns the functions that the program's code will now call, which torch.compile must leave alone."""
    for function in reports.ALL:
        setattr(builtins, syntax.builtin_name(function.__name__), function)
    rewriter = Rewriter(session)
    AfterImport("_pytest.assertion.rewrite", functools.partial(loaders.rewrite_tests, rewriter))
    loaders.rewrite_imports(rewriter)
    loaders.rewrite_run_path(rewriter)
    loaders.rewrite_main_script(rewriter)
    return [*reports.ALL, PlainCode.code_of, PlainCode.set_code]
