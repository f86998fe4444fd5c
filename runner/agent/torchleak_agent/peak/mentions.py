"""Finds the lines on which code loads and stores a variable, so that advice to delete it can be checked."""

from __future__ import annotations

import collections
import dis
import types
from typing import Any

from ..weak_table import WeakTable

VARIABLE_ACCESSES = ("FAST", "NAME", "GLOBAL", "DEREF")


class Mentions:
    def __init__(self, code: types.CodeType) -> None:
        self.loads: dict[str, set[int]] = collections.defaultdict(set)
        self.stores: dict[str, set[int]] = collections.defaultdict(set)
        # The first and the last line of each.
        self.loops: set[tuple[int, int]] = set()
        starts = dict(dis.findlinestarts(code))
        lines: dict[int, int] = {}
        line = code.co_firstlineno
        for instruction in dis.get_instructions(code):
            line = lines[instruction.offset] = starts.get(instruction.offset) or line
            self._note_access(instruction, line)
            if goes_round(instruction):
                inside = [number for offset, number in lines.items() if offset >= instruction.argval]
                self.loops.add((min(inside), max(inside)))
        self.lines = min(lines.values()), max(lines.values())

    def _note_access(self, instruction: dis.Instruction, line: int) -> None:
        """From Python 3.13 on, one instruction can load or store two variables."""
        words = instruction.opname.split("_")
        if not any(word in VARIABLE_ACCESSES for word in words):
            return
        names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        for verb, name in zip([word for word in words if word in ("LOAD", "STORE")], names):
            (self.loads if verb == "LOAD" else self.stores)[name].add(line)

    def of(self, name: str) -> dict[str, Any]:
        loads, stores = sorted(self.loads[name]), sorted(self.stores[name])
        return {"lines": self.lines, "loads": loads, "stores": stores, "loops": sorted(self.loops)}


def goes_round(instruction: dis.Instruction) -> bool:
    """Handlers lie after the rest of the code, and jump back into it. A loop's jump can be interrupted."""
    is_jump = instruction.opcode in dis.hasjrel or instruction.opcode in dis.hasjabs
    return is_jump and instruction.argval < instruction.offset and "NO_INTERRUPT" not in instruction.opname


class MentionCache:
    def __init__(self) -> None:
        self._codes: WeakTable[int] = WeakTable()
        self._known: dict[int, Mentions] = {}
        # A script's code is gone by the time of the last search.
        self._of_modules: dict[str, Mentions] = {}

    def in_code(self, code: types.CodeType | None, path: str) -> Mentions | None:
        """Without code, those of the module at that path."""
        if code is None:
            return self._of_modules.get(path)
        if id(code) not in self._codes:
            self._codes.add(id(code), code)
            self._known[id(code)] = Mentions(code)
        if code.co_name == "<module>":
            self._of_modules[path] = self._known[id(code)]
        return self._known[id(code)]
