"""Puts the rewriter in the way of each route by which Python loads code."""

from __future__ import annotations

import importlib.machinery
import os
import runpy
import sys
import types
from typing import Any

from .. import ownership
from .rewriter import Rewriter


def rewrite_imports(rewriter: Rewriter) -> None:
    loader: Any = importlib.machinery.SourceFileLoader
    get_code = loader.get_code

    def get_rewritten_code(self: Any, name: str) -> Any:
        path = os.fspath(self.path)
        return (rewriter.wants(path) and rewriter.compile(path)) or get_code(self, name)

    loader.get_code = get_rewritten_code


def rewrite_run_path(rewriter: Rewriter) -> None:
    """multiprocessing loads the main script this way in a process that it spawns."""
    module: Any = runpy
    get_code = module._get_code_from_file

    def get_rewritten_code(*arguments: Any) -> Any:
        result, path = get_code(*arguments), os.fsdecode(arguments[-1])
        code = rewriter.compile(path) if rewriter.wants(path) else None
        if code is None:
            return result
        return (code, *result[1:]) if isinstance(result, tuple) else code

    module._get_code_from_file = get_rewritten_code


def rewrite_tests(rewriter: Rewriter, pytest: Any) -> None:
    """pytest compiles test modules itself, and would cache the agent's calls with them."""
    run = pytest.AssertionRewritingHook.exec_module

    def run_rewritten(self: Any, module: Any) -> None:
        __tracebackhide__ = True
        path = module.__spec__.origin
        if not rewriter.wants(path):
            run(self, module)
            return
        tree = rewriter.parse(path)
        rewriter.instrument(tree, path)
        with open(path, "rb") as file:
            pytest.rewrite_asserts(tree, file.read(), path, self.config)
        getattr(self, "_rewritten_names", {})[module.__name__] = path
        exec(compile(tree, path, "exec", dont_inherit=True), vars(module))

    pytest.AssertionRewritingHook.exec_module = run_rewritten


def command_text() -> str:
    """The argument of `python -c`, which stands just before the program's own."""
    with open("/proc/self/cmdline", "rb") as file:
        return os.fsdecode(file.read().split(b"\0")[:-1][-len(sys.argv)]).removeprefix("-c")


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
        code = rewriter.compile(path, command_text() if path == "<string>" else None)
        if code is None:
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
