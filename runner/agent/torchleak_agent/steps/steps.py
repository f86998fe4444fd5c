"""Decides what counts as a step, and records each one. Several clocks may run; the judge picks one."""

from __future__ import annotations

import sys
import threading
import time
from typing import Any

from ..meter import Meter
from ..plan import Plan
from ..trace import Trace
from ..weak_table import WeakTable
from .clock import Clock
from .sampler import Sampler
from .stopping import has_failed_test, stop_job

LEAST_STEPS = 4
# An optimizer that sets the pace is replaced after this many steps of others.
LEADER_PATIENCE = 32
SAMPLE_PATIENCE_SECONDS = 10


class Loop:
    def __init__(self, path: str, line: int) -> None:
        self.path = path
        self.line = line
        self.clock: Clock | None = None
        self.entries = 0
        self.passes = 0
        self.longest = 0
        # The counters at the head of this pass; None before the first.
        self.allocations: int | None = None
        self.training_steps = 0

    def enter(self) -> None:
        self.entries += 1
        self.longest = max(self.longest, self.passes)
        self.clock, self.passes, self.allocations = None, 0, None

    def deserves_clock(self) -> bool:
        """A loop that is entered again and again lies inside a step. It is timed only if it runs longer."""
        return self.passes > 2 * self.longest or (self.longest < LEAST_STEPS and self.entries == 2)


class Steps:
    def __init__(self, plan: Plan, trace: Trace, meter: Meter, sampler: Sampler) -> None:
        self._plan = plan
        self._trace = trace
        self._meter = meter
        self.counters = meter.probe.counters
        self.sampler = sampler
        # Whether a loop may count towards --steps. In a training program it might be one that loads data.
        self.loops_may_stop = True
        self.was_stopped = False
        self._had_failed = False
        self._busy = threading.Lock()
        self._numbering = threading.RLock()
        self._has_begun_training = False
        self._clocks: list[Clock] = []
        self._by_kind: dict[str, Clock] = {}
        self._training_steps = 0
        self._backwards = 0
        self._usual_backwards = 0
        self._optimizers: WeakTable[int] = WeakTable()
        self._leader = 0
        self._steps_of_others = 0

    def after_named_line(self) -> None:
        self._advance_kind("named", self._plan.step_path, self._plan.step_line)

    def before_backward(self) -> None:
        """A pass frees saved tensors without the GIL, so no other thread's loop may be sampling them."""
        if not self._has_begun_training:
            self._has_begun_training = True
            # The wait has an end, because a finalizer that this thread's own sample runs can be the caller.
            if self._busy.acquire(timeout=SAMPLE_PATIENCE_SECONDS):
                self._busy.release()

    def after_backward(self) -> None:
        self._backwards += 1
        self._training_steps += 1
        # While an optimizer steps, backward passes are parts of its steps.
        if self._backwards > 2 * self._usual_backwards:
            self._advance_kind("backward")

    def after_optimizer(self, optimizer: Any) -> None:
        """Of several optimizers, the newest sets the pace."""
        self._steps_of_others += 1
        if id(optimizer) not in self._optimizers or self._steps_of_others > LEADER_PATIENCE:
            self._optimizers.add(id(optimizer), optimizer)
            self._leader = id(optimizer)
        if id(optimizer) == self._leader and self._backwards:
            self._usual_backwards, self._backwards, self._steps_of_others = self._backwards, 0, 0
            self._advance_kind("optimizer")

    def at_loop_head(self, loop: Loop) -> None:
        """A pass counts if it allocated, and holds no training step."""
        allocations = self.counters.serial
        counts = loop.allocations is not None and loop.training_steps == self._training_steps
        loop.allocations, loop.training_steps = allocations, self._training_steps
        is_main = threading.current_thread() is threading.main_thread()
        # Beside training, another thread's loop only feeds it.
        if not counts or (self._by_kind and not is_main):
            return
        loop.passes += 1
        if loop.clock is None and loop.deserves_clock():
            loop.clock = self._new_clock("loop", loop.path, loop.line)
        if loop.clock is not None:
            self._advance(loop.clock, self.loops_may_stop and is_main and not self._by_kind, not is_main)

    def _new_clock(self, kind: str, path: str, line: int) -> Clock | None:
        is_worker = self._meter.torch.utils.data.get_worker_info() is not None
        if is_worker or self._plan.has_gpu_step or (self._plan.step_path and kind != "named"):
            return None
        # The trace must list clocks in order, whichever threads make them.
        with self._numbering:
            clock = Clock(len(self._clocks))
            self._clocks.append(clock)
            self._trace.write("clock", clock=clock.number, kind=kind, path=path, line=line)
        return clock

    def _advance_kind(self, kind: str, path: str = "", line: int = 0) -> None:
        clock = self._by_kind.get(kind) or self._new_clock(kind, path, line)
        if clock is not None:
            self._by_kind[kind] = clock
            self._advance(clock, kind != "backward" or not self._optimizers.values())

    def _advance(self, clock: Clock, may_stop: bool, may_feed: bool = False) -> None:
        # A finalizer that a sample runs, or another thread, can take a step too.
        if self._meter.device.is_capturing() or not self._busy.acquire(blocking=False):
            return
        try:
            if may_feed and self._has_begun_training:
                return
            clock.step += 1
            clock.low = min(clock.low, self.counters.live)
            # Other clocks go on, since the program's cleanup may have loops too.
            must_stop = may_stop and 0 < self._plan.max_steps <= clock.step
            is_last = must_stop and not self.was_stopped
            self.was_stopped |= must_stop
            self._had_failed |= is_last and has_failed_test()
            if clock.claim_record():
                self._record(clock)
            if clock.is_sample_due() or is_last:
                began = time.monotonic()
                self.sampler.take(clock.number, clock.step, clock.history)
                clock.note_sample(time.monotonic() - began)
        finally:
            self._busy.release()
        if must_stop:
            stop_job()

    def _record(self, clock: Clock) -> None:
        peak = self._meter.probe.take_peak()
        for other in self._clocks:
            other.peak = max(other.peak, peak)
        counters = self.counters
        self._trace.write(
            "step",
            clock=clock.number,
            step=clock.step,
            live=counters.live,
            low=clock.low,
            peak=clock.peak,
            allocated=counters.allocated,
            collected=self._meter.collected,
        )
        clock.peak, clock.low = 0, sys.maxsize

    def summary(self) -> dict[str, Any]:
        peak = self._meter.probe.take_peak()
        return {
            "steps": [clock.step for clock in self._clocks],
            "peaks": [max(clock.peak, peak) for clock in self._clocks],
            "stopped": self.was_stopped,
            "failed": self._had_failed,
        }
