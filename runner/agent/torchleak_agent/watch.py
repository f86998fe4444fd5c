"""What one flagged statement stored, and where. It remembers objects weakly or by id, never keeping one."""

from __future__ import annotations

import contextlib
import functools
import itertools
import types
import weakref
from collections.abc import Iterator
from typing import Any

from .plan import Claim

MAX_IDS = 4096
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


def parts_of(value: Any, depth: int = 3) -> Iterator[Any]:
    """A list, tuple or dict is known by its first entries."""
    if not issubclass(type(value), (list, tuple, dict)):
        yield value
    elif depth > 0:
        entries = dict.values(value) if isinstance(value, dict) else value
        for entry in list(itertools.islice(entries, 8)):
            yield from parts_of(entry, depth - 1)


def remember(table: weakref.WeakValueDictionary[Any, Any], key: Any, thing: Any) -> bool:
    with contextlib.suppress(TypeError):
        table[key] = thing
        return True
    return False


class Watch:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.hits = 0
        # Whether the statement has a holder that can be measured.
        self.is_tied = False
        self.values: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.exceptions = Identities()
        self.containers = Identities()
        self.owners: weakref.WeakValueDictionary[tuple[int, str], Any] = weakref.WeakValueDictionary()
        self.callables: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.leaves: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        # The probe's blocks by serial number: each one's address, and the parameter that it belonged to.
        self.blocks: dict[int, tuple[int, weakref.ref[Any] | None]] = {}
        # Bytes kept at an instant inside the step, for what is gone by its end.
        self.inside_step = 0
        # The probe's serial number when the statement was last reached.
        self.serial = 0
        # The sequence numbers of the graph nodes that the holder referred to at the last sample.
        self.heads: set[int] = set()

    def note_value(self, value: Any) -> None:
        for part in parts_of(value):
            if issubclass(type(part), BaseException):
                self.exceptions.add(id(part))
            else:
                remember(self.values, id(part), part)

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
        self.is_tied |= remember(self.owners, (id(owner), attribute), owner)

    def note_callable(self, function: Any) -> None:
        if issubclass(type(function), CALLABLES):
            self.note_function(function)

    def note_function(self, function: Any) -> None:
        self.is_tied |= remember(self.callables, id(function), function)
