"""What one flagged statement stored, and where. It remembers objects weakly or by id, never keeping one."""

from __future__ import annotations

import functools
import inspect
import itertools
import types
import weakref
from collections.abc import Iterator
from typing import Any

from ..plan import Claim
from ..weak_table import WeakTable

MAX_IDS = 4096
MAX_ENTRIES = 64
CALLABLES = (types.FunctionType, types.MethodType, types.BuiltinMethodType, functools.partial)


class Identities:
    """The latest ids of objects that cannot be weakly referenced. An id may since have been reused."""

    def __init__(self) -> None:
        self.ids: dict[int, None] = {}

    def add(self, identity: int) -> None:
        self.ids.pop(identity, None)
        self.ids[identity] = None
        if len(self.ids) > MAX_IDS:
            del self.ids[next(iter(self.ids))]


def parts_of(value: Any, depth: int = 4) -> Iterator[Any]:
    """A list, tuple or dict is known by its first entries."""
    if not issubclass(type(value), (list, tuple, dict)):
        yield value
    elif depth > 0:
        entries = dict.values(value) if isinstance(value, dict) else value
        for entry in list(itertools.islice(entries, MAX_ENTRIES)):
            yield from parts_of(entry, depth - 1)


class Watch:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.hits = 0
        # Whether the statement has a holder that can be measured.
        self.is_tied = False
        # It stored something that cannot be recognized later, so seeing nothing proves nothing.
        self.is_blind = False
        self.values: WeakTable[int] = WeakTable()
        self.exceptions = Identities()
        self.containers = Identities()
        self.owners: WeakTable[tuple[int, str]] = WeakTable()
        self.callables: WeakTable[int] = WeakTable()
        self.leaves: WeakTable[int] = WeakTable()
        # The probe's blocks by serial number: each one's address, and the parameter that it belonged to.
        self.blocks: dict[int, tuple[int, weakref.ref[Any] | None]] = {}
        # Bytes kept at an instant inside the step, for what is gone by its end.
        self.inside_step = 0
        # The probe's serial number when the statement was last reached.
        self.serial = 0
        # The sequence numbers of the graph nodes that the holder referred to at the last sample.
        self.heads: set[int] = set()

    def note_value(self, value: Any) -> None:
        for part in itertools.islice(parts_of(value), MAX_IDS):
            if issubclass(type(part), BaseException):
                self.exceptions.add(id(part))
            else:
                self.values.add(id(part), part)
        is_long = issubclass(type(value), (list, tuple, dict)) and len(value) > MAX_ENTRIES
        self.is_blind |= is_long and not self.is_noted(value)

    def note_entries(self, entries: Any) -> None:
        """The entries of an iterator or a tensor do not exist yet."""
        self.is_blind |= not issubclass(type(entries), (list, tuple, dict))
        if not self.is_blind:
            for entry in list(dict.values(entries) if isinstance(entries, dict) else entries):
                self.note_value(entry)

    def note_item(self, container: Any, key: Any) -> None:
        if issubclass(type(container), dict):
            self.note_container(container)
            self.note_value(dict.get(container, key))

    def note_variable(self, frame: types.FrameType, name: str, value: Any) -> None:
        code = frame.f_code
        is_local = code.co_flags & inspect.CO_OPTIMIZED and name in (*code.co_varnames, *code.co_cellvars)
        if is_local or name in frame.f_globals:
            self.is_tied = True
            self.containers.add(id(code if is_local else frame.f_globals))
            self.note_value(value)

    def is_noted(self, value: Any) -> bool:
        return any(
            id(part) in self.values
            or (issubclass(type(part), BaseException) and id(part) in self.exceptions.ids)
            for part in parts_of(value)
        )

    def note_container(self, container: Any) -> None:
        self.is_tied |= not self.is_opaque(container)
        self.containers.add(id(container))

    @staticmethod
    def is_opaque(container: Any) -> bool:
        """An object of the user's own class keeps its entries somewhere inside it."""
        return not any(
            base.__module__ in ("builtins", "collections") and base is not object
            for base in type(container).__mro__
        )

    def note_owner(self, owner: Any, attribute: str) -> None:
        self.is_tied |= self.owners.add((id(owner), attribute), owner)

    def note_callable(self, function: Any) -> None:
        if issubclass(type(function), CALLABLES):
            self.note_function(function)

    def note_function(self, function: Any) -> None:
        self.is_tied |= self.callables.add(id(function), function)
