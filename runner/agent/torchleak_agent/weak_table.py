"""A table of weak references that runs no code when an object dies."""

from __future__ import annotations

import weakref
from typing import Any, Generic, TypeVar

Key = TypeVar("Key")

LEAST_ROOM = 64


class WeakTable(Generic[Key]):
    """Those of `weakref` use callbacks, and Python discards a KeyboardInterrupt that is raised in one."""

    def __init__(self) -> None:
        self._references: dict[Key, weakref.ref[Any]] = {}
        self._room = LEAST_ROOM

    def add(self, key: Key, thing: Any) -> bool:
        """False if the thing takes no weak reference."""
        try:
            self._references[key] = weakref.ref(thing)
        except TypeError:
            return False
        if len(self._references) > self._room:
            self._references = {key: weakref.ref(thing) for key, thing in self.items()}
            self._room = LEAST_ROOM + 2 * len(self._references)
        return True

    def __contains__(self, key: Key) -> bool:
        reference = self._references.get(key)
        return reference is not None and reference() is not None

    def items(self) -> list[tuple[Key, Any]]:
        pairs = [(key, reference()) for key, reference in list(self._references.items())]
        return [pair for pair in pairs if pair[1] is not None]

    def values(self) -> list[Any]:
        return [thing for _, thing in self.items()]
