"""The roots of the heap that have names: the variables of running functions and of modules."""

from __future__ import annotations

import inspect
import sys
import types
from typing import Any

from . import ownership


class Scope:
    def __init__(self, name: str, path: str, identity: object, variables: dict[str, Any]) -> None:
        self.name = name
        self.path = path
        # The id of the function's code or of the module's dict, by which a watch knows its variable.
        self.key = id(identity)
        self.variables = variables


def variables_of(frame: types.FrameType) -> dict[str, Any]:
    snapshot = frame.f_locals
    variables = dict(snapshot)
    # Before Python 3.13 the frame keeps the snapshot, and with it tensors that the program goes on to drop.
    # A fourth reference would be the program's own, from `locals()`.
    if type(snapshot) is dict and sys.getrefcount(snapshot) == 3:
        code = frame.f_code
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            snapshot.pop(name, None)
    return variables


class Roots:
    def __init__(self) -> None:
        self.own: list[Scope] = []
        self.others: list[Scope] = []
        # What the scopes stand for. A walk that entered these would lose the names.
        self.covered: set[int] = set()
        self._folders = ownership.folders()
        for innermost in sys._current_frames().values():
            self._add_stack(innermost)
        for module in list(sys.modules.values()):
            if issubclass(type(module), types.ModuleType):
                self._add_module(module)

    def _add(self, scope: Scope) -> None:
        if not scope.path.startswith(ownership.AGENT_FOLDER):
            (self.own if scope.path and ownership.is_own(scope.path, self._folders) else self.others).append(
                scope
            )

    def _add_stack(self, innermost: types.FrameType | None) -> None:
        frames = []
        while innermost is not None:
            frames.append(innermost)
            innermost = innermost.f_back
        # Outer frames have the names that say most: `trainer`, not `self`.
        for frame in reversed(frames):
            code = frame.f_code
            self.covered.add(id(frame))
            if code.co_filename.startswith(ownership.AGENT_FOLDER):
                continue
            if code.co_flags & inspect.CO_OPTIMIZED:
                self._add(Scope(code.co_name, code.co_filename, code, variables_of(frame)))
            elif id(frame.f_globals) not in self.covered:
                self.covered.add(id(frame.f_globals))
                self._add(Scope("", code.co_filename, frame.f_globals, frame.f_globals))

    def _add_module(self, module: types.ModuleType) -> None:
        variables = object.__getattribute__(module, "__dict__")
        if id(variables) not in self.covered:
            path = variables.get("__file__")
            self._add(Scope("", path if isinstance(path, str) else "", variables, variables))
        self.covered.update((id(module), id(variables)))
