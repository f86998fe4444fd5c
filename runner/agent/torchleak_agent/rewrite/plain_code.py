"""Lets a function run its altered code, while whoever reads its `__code__` gets the plain one.

Picklers, fingerprints and compilers of bytecode all read that attribute. The interpreter does not.
"""

from __future__ import annotations

import atexit
import ctypes
import dis
import gc
import re
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .. import guard

ATTRIBUTE = vars(types.FunctionType)["__code__"]
# These run a copy of what they read, here or elsewhere. Several packages bring their own cloudpickle.
COPYING_MODULES = re.compile(r"(?:^|\.)(numba|triton|torch\.jit|dill|cloudpickle)(?:\.|$)")
COPYING_NAMES = frozenset(("FunctionType", "marshal"))


class Pair(NamedTuple):
    altered: types.CodeType
    plain: types.CodeType
    path: str


def nested_in(code: types.CodeType) -> list[types.CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]


def pairs_in(outer: Pair) -> Iterator[Pair]:
    plain: dict[tuple[str, int], list[types.CodeType]] = {}
    for code in nested_in(outer.plain):
        plain.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    for code in nested_in(outer.altered):
        # The compiler merges equal lambdas on one line, so the last one can stand for several.
        if alike := plain.get((code.co_name, code.co_firstlineno)):
            pair = Pair(code, alike.pop(0) if len(alike) > 1 else alike[0], outer.path)
            yield pair
            yield from pairs_in(pair)


def lines_of(code: types.CodeType) -> set[int]:
    own = {line for _, line in dis.findlinestarts(code) if line is not None}
    return own.union(*map(lines_of, nested_in(code)))


def modules_around(frame: types.FrameType | None) -> list[str]:
    names = []
    while frame is not None:
        names.append(str(frame.f_globals.get("__name__")))
        frame = frame.f_back
    return names


def set_attribute(descriptor: Any) -> None:
    (attributes,) = gc.get_referents(vars(types.FunctionType))
    attributes["__code__"] = descriptor
    ctypes.pythonapi["PyType_Modified"](ctypes.py_object(types.FunctionType))


class PlainCode:
    def __init__(self, on_copy: Callable[[str, set[int], str], None]) -> None:
        """`on_copy` gets the file and lines of a function that may now run unwatched, and its reader."""
        self._on_copy = on_copy
        self._pairs: dict[int, Pair] = {}
        self._copied: set[int] = set()
        self._compiled: set[int] = set()

    def add(self, altered: types.CodeType, plain: types.CodeType, path: str) -> None:
        """Takes the two forms of a module."""
        pairs = list(pairs_in(Pair(altered, plain, path)))
        if all(pair.altered == pair.plain for pair in pairs):
            return
        if not self._pairs:
            set_attribute(property(self.code_of, self.set_code, ATTRIBUTE.__delete__))
            atexit.register(set_attribute, ATTRIBUTE)
        self._pairs.update((id(pair.altered), pair) for pair in pairs)

    def code_of(self, function: types.FunctionType) -> Any:
        code = ATTRIBUTE.__get__(function)
        if (pair := self._pairs.get(id(code))) is None:
            return code
        shown = [pair.plain]
        guard.perform(lambda reader: shown.append(self._shown_to(reader, pair)), sys._getframe().f_back)
        return shown[-1]

    def set_code(self, function: types.FunctionType, code: types.CodeType) -> None:
        """What the program derived from the plain code has no watches."""
        pair = self._pairs.get(id(ATTRIBUTE.__get__(function)))
        ATTRIBUTE.__set__(function, code)
        if pair is not None and id(code) not in self._pairs:
            guard.perform(self._note_copy, pair, str(sys._getframe(1).f_globals.get("__name__")))

    def _shown_to(self, reader: types.FrameType | None, pair: Pair) -> types.CodeType:
        key, modules = id(pair.altered), modules_around(reader)
        copier = next((found[1] for found in map(COPYING_MODULES.search, modules) if found), None)
        # torch.compile copes with the agent's calls, and its guards compare what it read with what runs.
        if copier is None and (key in self._compiled or "torch._dynamo.convert_frame" in modules):
            self._compiled.add(key)
            return pair.altered
        if copier is None and reader is not None and not COPYING_NAMES.isdisjoint(reader.f_code.co_names):
            copier = modules[0]
        if copier is not None:
            self._note_copy(pair, copier)
        return pair.plain

    def _note_copy(self, pair: Pair, reader: str) -> None:
        if id(pair.altered) not in self._copied:
            self._copied.add(id(pair.altered))
            self._on_copy(pair.path, lines_of(pair.plain), reader)
