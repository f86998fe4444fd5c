"""Spares a level job most of its censuses, each of which lists every object of the process."""

from __future__ import annotations

LEAST_EQUAL = 3
# For each figure: how far it drifts anyway, and less than any growth of nodes or hooks adds in a step.
TOLERANCES = {"other": (32 << 10, 64), "objects": (128, 0.25)}


class LastCensus:
    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self._figures: dict[str, int] = {}
        self._times_equal = 0

    def note(self, counts: dict[str, int], figures: dict[str, int]) -> None:
        self._times_equal = self._times_equal + 1 if counts == self.counts else 1
        self.counts, self._figures = counts, figures

    def still_holds(self, figures: dict[str, int]) -> bool:
        """A node takes room on the heap, if that is measured, and a hook takes Python objects."""
        if self._times_equal < LEAST_EQUAL or not figures["other"]:
            return False
        steps = figures["step"] - self._figures["step"]
        return all(
            abs(figures[name] - self._figures[name]) < drift + per_step * steps
            for name, (drift, per_step) in TOLERANCES.items()
        )
