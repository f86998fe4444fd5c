"""Searches for holders when the probe asks, and writes its journal to the trace."""

from __future__ import annotations

import sys

from .. import guard, unmocked
from ..heap import holders
from ..heap.walk import TracedWalk
from ..meter import Meter
from ..trace import Trace
from .journal import Journal
from .sightings import Sightings

# Searches get these seconds, and this share of the job's time.
FREE_SECONDS = 2
SHARE_OF_TIME = 0.05
# A search through the libraries takes seconds.
MOST_DEEP_SEARCHES = 2
LEAST_UNSEEN_SHARE = 0.1
LEAST_UNSEEN_BYTES = 1 << 20
# A job can be killed at its peak. Short of this size, few are.
LEAST_WRITTEN_PEAK = 64 << 20
WRITTEN_PEAK_FACTOR = 1.25


class PeakRecorder:
    def __init__(self, meter: Meter, trace: Trace, why_no_uses: str) -> None:
        self._meter = meter
        self._trace = trace
        self._why_no_uses = why_no_uses
        self.journal = Journal(meter.probe)
        self.journal.follow(True)
        self._began = unmocked.monotonic()
        self._spent = 0.0
        self._deep_searches = 0
        # The bytes that the last search did not reach.
        self._unseen = 0
        self._written_peak = 0

    def on_wakeup(self) -> None:
        meter = self._meter
        if not meter.is_inspecting and not meter.is_recording_graph() and self.journal.take_due_search():
            guard.perform(self._search_within_budget)

    def _search_within_budget(self) -> None:
        meter = self._meter
        if not meter.wait_for_backward():
            return
        began = unmocked.monotonic()
        is_steady = self.journal.rest_from_searches(0)
        earlier, live = self._unseen, meter.probe.counters.live
        self._search(False)
        # An unfinished expression holds tensors for a moment. What stays unseen lies in a library or a cycle.
        stays_unseen = min(earlier, self._unseen) >= max(LEAST_UNSEEN_BYTES, LEAST_UNSEEN_SHARE * live)
        if is_steady and stays_unseen and self._deep_searches < MOST_DEEP_SEARCHES:
            self._deep_searches += 1
            self._search(True)
        peak = self.journal.peak()
        if peak >= LEAST_WRITTEN_PEAK and (is_steady or peak >= WRITTEN_PEAK_FACTOR * self._written_peak):
            self.write_journal(False)
        now = unmocked.monotonic()
        self._spent += now - began
        self.journal.rest_from_searches((self._spent - FREE_SECONDS) / SHARE_OF_TIME - (now - self._began))

    def _search(self, is_deep: bool) -> None:
        meter = self._meter
        with meter.inspecting() as references:
            walk = TracedWalk(references)
            roots = holders.search(walk, is_deep, True)
            self.describe(walk, roots)

    def describe(self, walk: TracedWalk, roots: dict[int, str]) -> None:
        counters = self._meter.probe.counters
        sightings = Sightings(self._meter.torch, walk, roots, self.journal)
        self._trace.write("search", time=counters.serial, **sightings.fields())
        self._unseen = counters.live - sightings.total

    def write_journal(self, is_whole: bool) -> None:
        self._written_peak = self.journal.peak()
        fields = self.journal.fields()
        self._trace.describe_sites(self._meter.probe)
        time = self._meter.probe.counters.serial
        self._trace.write("journal", time=time, whole=is_whole, why_no_uses=self._why_no_uses, **fields)

    def finish(self) -> None:
        if self._meter.wait_for_backward():
            self._search(False)
        # After an error, the program might have read anything next.
        self.write_journal("last_value" not in vars(sys))
