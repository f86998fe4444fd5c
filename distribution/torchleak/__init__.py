"""Finds memory leaks in the running PyTorch program. `python -m torchleak` starts the command.

    torchleak.assert_no_growth(step)       # repeating `step` must not make memory grow
    torchleak.assert_freed(make_trainer)   # dropping what it returns must free it
    with torchleak.watch() as report:      # measures a block
        train()

pytest loads this package in every run, so importing it loads neither torch nor torchleak's own libraries.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._assertions import assert_freed, assert_no_growth
    from ._errors import Error, LeakError
    from ._measurement import step, watch
    from ._report import Allocation, Holder, Report

__all__ = [
    "Allocation",
    "Error",
    "Holder",
    "LeakError",
    "Report",
    "assert_freed",
    "assert_no_growth",
    "step",
    "watch",
]


def __getattr__(name: str) -> Any:
    for part in ("_errors", "_report", "_measurement", "_assertions") if name in __all__ else ():
        if found := vars(importlib.import_module(f".{part}", __name__)).get(name):
            globals()[name] = found
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext torchleak` calls this."""
    importlib.import_module("._notebook.magics", __name__).register(shell)
