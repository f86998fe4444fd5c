"""One way of counting steps, with its schedule of records and samples."""

from __future__ import annotations

import sys
import time

from .sampler import History

EARLY_SAMPLES = frozenset((2, 3, 4, 6, 8, 12, 16))
DENSE_STEPS = 256
# Later samples wait until the program has run this many times as long as the last one took.
SAMPLE_SPACING = 30


class Clock:
    def __init__(self, number: int) -> None:
        self.number = number
        self.step = 0
        # Since the last record: the most tensor bytes at any time, and the fewest at the end of a step.
        self.peak = 0
        self.low = sys.maxsize
        self.history = History()
        self.recorded_step = 0
        self._recorded_at = 0.0
        self._sampled_step = 0
        self._affordable_at = 0.0

    def claim_record(self) -> bool:
        """Records thin out, so a trace grows with the logarithm of the steps and slowly with time."""
        now = time.monotonic()
        if self.step > DENSE_STEPS and self.step < 1.01 * self.recorded_step and now < self._recorded_at + 10:
            return False
        self.recorded_step, self._recorded_at = self.step, now
        return True

    def is_sample_due(self) -> bool:
        if self.step <= max(EARLY_SAMPLES):
            return self.step in EARLY_SAMPLES
        if self.step >= 2 * self._sampled_step:
            return True
        return self.step >= 1.2 * self._sampled_step and time.monotonic() >= self._affordable_at

    def note_sample(self, seconds: float) -> None:
        self._sampled_step = self.step
        self._affordable_at = time.monotonic() + SAMPLE_SPACING * seconds
