"""Knows which threads train. torch frees their gradients and saved tensors without the GIL, and a sample
that read one meanwhile would crash the program."""

from __future__ import annotations

import sys
from threading import get_ident

from . import unmocked

PATIENCE_SECONDS = 2


class TrainingThreads:
    def __init__(self) -> None:
        # For each, how many backward passes it is in.
        self._passes: dict[int, int] = {}

    def add(self, passes: int = 0) -> None:
        thread = get_ident()
        self._passes[thread] = max(0, self._passes.get(thread, 0) + passes)

    def forget(self) -> None:
        self._passes.clear()

    def _others(self) -> set[int]:
        return self._passes.copy().keys() - {get_ident()}

    def has_others(self) -> bool:
        others = self._others()
        return bool(others) and not others.isdisjoint(sys._current_frames())

    def wait_for_passes(self) -> bool:
        """Whether those of the other threads are over."""
        deadline = unmocked.monotonic() + PATIENCE_SECONDS
        while any(map(self._passes.get, self._others())):
            if unmocked.monotonic() > deadline:
                return False
            unmocked.sleep(0.001)
        return True
