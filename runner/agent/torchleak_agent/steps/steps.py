"""Keeps a process's clocks, and records their steps. Several may run; the judge picks one."""

from __future__ import annotations

import threading
from typing import Any

from .. import guard, unmocked
from ..meter import Meter
from ..plan import Plan
from ..sampling import levels
from ..sampling.sampler import Sampler
from ..trace import Trace
from .clock import Clock
from .stopping import has_failed_test, stop_job

MAX_CLOCKS = 1024
SAMPLE_PATIENCE_SECONDS = 10


class Steps:
    def __init__(self, plan: Plan, trace: Trace, meter: Meter, sampler: Sampler) -> None:
        self.plan = plan
        self.trace = trace
        self.meter = meter
        self.sampler = sampler
        self._counters = meter.probe.counters
        self._captures = meter.device.captures
        self._was_stopped = False
        self._had_failed = False
        self._busy = threading.Lock()
        self.sampling_thread = 0
        self._numbering = threading.RLock()
        self._clocks: list[Clock] = []
        self._by_kind: dict[str, Clock] = {}
        self._test = ""
        # The probe's serial number at the last record of any clock.
        self.recorded_serial = 0
        self.peak = 0
        # A step of the named clock that is known to be its last.
        self.last_step = 0

    def after_named_line(self) -> None:
        self.advance_kind("named", True, path=self.plan.step_path, line=self.plan.step_line)

    def before_test(self, name: str) -> None:
        self._test = name
        for clock in self._clocks:
            clock.begin_test()

    def after_test(self) -> None:
        self._test = ""
        self.advance_kind("test", False)

    def wait_for_sample(self) -> None:
        """Until that of another thread is over."""
        is_elsewhere = self._busy.locked() and self.sampling_thread != threading.get_ident()
        if is_elsewhere and self._busy.acquire(timeout=SAMPLE_PATIENCE_SECONDS):
            self._busy.release()

    def may_count(self, kind: str) -> bool:
        if "batch" in self._by_kind or kind == "batch":
            return kind == "batch"
        is_excluded = self.plan.has_gpu_step or (self.plan.step_path and kind != "named")
        return not is_excluded and (kind != "loop" or len(self._clocks) < MAX_CLOCKS)

    def new_clock(self, kind: str, **details: Any) -> Clock:
        # The trace must list clocks in order, whichever threads make them.
        with self._numbering:
            clock = Clock(len(self._clocks), details.get("depth"))
            self._clocks.append(clock)
            self.trace.write("clock", clock=clock.number, kind=kind, **details)
        return clock

    def advance_kind(self, kind: str, may_stop: bool, **details: Any) -> None:
        if kind not in self._by_kind and self.may_count(kind):
            guard.perform(lambda: self._by_kind.setdefault(kind, self.new_clock(kind, **details)))
        if (clock := self._by_kind.get(kind)) is not None and not (
            self._captures and self.meter.device.is_capturing()
        ):
            self.advance(clock, clock.step + 1, may_stop)

    def advance(self, clock: Clock, step: int, may_stop: bool) -> None:
        live = self._counters.live
        clock.step = step
        clock.low = min(clock.low, live)
        # Other clocks go on, since the program's cleanup may have loops too.
        must_stop = may_stop and 0 < self.plan.max_steps <= step
        if (
            must_stop or step == self.last_step or clock.is_record_due(live)
        ) and not self.meter.is_recording_graph():
            guard.perform(self._record_once, clock, step, must_stop)
        if must_stop and self._was_stopped:
            stop_job()

    def _record_once(self, clock: Clock, step: int, must_stop: bool) -> None:
        is_last = must_stop and not self._was_stopped
        self._was_stopped |= must_stop
        self._had_failed |= is_last and has_failed_test()
        # A finalizer that a sample runs, or another thread, can take a step too.
        if not self._busy.acquire(blocking=False):
            return
        try:
            self.sampling_thread = threading.get_ident()
            if step > clock.recorded_step:
                shared = self.sampler.shared_bytes()
                self._record(clock, step, shared)
                self._sample_if_due(clock, step, is_last or step == self.last_step, shared)
        finally:
            self.sampling_thread = 0
            self._busy.release()

    def _record(self, clock: Clock, step: int, shared: int) -> None:
        probe, counters = self.meter.probe, self._counters
        live = counters.live
        self._note_peak()
        before, clock.levels = clock.levels, probe.levels()
        test = {"test": self._test} if self._test != clock.test else {}
        clock.test = self._test
        self.trace.describe_sites(probe)
        self.trace.write(
            "step",
            clock=clock.number,
            step=step,
            live=live,
            low=min(clock.low, live),
            peak=clock.peak,
            allocated=counters.allocated,
            collected=counters.collected,
            sites=levels.changes(before, clock.levels),
            **test,
            **({"time": counters.serial} if self.plan.explains_peak else {}),
            **({"shared": shared} if shared else {}),
        )
        clock.note_record(step, live)
        self.recorded_serial = counters.serial

    def _note_peak(self) -> None:
        peak = self.meter.probe.take_peak()
        self.peak = max(self.peak, peak)
        for clock in self._clocks:
            clock.peak = max(clock.peak, peak)

    def _sample_if_due(self, clock: Clock, step: int, is_last: bool, shared: int) -> None:
        is_new_high = clock.history.claim_new_high(clock.levels, shared)
        if step > 1 and (is_new_high or is_last or clock.is_sample_due(step)):
            began = unmocked.monotonic()
            self.sampler.take(clock.number, step, clock.history, is_new_high)
            clock.note_sample(step, unmocked.monotonic() - began)

    def summary(self) -> dict[str, Any]:
        self._note_peak()
        return {
            "steps": [clock.step for clock in self._clocks],
            "peaks": [clock.peak for clock in self._clocks],
            "sites": levels.at_exit(self.meter.probe),
            "allocated": self._counters.allocated,
            "stopped": self._was_stopped,
            "failed": self._had_failed,
        }
