"""Searches for holders when the probe asks, and writes its journal to the trace."""

from __future__ import annotations

import sys
import threading

from .. import guard, unmocked
from ..heap.scopes import traceback_in_hand
from ..heap.search import SnapshotSearch
from ..heap.walk import TracedWalk
from ..meter import Meter
from ..trace import Trace
from .journal import Journal
from .mentions import MentionCache
from .sightings import Sightings

# Searches get these seconds, and this share of the job's time.
FREE_SECONDS = 2
SHARE_OF_TIME = 0.05
# A search through the libraries takes seconds.
MOST_DEEP_SEARCHES = 2
LEAST_HIDDEN_SHARE = 0.1
LEAST_HIDDEN_TIME = 64
LEAST_HIDDEN_BYTES = 1 << 20
# A job can be killed at its peak. Short of this size, few are.
LEAST_WRITTEN_PEAK = 64 << 20
WRITTEN_PEAK_FACTOR = 1.25
PATIENCE_SECONDS = 10


class PeakRecorder:
    def __init__(self, meter: Meter, trace: Trace, why_no_uses: str) -> None:
        self._meter = meter
        self._trace = trace
        self._why_no_uses = why_no_uses
        self.journal = Journal(meter.probe)
        self._mentions = MentionCache()
        self._began = unmocked.monotonic()
        self._spent = 0.0
        self._deep_searches = 0
        self._last_time = 0
        self._written_peak = 0
        self._written_time = 0
        self._searching = threading.RLock()

    def on_wakeup(self) -> None:
        meter = self._meter
        if not meter.is_inspecting and not meter.is_recording_graph() and self.journal.take_due_search():
            with self._searching:
                guard.perform(self._search_within_budget)

    def wait_for_search(self) -> None:
        """One for autograd's thread holds what it finds, and would raise the next step's peak."""
        if self._searching.acquire(timeout=PATIENCE_SECONDS):
            self._searching.release()

    def _search_within_budget(self) -> None:
        meter = self._meter
        if not meter.wait_for_backward():
            return
        began, time = unmocked.monotonic(), meter.probe.counters.serial
        is_steady = self.journal.rest_from_searches(0)
        self._search(False)
        peak = self.journal.peak()
        has_risen = peak >= WRITTEN_PEAK_FACTOR * self._written_peak
        if peak >= LEAST_WRITTEN_PEAK and (has_risen or (is_steady and time >= 2 * self._written_time)):
            self.write_journal(False)
        now = unmocked.monotonic()
        self._spent += now - began
        self.journal.rest_from_searches((self._spent - FREE_SECONDS) / SHARE_OF_TIME - (now - self._began))
        # An unfinished expression hides tensors for a moment. What stays hidden lies in a library or a cycle.
        if is_steady and time - self._last_time >= LEAST_HIDDEN_TIME:
            self._search_deeply_if_hidden()
        self._last_time = time

    def _search_deeply_if_hidden(self) -> None:
        least = max(LEAST_HIDDEN_BYTES, LEAST_HIDDEN_SHARE * self.journal.peak())
        if self._deep_searches < MOST_DEEP_SEARCHES and self.journal.hidden_bytes(self._last_time) >= least:
            self._deep_searches += 1
            self._search(True)

    def _search(self, is_deep: bool) -> None:
        meter = self._meter
        with meter.inspecting() as references:
            walk = TracedWalk(references)
            roots = SnapshotSearch(walk, is_deep, traceback_in_hand()).run()
            self.describe(walk, roots)

    def describe(self, walk: TracedWalk, roots: dict[int, str]) -> None:
        counters = self._meter.probe.counters
        try:
            fields = Sightings(self._meter.torch, walk, roots, self.journal, self._mentions).fields()
        except Exception as error:
            # The verdict on growth does not depend on it.
            self._why_no_uses = f"the search of Python's objects failed with {type(error).__name__}: {error}"
        else:
            self._trace.write("search", time=counters.serial, **fields)

    def write_journal(self, is_whole: bool) -> None:
        self._written_peak = self.journal.peak()
        fields = self.journal.fields()
        self._trace.describe_sites(self._meter.probe)
        time = self._written_time = self._meter.probe.counters.serial
        self._trace.write("journal", time=time, whole=is_whole, why_no_uses=self._why_no_uses, **fields)

    def finish(self) -> None:
        if self._meter.wait_for_backward():
            self._search(False)
            self._search_deeply_if_hidden()
        # After an error, the program might have read anything next.
        self.write_journal("last_value" not in vars(sys))
