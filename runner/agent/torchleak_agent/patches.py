"""Remembers what the agent changes in libraries, so that a measurement of one block can take it back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

MISSING = object()


class Patches:
    def __init__(self) -> None:
        self._undoers: list[Callable[[], object]] = []

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undoers.append(action)

    def replace(self, owner: Any, name: str, new: object) -> None:
        old = vars(owner).get(name, MISSING)

        def put_back() -> None:
            # What the program has put there since stays.
            if vars(owner).get(name) is not new:
                return
            if old is MISSING:
                delattr(owner, name)
            else:
                setattr(owner, name, old)

        self.on_undo(put_back)
        setattr(owner, name, new)

    def undo(self) -> None:
        while self._undoers:
            self._undoers.pop()()
