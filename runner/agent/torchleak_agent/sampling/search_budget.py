"""Decides which collections and searches for holders a process can afford. A deep search takes seconds."""

from __future__ import annotations

import sys

from .. import unmocked
from .history import MIB, History

# By whether they are deep. The first searches give a rate, and later ones keep it fresh.
FREE_SEARCHES = {False: 3, True: 2}
SEARCH_SPACING = 10
# A job has many loops that keep a little. Together they get these seconds, and this share of its time.
SECONDS_FOR_LOOPS = {False: 2, True: 3}
SHARE_FOR_LOOPS = 0.05
# A loop with so many steps may be the job itself.
LONG_LOOP = 64
# In a shorter one, a smaller rise is no reason to go through the libraries.
LEAST_DEEP_RISE = MIB


class SearchBudget:
    def __init__(self) -> None:
        self._began = unmocked.monotonic()
        self._affordable_at = {False: 0.0, True: 0.0}
        self._spent_on_loops = {False: 0.0, True: 0.0}
        # A loop that has gained this much is searched even when the time is spent.
        self._large_rise = {False: MIB, True: MIB}
        # The outermost loop is the likeliest to be judged, and may begin when the time is spent.
        self._least_depth = sys.maxsize
        self._let_in: set[tuple[int, bool]] = set()

    def is_due(self, history: History, names: list[str], is_deep: bool) -> bool:
        is_free = any(history.searches[name, is_deep] < FREE_SEARCHES[is_deep] for name in names)
        return is_free or unmocked.monotonic() >= self._affordable_at[is_deep]

    def allows(self, history: History, is_deep: bool) -> bool:
        """A loop that is let in at a cost also gets the searches that its first is compared with."""
        if history.depth is None or (id(history), is_deep) in self._let_in:
            return True
        if history.step >= LONG_LOOP:
            return True
        if is_deep and history.risen < LEAST_DEEP_RISE:
            return False
        if history.depth <= self._least_depth:
            self._least_depth = history.depth
            return True
        seconds = SECONDS_FOR_LOOPS[is_deep] + SHARE_FOR_LOOPS * (unmocked.monotonic() - self._began)
        if self._spent_on_loops[is_deep] >= seconds:
            if history.risen < self._large_rise[is_deep]:
                return False
            self._large_rise[is_deep] = 2 * history.risen
            self._let_in.add((id(history), is_deep))
        elif is_deep:
            self._let_in.add((id(history), is_deep))
        return True

    def note_collection(self, history: History, seconds: float) -> None:
        self._spent_on_loops[False] += 0 if history.depth is None else seconds

    def note_search(self, history: History, names: list[str], is_deep: bool, seconds: float) -> None:
        history.searches.update((name, is_deep) for name in names)
        self._affordable_at[is_deep] = unmocked.monotonic() + SEARCH_SPACING * seconds
        self._spent_on_loops[is_deep] += 0 if history.depth is None else seconds
