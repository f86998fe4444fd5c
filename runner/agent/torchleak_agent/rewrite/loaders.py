"""Puts the rewriter in the way of each route by which Python loads code."""

from __future__ import annotations

import importlib.machinery
import os
import runpy
import sys
import types
import warnings
from typing import Any, NoReturn

from .. import ownership
from .rewriter import Rewriter


def without_cache(path: str) -> NoReturn:
    """A loader that cannot learn its source's age neither reads nor writes a .pyc."""
    raise OSError(f"{path} is not cached")


def rewrite_imports(rewriter: Rewriter) -> None:
    """A method that replaced `get_code` would run inside those of subclasses. This runs around them."""

    def attribute(loader: Any, name: str) -> Any:
        found = object.__getattribute__(loader, name)
        named = getattr(loader, "path", None) if name in ("get_code", "get_data", "path_stats") else None
        if not isinstance(named, (str, os.PathLike)) or not rewriter.wants(source := os.fsdecode(named)):
            return found
        if name == "get_code":
            return lambda *given, **options: rewriter.load(source, lambda: found(*given, **options))
        if name == "get_data":
            return lambda path: rewriter.fixes.applied(os.fsdecode(path), found(path))
        return without_cache

    category: Any = importlib.machinery.SourceFileLoader
    category.__getattribute__ = attribute


def rewrite_run_path(rewriter: Rewriter) -> None:
    """multiprocessing loads the main script this way in a process that it spawns."""
    module: Any = runpy
    get_code = module._get_code_from_file

    def get_rewritten_code(*arguments: Any) -> Any:
        path = os.fsdecode(arguments[-1])
        if not rewriter.wants(path):
            return get_code(*arguments)
        rest: list[Any] = []

        def get_only_code() -> Any:
            result = get_code(*arguments)
            # Some versions of Python return the path with the code.
            code, *rest[:] = result if isinstance(result, tuple) else (result,)
            return code

        code = rewriter.load(path, get_only_code)
        return (code, *rest) if rest else code

    module._get_code_from_file = get_rewritten_code


def rewrite_tests(rewriter: Rewriter, pytest: Any) -> None:
    """pytest compiles test modules itself, and has a cache of its own for them."""
    run = pytest.AssertionRewritingHook.exec_module

    def run_rewritten(self: Any, module: Any) -> None:
        __tracebackhide__ = True
        path = module.__spec__.origin
        if not rewriter.wants(path):
            run(self, module)
            return
        file = pytest.Path(path)
        getattr(self, "_rewritten_names", {})[module.__name__] = file
        exec(rewriter.load(path, lambda: pytest._rewrite_test(file, self.config)[1]), vars(module))

    pytest.AssertionRewritingHook.exec_module = run_rewritten


def hide_agent_from_traceback() -> None:
    show = sys.excepthook

    def show_without_agent(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
        sys.excepthook = show
        entry = traceback
        while entry is not None and not entry.tb_frame.f_code.co_filename.startswith(ownership.AGENT_FOLDER):
            entry = entry.tb_next
        shown = traceback if entry is None else entry.tb_next
        show(kind, error.with_traceback(shown), shown)

    sys.excepthook = show_without_agent


def compile_script(path: str) -> types.CodeType:
    # Python has shown the warnings already.
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(file.read(), path, "exec", dont_inherit=True)


def rewrite_main_script(rewriter: Rewriter) -> None:
    """Python compiles the script in C. So as it is entered, the rewritten one is run instead."""

    def on_call(frame: types.FrameType, event: str, _: Any) -> None:
        if (
            event != "call"
            or frame.f_back is not None
            or frame.f_globals.get("__name__") not in ("__main__", "runpy")
        ):
            return
        sys.setprofile(None)
        path = frame.f_code.co_filename
        if frame.f_globals["__name__"] != "__main__" or sys.flags.inspect or not rewriter.wants(path):
            return
        try:
            code = rewriter.load(path, lambda: compile_script(path))
        except (OSError, SyntaxError, ValueError):
            return
        try:
            sys.call_tracing(exec, (code, frame.f_globals))
        except BaseException:
            hide_agent_from_traceback()
            raise
        # Python removes these once a script has run to its end, but not after a SystemExit.
        for name in ("__file__", "__cached__"):
            frame.f_globals.pop(name, None)
        raise SystemExit

    if sys.getprofile() is None:
        sys.setprofile(on_call)
