"""Takes a sample. If memory has risen, it collects any garbage first and then looks for the holders."""

from __future__ import annotations

import sys
from typing import Any

from .. import unmocked
from ..heap import census, holders, tally
from ..meter import Meter
from ..trace import Trace
from ..verify.watches import Watches
from . import levels, process_memory
from .history import History
from .search_budget import SearchBudget
from .sources import Sources

# For each figure, the part of a holder's record that explains it.
EXPLAINED_BY = {
    "sites": "bytes",
    "shared": "bytes",
    "direct": "bytes",
    "nodes": "nodes",
    "hooks": "hooks",
    "handles": "natives",
    "resources": "natives",
    "objects": "outermost",
    "other": "outermost",
}
BYTES_PER_OBJECT = 32
# Libraries fill their caches in the first steps. Only a heap that goes on rising is worth a deep search.
LEAST_HEAP_RISES = 4


class Sampler:
    def __init__(self, meter: Meter, trace: Trace, watches: Watches) -> None:
        self._meter = meter
        self._trace = trace
        self._watches = watches
        self.is_worker = False
        self._has_rank = False
        self._has_shared = False
        self._budget = SearchBudget()
        self._sources = Sources()
        # What samples have themselves added to each of these figures.
        self._own = dict.fromkeys(("rest", "other", "objects"), 0)
        self._has_begun_late = False

    def begin_late(self) -> None:
        self._has_begun_late = True
        # Tensors from before the probe may lie outside the heap, and would take its figure below zero.
        self._own["other"] -= self._meter.probe.counters.live_on(False)

    def take(self, clock: int, step: int, history: History, is_new_high: bool) -> None:
        private = process_memory.private_bytes(self.is_worker)
        rest = private - self._meter.probe.heap()[1]
        batches, segments = process_memory.shared_bytes()
        self._has_shared |= batches > 0 and not self.is_worker
        unseen = segments + self._meter.probe.untouched_bytes() - self._own["rest"]
        kernel = {"private": private + segments, "rest": rest + unseen}
        settled = self._record(clock, step, history, is_new_high, kernel)
        if settled is not None:
            after = process_memory.private_bytes(self.is_worker) - self._meter.probe.heap()[1]
            self._own["rest"] += max(0, after - rest)
            # Python makes some objects only when they are first asked for, and they stay.
            for name, value in self._heap_figures().items():
                self._own[name] += max(0, value - settled[name])

    def shared_bytes(self) -> int:
        """Reading them takes a millisecond, so it waits until a sample has found some."""
        batches = process_memory.shared_bytes()[0] if self._has_shared else 0
        # Without CUPTI, pinned tensors count like these, which the probe does not see either.
        is_counted = self._has_begun_late and not self.is_worker
        return batches + (self._meter.device.pinned_bytes() if is_counted else 0)

    def _heap_figures(self) -> dict[str, int]:
        counters = self._meter.probe.counters
        other = self._meter.probe.heap()[0] - counters.live + counters.device
        return {
            "other": max(0, other - self._own["other"]),
            "objects": max(0, sys.getallocatedblocks() - self._own["objects"]),
        }

    def _record(
        self, clock: int, step: int, history: History, is_new_high: bool, kernel: dict[str, int]
    ) -> dict[str, int] | None:
        """Gives the figures after the collection, if there was one."""
        meter, probe = self._meter, self._meter.probe
        before = probe.levels()
        figures, details = self._settled_figures(step, history)
        after = probe.levels()
        rises = history.rises(figures, after)
        history.note_rises(step, rises)
        is_wanted = is_new_high or self._budget.is_due(history, list(rises), False)
        if rises and is_wanted and details["swept"] and meter.wait_for_backward():
            details |= self._holders(figures, rises, history)
        if findings := self._watches.after_collection(details.pop("cycles")):
            details["findings"] = findings
        if details["swept"]:
            # A cycle that the search left would keep this step's tensors, and pass for the program's garbage.
            unmocked.collect(0)
        history.note_sample(figures, after, rises)
        if rises or is_new_high:
            self._trace.release()
        self.describe_process()
        if "holders" in details and (files := self._sources.new_files()):
            self._trace.write("sources", files=files)
        details |= kernel | meter.device.figures()
        self._trace.write("sample", clock=clock, **figures, sites=levels.largest(before, after), **details)
        meter.device.after_sample(clock, step)
        return figures if details["swept"] else None

    def _settled_figures(self, step: int, history: History) -> tuple[dict[str, int], dict[str, Any]]:
        meter = self._meter
        with meter.inspecting() as references:
            collected = meter.collected
            details: dict[str, Any] = {"cycles": self._watches.before_collection()}
            figures = self._figures(step)
            counts = history.census.counts
            # In a worker, listing objects would copy the pages that it shares with its parent. On a GPU, one
            # more handle in a thousand steps counts.
            if not self.is_worker and (figures["device"] or not history.census.still_holds(figures)):
                counts = census.count(meter.torch, references)
                references.release()
                figures = self._figures(step)
                history.census.note(counts, figures)
            figures = figures | counts
            # Garbage can also hold what a finding watches.
            details["swept"] = bool(self._watches.by_number) or (
                bool(history.rises(figures, meter.probe.levels())) and self._budget.allows(history, False)
            )
            if details["swept"]:
                began = unmocked.thread_time()
                if history.had_garbage and (garbage := holders.garbage_holders(references)):
                    details["garbage"] = garbage
                meter.collect()
                counts = counts and census.count(meter.torch, references)
                references.release()
                figures = self._figures(step) | counts
                history.had_garbage = meter.collected > collected
                self._budget.note_collection(history, unmocked.thread_time() - began)
        return figures, details

    def _figures(self, step: int) -> dict[str, int]:
        probe, counters = self._meter.probe, self._meter.probe.counters
        rows = list(levels.rows(probe.levels()))
        return {
            "step": step,
            "live": counters.live,
            "device": counters.device,
            "least_blocks": counters.least_blocks,
            "tracked": sum(size for size, _, _ in rows),
            "blocks": sum(blocks for _, blocks, _ in rows),
            "collected": counters.collected,
            "shared": self.shared_bytes(),
            **self._heap_figures(),
            **self._meter.device.direct_figures(),
        }

    def _holders(self, figures: dict[str, int], rises: dict[str, int], history: History) -> dict[str, Any]:
        weighs = not rises.keys().isdisjoint(("objects", "other")) or history.times_risen["other"] > 0
        found = self._search(list(rises), history, False, weighs)
        missed = self._unexplained_rises(figures, rises, found, history)
        is_deep = (
            bool(missed) and self._budget.is_due(history, missed, True) and self._budget.allows(history, True)
        )
        if is_deep:
            found = self._search(missed, history, True, weighs)
        return {"holders": found, "deep": is_deep, "weighed": weighs}

    def _search(
        self, names: list[str], history: History, is_deep: bool, weighs: bool
    ) -> list[dict[str, Any]]:
        began = unmocked.thread_time()
        with self._meter.inspecting() as references:
            found = holders.live_holders(references, is_deep, weighs)
        self._budget.note_search(history, names, is_deep, unmocked.thread_time() - began)
        return found

    def _unexplained_rises(
        self, figures: dict[str, int], rises: dict[str, int], found: list[dict[str, Any]], history: History
    ) -> list[str]:
        """The figures whose rise the user's own variables do not lead to."""
        held = tally.totals(found)
        missed = []
        for name in rises:
            is_heap = EXPLAINED_BY[name] == "outermost"
            scale = BYTES_PER_OBJECT if name == "objects" else 1
            whole = scale * figures["tracked" if name == "sites" else name]
            rest = whole - held[EXPLAINED_BY[name]] - (held["arrays"] if name == "other" else 0)
            # What libraries held before a late start is no reason to go through them.
            earlier = history.unexplained.get(name, rest if self._has_begun_late else 0)
            history.unexplained[name] = rest
            if 2 * (rest - earlier) >= scale * rises[name] and (
                not is_heap
                or (history.times_risen[name] >= LEAST_HEAP_RISES and history.times_risen["objects"])
            ):
                missed.append(name)
        return missed

    def describe_process(self) -> None:
        """Records what has become known since the last call."""
        self._trace.describe_sites(self._meter.probe)
        if self._meter.probe.counters.lost:
            self._trace.report("torchleak ran out of memory for its records, and lost some")
        # A process that measures itself is judged alone, and its tests may mock these functions.
        distributed = None if self._has_begun_late else sys.modules.get("torch.distributed")
        if not self._has_rank and distributed and distributed.is_available() and distributed.is_initialized():
            self._has_rank = True
            self._trace.write("rank", rank=distributed.get_rank(), world_size=distributed.get_world_size())
        self._watches.check_loaders()
