"""Records an allocation that failed, with what was live and who held it. See runner/probe/failures.h."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import types
from collections.abc import Callable, Iterable
from ctypes import POINTER, c_bool, c_uint8, c_uint32, c_void_p
from typing import Any

from . import unmocked
from .heap import tally
from .heap.chains import Chains
from .heap.references import ARRAY, TENSOR, References
from .heap.search import SnapshotSearch
from .heap.walk import TracedWalk, Walk
from .peak.recorder import PeakRecorder
from .probe import LEVEL_BYTES, Counters, numbers
from .sampling import levels, process_memory
from .steps.steps import Steps

# A program that looks for the largest batch fails again and again.
FREE_RECORDS = 4
RECORD_SPACING = 20
LEAST_SECONDS_BETWEEN = 10


class Failure(ctypes.Structure):
    _fields_ = (
        *numbers("requested reserved"),
        ("is_on_device", c_uint8),
        *((name, c_uint32) for name in ("inner_file", "inner_line", "own_file", "own_line")),
        *numbers("count"),
        ("counters", Counters),
    )


def there_at(failure: Failure, walk: Walk, since: int) -> list[Any]:
    """The tensors and arrays on its side that were made before it, and not before that serial number."""
    references = walk.references
    return [
        thing
        for thing in walk.of_kind(TENSOR, ARRAY)
        if references.is_on_device(thing) == bool(failure.is_on_device)
        and since <= references.block_of(thing).serial <= failure.counters.serial
    ]


def piled_up(references: References, holdings: Iterable[tally.Holding], since: int) -> list[list[int]]:
    """By site: the bytes from before that allocation in the holders that have got more from there since."""
    piled: collections.Counter[int] = collections.Counter()
    for holding in holdings:
        blocks = [references.block_of(thing) for thing in holding.members]
        sites = {block.site for block in blocks if block.serial > since}
        for block in blocks:
            if block.serial <= since and block.site in sites:
                piled[block.site] += block.size
    return [list(row) for row in piled.items()]


class Failures:
    def __init__(self, steps: Steps, peaks: PeakRecorder | None) -> None:
        self._steps = steps
        self._meter = steps.meter
        self._trace = steps.trace
        self._peaks = peaks
        function = steps.meter.probe.function
        self._send_to = function("send_failures_to", None, c_void_p)
        self._last = function("last_failure", c_void_p, POINTER(Failure))
        self._is_waiting = function("failure_is_waiting", c_bool)
        self._end_search = function("end_failure_search", None)
        self._recorded = 0
        self._affordable_at = 0.0
        self._since = 0
        self._left_out = {False: 0, True: 0}

    def leave_out_what_is_live(self) -> None:
        """Only the holders of later tensors are then named."""
        counters = self._meter.probe.counters
        self._since = counters.serial + 1
        self._left_out = {side: counters.live_on(side) for side in self._left_out}

    def send_to(self, function: Callable[[], None] | None) -> None:
        """The function must last as long as the interpreter."""
        self._send_to(None if function is None else id(function))

    def record(self, is_last_chance: bool = False) -> None:
        failure = Failure()
        sites = self._last(failure)
        began = unmocked.monotonic()
        is_affordable = is_last_chance or failure.count <= FREE_RECORDS or began >= self._affordable_at
        if failure.count == self._recorded or not is_affordable:
            return
        self._recorded = failure.count
        meter = self._meter
        # The one thread that trains stands still in its allocator, or in a backward pass that does.
        is_still = self._is_waiting() and len(meter.threads.passes) <= 1
        is_nested = meter.is_inspecting
        # The memory that the program lacks, the agent may lack too.
        with contextlib.suppress(MemoryError), meter.inspecting(is_still) as references:
            self._describe(failure, ctypes.string_at(sites, LEVEL_BYTES * failure.counters.sites))
            if not is_nested and (is_still or meter.wait_for_backward()):
                self._search(failure, references)
            self._end_search()
        now = unmocked.monotonic()
        self._affordable_at = now + max(LEAST_SECONDS_BETWEEN, RECORD_SPACING * (now - began))

    def _describe(self, failure: Failure, sites: bytes) -> None:
        probe, counters = self._meter.probe, failure.counters
        self._trace.release()
        self._trace.describe_sites(probe)
        self._trace.write(
            "out_of_memory",
            requested=failure.requested,
            device=bool(failure.is_on_device),
            **probe.lines_of(failure),
            count=failure.count,
            time=counters.serial,
            allocated=counters.allocated,
            live=counters.live_on(failure.is_on_device),
            reserved=failure.reserved,
            direct=self._meter.device.direct_figures()["direct"],
            private=process_memory.private_bytes(False),
            sites=levels.largest(sites, sites),
        )

    def _search(self, failure: Failure, references: References) -> None:
        held = self._holders(failure, references, False)
        live = (
            self._meter.probe.counters.live_on(failure.is_on_device)
            - self._left_out[bool(failure.is_on_device)]
        )
        if 2 * tally.totals(held["holders"])["bytes"] < live:
            held = self._holders(failure, references, True)
        self._trace.write("held_at_failure", **held)
        if self._peaks is not None:
            self._peaks.write_journal(False)

    def _holders(self, failure: Failure, references: References, is_deep: bool) -> dict[str, Any]:
        # An error on its way to a handler is in nobody's hand yet.
        tracebacks = [] if self._is_waiting() else self._meter.probe.instances_of([types.TracebackType])
        walk = Walk(references) if self._peaks is None else TracedWalk(references)
        roots = SnapshotSearch(walk, is_deep, tracebacks).run()
        if self._peaks is not None and isinstance(walk, TracedWalk):
            self._peaks.describe(walk, roots)
        chains = Chains(walk, roots)
        holdings = tally.by_chain(walk, chains, there_at(failure, walk, self._since))
        return {
            "holders": tally.records_of(holdings, chains, False),
            "piled": piled_up(references, holdings.values(), self._steps.recorded_serial),
        }
