"""`%%torchleak` and `%torchleak`."""

from __future__ import annotations

import ast
import gc
import re
import sys
from typing import Any

from IPython.core.error import UsageError

from .._agent import notebook, overview
from .._errors import Error
from .._measurement import Measurement
from .._process import exclusively
from . import holders

SILENCED = re.compile(r";[ \t]*(#.*)?\s*\Z")
USAGE = "write `%%torchleak` first in a cell to measure it, `%torchleak holders` or `%torchleak release`"


def run_cell(shell: Any, cell: str) -> object:
    """Gives the value of its last expression."""
    # The empty line stands for the magic's, so that lines have the numbers that the notebook shows.
    source = "\n" * (1 + len(cell) - len(cell.lstrip("\n"))) + shell.transform_cell(cell)
    number = len(shell.user_ns["In"]) - 1
    path = shell.compile.cache(source, number, raw_code=f"%%torchleak\n{cell}")
    tree = shell.transform_ast(shell.compile.ast_parse(source, path))
    is_shown = bool(tree.body) and isinstance(tree.body[-1], ast.Expr) and not SILENCED.search(cell)
    last = shell.compile(ast.Expression(tree.body.pop().value), path, "eval") if is_shown else "None"
    exec(shell.compile(tree, path, "exec"), shell.user_global_ns, shell.user_ns)
    return eval(last, shell.user_global_ns, shell.user_ns)


def measure_cell(shell: Any, cell: str) -> object:
    measurement = Measurement("%%torchleak", tells_what_is_kept=True)
    try:
        with measurement.running():
            return run_cell(shell, cell)
    except SyntaxError:
        measurement.report._result = None
        raise
    finally:
        if measurement.report._result is not None:
            print(measurement.report)


def show_holders() -> None:
    with exclusively("%torchleak holders") as attached:
        seen = overview.overview(attached)
    print(holders.text_of(seen))


def release(shell: Any) -> None:
    if shell.displayhook.do_full_cache:
        shell.displayhook.flush()
    # `%reset out` stops there, and leaves the last three results in a hidden table.
    shell.push(dict.fromkeys(notebook.LAST_RESULTS, ""), interactive=False)
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    shell.InteractiveTB.tb = shell.last_execution_result = None
    gc.collect()


def register(shell: Any) -> None:
    def torchleak(line: str, cell: str | None = None) -> object:
        """Finds what holds memory.

        %%torchleak          first in a cell: says whether it makes memory grow, and what it leaves behind
        %torchleak holders   lists what holds tensors now, with `Out`, `_` and the last traceback
        %torchleak release   drops those three, and lists what is left
        """
        try:
            if cell is not None and not line.strip():
                return measure_cell(shell, cell)
            if cell is None and line.strip() in ("holders", "release"):
                if line.strip() == "release":
                    release(shell)
                show_holders()
                return None
        except Error as error:
            raise UsageError(f"torchleak: {error}") from None
        raise UsageError(USAGE)

    shell.register_magic_function(torchleak, "line_cell")
