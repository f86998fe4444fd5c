"""Tells the agent when a library has been imported."""

from __future__ import annotations

import importlib.machinery
import sys
import types
from collections.abc import Callable
from typing import Any

from .wrappers import unseen_by_warnings


class AfterImport:
    """A finder that calls back once one module has been run."""

    def __init__(self, name: str, callback: Callable[[Any], None]) -> None:
        self._name = name
        self._callback = callback
        if name in sys.modules:
            callback(sys.modules[name])
        else:
            sys.meta_path.insert(0, self)

    def cancel(self) -> None:
        if self in sys.meta_path:
            # A new list, because another thread may be going through the old one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return spec
        loader: Any = spec.loader
        run = loader.exec_module

        @unseen_by_warnings
        def run_and_call_back(module: types.ModuleType) -> None:
            run(module)
            if self in sys.meta_path:
                self.cancel()
                self._callback(module)

        loader.exec_module = run_and_call_back
        return spec
