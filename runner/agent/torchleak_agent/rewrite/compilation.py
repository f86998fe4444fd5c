"""Sees what a loader hands to `compile` for one file, after every import hook has had its turn."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import os
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

from ..wrappers import unseen_by_warnings
from .fixes import Fixes

# What `compile` is outside a load. The program may have replaced it too.
real_compile: Any = builtins.compile


class Compilation:
    def __init__(self, path: str, fixes: Fixes, answer: types.CodeType | None = None) -> None:
        """With an `answer`, the loader gets that in place of the code that it asks for."""
        self.path = path
        self.thread = threading.get_ident()
        self.fixes = fixes
        self.answer = answer
        # None unless the loader compiled the file.
        self.code: types.CodeType | None = None
        self.source: Any = None
        self.flags = 0
        self.options: dict[str, int] = {}

    def tree(self) -> Any:
        return (
            self.source if isinstance(self.source, ast.AST) else self.compile(self.source, ast.PyCF_ONLY_AST)
        )

    def compile(self, source: Any, flags: int = 0) -> Any:
        """With the loader's own options."""
        assert self.code is not None
        return real_compile(source, self.code.co_filename, "exec", self.flags | flags, True, **self.options)


# Loads nest, and several threads can be in one.
under_way: list[Compilation] = []


@unseen_by_warnings
def compile_and_note(
    source: Any,
    filename: Any,
    mode: str,
    flags: int = 0,
    dont_inherit: bool = False,
    optimize: int = -1,
    **options: int,
) -> Any:
    if not dont_inherit:
        flags |= sys._getframe(1).f_code.co_flags & __future__.annotations.compiler_flag
    own = next((each for each in under_way[::-1] if each.thread == threading.get_ident()), None)
    if own is not None:
        source = own.fixes.applied(own.path, source)
    result = real_compile(source, filename, mode, flags, True, optimize, **options)
    if own is None or mode != "exec" or not isinstance(result, types.CodeType):
        return result
    if os.path.realpath(result.co_filename) != os.path.realpath(own.path):
        return result
    own.code, own.source, own.flags, own.options = result, source, flags, {"optimize": optimize}
    return own.answer or result


@contextlib.contextmanager
def observing(compilation: Compilation) -> Iterator[Compilation]:
    global real_compile
    under_way.append(compilation)
    if builtins.compile is not compile_and_note:
        real_compile, builtins.compile = builtins.compile, compile_and_note
    try:
        yield compilation
    finally:
        under_way.remove(compilation)
        if not under_way:
            builtins.compile = real_compile
