"""One way of counting steps, with its schedule of records and samples."""

from __future__ import annotations

import sys

from .. import unmocked
from ..sampling.history import History

EARLY_SAMPLES = frozenset((2, 3, 4, 6, 8, 12, 16))
DENSE_STEPS = 256
DENSE_STEPS_OF_TEST = 32
RECORD_SECONDS = 10
LEAST_NEW_HIGH = 1 << 20
# Later samples wait until the program has run this many times as long as the last one took.
SAMPLE_SPACING = 50


class Clock:
    """Records thin out, so a trace grows with the logarithm of the steps and slowly with time."""

    def __init__(self, number: int, depth: int | None) -> None:
        self.number = number
        self.step = 0
        # Since the last record: the most tensor bytes at any time, and the fewest at the end of a step.
        self.peak = 0
        self.low = sys.maxsize
        self.history = History(depth)
        # The probe's levels at the last record, and the test that was running.
        self.levels = b""
        self.test = ""
        self.recorded_step = 0
        # A record is due at this step, or with more tensor bytes than these.
        self.next_step = 0
        self.next_high = 0
        self._next_time = 0.0
        self._dense_until = DENSE_STEPS
        self._first_live: int | None = None
        self._sampled_step = 0
        self._affordable_at = 0.0

    def is_record_due(self, live: int) -> bool:
        return self.step >= self.next_step or live > self.next_high or unmocked.monotonic() >= self._next_time

    def begin_test(self) -> None:
        self._dense_until = max(self._dense_until, self.step + DENSE_STEPS_OF_TEST)
        self.next_step = 0

    def note_record(self, step: int, live: int) -> None:
        self._first_live = live if self._first_live is None else self._first_live
        self.recorded_step, self.peak, self.low = step, 0, sys.maxsize
        self.next_step = step + (1 if step < self._dense_until else step // 100)
        self.next_high = max(self.next_high, live + max(LEAST_NEW_HIGH, (live - self._first_live) // 16))
        self._next_time = unmocked.monotonic() + RECORD_SECONDS

    def is_sample_due(self, step: int) -> bool:
        if step <= max(EARLY_SAMPLES):
            return step in EARLY_SAMPLES
        if step >= 2 * self._sampled_step:
            return True
        return step >= 1.2 * self._sampled_step and unmocked.monotonic() >= self._affordable_at

    def note_sample(self, step: int, seconds: float) -> None:
        self._sampled_step = step
        self._affordable_at = unmocked.monotonic() + SAMPLE_SPACING * seconds
