"""Knows which threads train. torch frees their gradients and saved tensors without the GIL, and a sample
that read one meanwhile would crash the program."""

from __future__ import annotations

import collections
import sys
from threading import get_ident

from . import unmocked

PATIENCE_SECONDS = 2


class TrainingThreads:
    def __init__(self) -> None:
        # For each, how many backward passes it is in. Every step changes this, so there is no method for it.
        self.passes: collections.defaultdict[int, int] = collections.defaultdict(int)

    def _others(self) -> set[int]:
        return self.passes.copy().keys() - {get_ident()}

    def has_others(self) -> bool:
        others = self._others()
        return bool(others) and not others.isdisjoint(sys._current_frames())

    def wait_for_passes(self) -> bool:
        """Whether those of the other threads are over."""
        deadline = unmocked.monotonic() + PATIENCE_SECONDS
        while any(self.passes[thread] > 0 for thread in self._others()):
            if unmocked.monotonic() > deadline:
                return False
            unmocked.sleep(0.001)
        return True
