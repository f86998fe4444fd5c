"""The roots of the heap that have names: the variables of running functions and of modules."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from typing import Any

from .. import ownership
from . import notebook


class Scope:
    def __init__(
        self, name: str, path: str, identity: object, variables: dict[str, Any], root: str = "variable"
    ) -> None:
        self.root = root
        self.name = name
        self.path = path
        # The id of the function's code or of the module's dict, by which a watch knows its variable.
        self.key = id(identity)
        self.variables = variables
        # None for a module that is not running.
        self.code = identity if type(identity) is types.CodeType else None


def variables_of(frame: types.FrameType, is_running: bool = True) -> dict[str, Any]:
    snapshot = frame.f_locals
    variables = dict(snapshot)
    # Before Python 3.13 the frame keeps the snapshot, and with it tensors that the program goes on to drop.
    # It is the dict of `locals()` and of a bare `eval`, which the program may still be using.
    code = frame.f_code
    may_be_in_use = is_running or not {"locals", "vars"}.isdisjoint(code.co_names)
    if type(snapshot) is dict and not (may_be_in_use and sys.getrefcount(snapshot) > 3):
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            snapshot.pop(name, None)
    return variables


def snapshot_ids() -> set[int]:
    """A listing that held one of these would pass for a use by the program."""
    identities = set()
    for frame in running_frames():
        if frame.f_code.co_flags & inspect.CO_OPTIMIZED and type(frame.f_locals) is dict:
            identities.add(id(frame.f_locals))
            variables_of(frame)
    return identities


def running_frames() -> list[types.FrameType]:
    """Outer frames come first, as their names say most: `trainer`, not `self`.

    The agent's own are left out. One that held itself in a variable would keep the sample's tensors alive.
    """
    frames: list[types.FrameType] = []
    frame: types.FrameType | None
    for frame in sys._current_frames().values():
        start = len(frames)
        while frame is not None:
            if not frame.f_code.co_filename.startswith(ownership.AGENT_FOLDER):
                frames.insert(start, frame)
            frame = frame.f_back
    return frames


def traceback_in_hand() -> list[types.TracebackType]:
    """The links of the exception that is being handled, or of the one that ended the program."""
    error = sys.exc_info()[1] or vars(sys).get("last_value")
    links = []
    link = error.__traceback__ if isinstance(error, BaseException) else None
    while link is not None:
        links.append(link)
        link = link.tb_next
    return links


def path_of_script(variables: dict[str, Any]) -> object:
    """Python takes `__file__` from a script that has ended."""
    is_script = variables.get("__name__") == "__main__"
    return getattr(variables.get("__loader__"), "path", "<string>") if is_script else None


# Variables that belong to no running function, such as the fixtures of a test between its calls.
lent: list[Scope] = []


class Roots:
    def __init__(self) -> None:
        self.own: list[Scope] = list(lent)
        # What IPython keeps among the user's variables.
        self.outputs: list[Scope] = []
        # The running functions of libraries.
        self.calls: list[Scope] = []
        self._library_globals: list[tuple[str, dict[str, Any]]] = []
        # What the scopes stand for. A walk that entered these would lose the names.
        self.covered: set[int] = set()
        self._folders = ownership.folders()
        for frame in running_frames():
            code = frame.f_code
            self.covered.add(id(frame))
            if code.co_flags & inspect.CO_OPTIMIZED:
                scope = Scope(code.co_name, code.co_filename, code, variables_of(frame))
                (self.own if self._is_own(scope.path) else self.calls).append(scope)
            else:
                self._add_globals(frame.f_globals, code.co_filename, code)
        for module in list(sys.modules.values()):
            if issubclass(type(module), types.ModuleType):
                self.covered.add(id(module))
                variables = object.__getattribute__(module, "__dict__")
                self._add_globals(variables, variables.get("__file__") or path_of_script(variables))

    def of_tracebacks(self, links: list[types.TracebackType]) -> list[Scope]:
        """The finished calls that these keep."""
        scopes = []
        for link in links:
            frame, code = link.tb_frame, link.tb_frame.f_code
            if id(frame) not in self.covered and code.co_flags & inspect.CO_OPTIMIZED:
                self.covered.add(id(frame))
                variables = variables_of(frame, False)
                scopes.append(Scope(code.co_name, code.co_filename, code, variables, "exception"))
        return scopes

    def is_own_class(self, category: type) -> bool:
        name = type.__getattribute__(category, "__module__")
        module = sys.modules.get(name) if type(name) is str else None
        if name == "__main__" or not issubclass(type(module), types.ModuleType):
            return True
        path = object.__getattribute__(module, "__dict__").get("__file__")
        return type(path) is str and ownership.is_own(path, self._folders)

    @functools.cached_property
    def libraries(self) -> list[Scope]:
        """Their modules. There are thousands, and most searches need none."""
        return [Scope("", path, variables, variables) for path, variables in self._library_globals]

    def _is_own(self, path: str) -> bool:
        return bool(path) and ownership.is_own(path, self._folders)

    def _add_globals(
        self, variables: dict[str, Any], path: object, code: types.CodeType | None = None
    ) -> None:
        if id(variables) in self.covered:
            return
        self.covered.add(id(variables))
        path = path if isinstance(path, str) else ""
        if notebook.is_namespace(variables):
            own, outputs, machinery = notebook.divide(variables)
            self.own.append(Scope("", path if code else notebook.NAME, variables, own))
            self.outputs.append(Scope("", notebook.NAME, variables, outputs))
            self._library_globals.append(("IPython", machinery))
        elif self._is_own(path):
            self.own.append(Scope("", path, variables, variables))
            self.own[-1].code = code
        else:
            self._library_globals.append((path, variables))
