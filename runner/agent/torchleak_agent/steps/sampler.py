"""Takes a sample: collects any garbage, then records what is left, where it came from and who holds it."""

from __future__ import annotations

import gc
import sys
from typing import Any

from ..heap import census, holders
from ..heap.references import References
from ..meter import Meter
from ..probe import Site
from ..trace import Trace
from ..verify.watches import Watches

MAX_SITES = 200
# A search for holders is costly, so it takes at least one of these rises per step.
LEAST_RISES = {"live": 1024, "shared": 1024, "direct": 1024, "other": 65536, "nodes": 0.5, "hooks": 0.5}
LARGE_RISE = 4 << 20
EXACT = ("live", "blocks", "collected", "shared")


class History:
    """What one clock's earlier samples showed."""

    def __init__(self) -> None:
        self.previous: dict[str, int] = {}
        self.after_collection: dict[str, int] = {}
        self.was_rising = False
        self.had_garbage = False
        self.is_deep = False
        self.deep_steps: list[int] = []


class Sampler:
    def __init__(self, meter: Meter, trace: Trace, watches: Watches) -> None:
        self._meter = meter
        self._trace = trace
        self._watches = watches
        self._described = 0
        self._has_rank = False

    def take(self, clock: int, step: int, history: History) -> None:
        meter, probe = self._meter, self._meter.probe
        with meter.inspecting() as references:
            before, collected = probe.sites(), meter.collected
            in_cycles = self._watches.before_collection()
            figures = self._unchanged_figures(step, history, references)
            garbage = []
            if figures is None:
                references.release()
                garbage = holders.garbage_holders(references) if history.had_garbage else []
                meter.collect()
                figures = history.after_collection = self._figures(step) | census.count_graph(
                    meter.torch, references
                )
            history.had_garbage = meter.collected > collected
            after = probe.sites()
        holding = self._holders({**figures, "direct": meter.device.direct_bytes()}, history)
        details = {**meter.device.figures(), **holding}
        if garbage:
            details["garbage"] = garbage
        if findings := self._watches.after_collection(in_cycles):
            details["findings"] = findings
        # A cycle that the search left would keep this step's tensors, and pass for the program's garbage.
        gc.collect(0)
        self.describe_process(after)
        self._trace.write("sample", clock=clock, **figures, sites=self._changes(before, after), **details)
        meter.device.after_sample(clock, step)

    def _figures(self, step: int) -> dict[str, int]:
        probe, counters = self._meter.probe, self._meter.probe.counters
        return {
            "step": step,
            "live": counters.live,
            "device": counters.device,
            "least_blocks": counters.least_blocks,
            "blocks": sum(site.blocks for site in probe.sites()),
            "collected": self._meter.collected,
            "shared": census.shared_bytes(),
            "other": max(0, probe.heap_bytes() - counters.live + counters.device),
        }

    def _unchanged_figures(
        self, step: int, history: History, references: References
    ) -> dict[str, int] | None:
        """None unless all is as the last collection left it, so that another would tell nothing."""
        last = history.after_collection
        # Garbage can also hold what a finding watches, and a GPU's handles.
        if not last or history.had_garbage or self._watches.by_number or self._meter.device.has_started():
            return None
        figures = self._figures(step)
        heap_slack = min(LEAST_RISES["other"] // 2 * (step - last["step"]), LARGE_RISE)
        if figures["other"] - last["other"] > heap_slack or any(
            figures[name] != last[name] for name in EXACT
        ):
            return None
        graph = census.count_graph(self._meter.torch, references)
        return figures | graph if graph.items() <= last.items() else None

    def _holders(self, figures: dict[str, int], history: History) -> dict[str, Any]:
        previous, history.previous = history.previous or figures, figures
        steps = max(1, figures["step"] - previous["step"])
        rises = {name: figures[name] - previous[name] for name in (*LEAST_RISES, "blocks")}
        rising = {
            name for name, least in LEAST_RISES.items() if rises[name] >= min(least * steps, LARGE_RISE)
        }
        was_rising, history.was_rising = history.was_rising, bool(rising)
        # Batches of different sizes raise the bytes now and then, but not the number of blocks.
        if not rising or (rising <= {"live", "other"} and rises["blocks"] <= 0 and not was_rising):
            return {}
        # A deep search takes seconds. Two give a rate; later ones only keep it fresh.
        if len(history.deep_steps) >= 2 and figures["step"] < 16 * history.deep_steps[-1]:
            return {}
        with self._meter.inspecting() as references:
            found = holders.live_holders(references, history.is_deep)
            pairs = (("live", "bytes"), ("nodes", "nodes"), ("hooks", "hooks"))
            if not history.is_deep and any(
                name in rising and figures[name] - sum(holder[part] for holder in found) >= rises[name] / 2
                for name, part in pairs
            ):
                history.is_deep = True
                found = holders.live_holders(references, history.is_deep)
        if history.is_deep:
            history.deep_steps.append(figures["step"])
        return {"holders": found, "deep": history.is_deep}

    def _changes(self, before: list[Site], after: list[Site]) -> list[list[int]]:
        rows = [
            [number, late.bytes, late.blocks, max(0, early.bytes - late.bytes)]
            for number, (early, late) in enumerate(zip(before, after))
            if early.bytes or late.bytes
        ]
        return sorted(rows, key=lambda row: -row[1] - row[3])[:MAX_SITES]

    def describe_process(self, sites: list[Site]) -> None:
        """Records what has become known since the last call."""
        probe = self._meter.probe
        if len(sites) > self._described:
            self._trace.write(
                "sites", first=self._described, sites=list(map(probe.describe, sites[self._described :]))
            )
            self._described = len(sites)
        if probe.counters.lost:
            self._trace.report("the probe ran out of memory and lost records")
        distributed = sys.modules.get("torch.distributed")
        if not self._has_rank and distributed and distributed.is_available() and distributed.is_initialized():
            self._has_rank = True
            self._trace.write("rank", rank=distributed.get_rank(), world_size=distributed.get_world_size())
        self._watches.check_loaders()
