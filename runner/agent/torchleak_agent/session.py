"""The state of the agent in one process."""

from __future__ import annotations

import contextlib
import gc
import os
from collections.abc import Callable
from typing import Any

from . import guard, unmocked
from .device import Device
from .failures import Failures
from .meter import Meter
from .peak.recorder import PeakRecorder
from .peak.uses import watch_uses
from .plan import Plan
from .probe import Probe
from .sampling.sampler import Sampler
from .steps.loops import Loops
from .steps.replays import Replays
from .steps.steps import Steps
from .steps.training import Training
from .trace import Trace
from .verify.results import Results
from .verify.seeds import Seeds
from .verify.watches import Watches


class Session:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.trace = Trace(plan)
        self.watches = Watches(plan, self.trace)
        self.seeds = Seeds(plan)
        # These are None until torch is imported.
        self.meter: Meter | None = None
        self.steps: Steps | None = None
        self.training: Training | None = None
        self.loops: Loops | None = None
        self.replays: Replays | None = None
        self.failures: Failures | None = None
        self.peaks: PeakRecorder | None = None
        self._results: Results | None = None
        self._why_no_uses = ""

    def attach(self, torch: Any, probe: Probe) -> bool:
        """Whether the probe works with this torch."""
        self.trace.write_lasting("torch", version=str(torch.__version__))
        if not probe.passes_test(torch):
            self.trace.report(
                "torch's allocations cannot be seen: LD_PRELOAD was reset, or torch has another allocator"
            )
            return False
        self.meter = self.watches.meter = Meter(torch, probe, Device(torch, self.plan, self.trace))
        gc.callbacks.append(probe.on_collection)
        if self.plan.explains_peak:
            self._why_no_uses = watch_uses(torch, probe)
        self._begin_counting()
        if self.plan.is_compared:
            self.seeds.after_torch(torch)
        return True

    def _begin_counting(self) -> None:
        assert self.meter is not None
        self.steps = Steps(self.plan, self.trace, self.meter, Sampler(self.meter, self.trace, self.watches))
        self.training = Training(self.steps)
        self.loops = Loops(self.steps, self.training)
        self.replays = Replays(self.steps, self.training)
        self._results = Results(self.meter, self.trace) if self.plan.is_compared else None
        if self.plan.explains_peak:
            self.peaks = PeakRecorder(self.meter, self.trace, self._why_no_uses)
        self.failures = Failures(self.steps, self.peaks)

    def listen_to_probe(self, on_wakeup: Callable[[], None], on_failure: Callable[[], None]) -> None:
        assert self.meter is not None
        assert self.failures is not None
        self.meter.probe.send_wakeups_to(on_wakeup)
        self.failures.send_to(on_failure)

    def forbid_unpacking(self) -> None:
        if self.meter is not None:
            self.meter.may_unpack = False

    def before_backward(self, tensors: Any) -> None:
        assert self.meter is not None
        assert self.training is not None
        self.training.before_pass(True)
        if self.meter.probe.counters.device:
            self.meter.probe.note_backward()
        if (self.plan.is_compared or self.plan.claims) and not self.meter.device.is_capturing():
            guard.perform(
                self._show_roots, list(tensors) if isinstance(tensors, (list, tuple)) else [tensors]
            )

    def _show_roots(self, roots: list[Any]) -> None:
        self.watches.before_backward(roots)
        if self._results is not None:
            self._results.before_backward(roots)

    def after_optimizer(self, optimizer: Any) -> None:
        assert self.training is not None
        if self._results is not None:
            guard.perform(self._results.after_optimizer, optimizer)
        self.training.after_optimizer(optimizer)

    def note_capture(self, has_begun: bool) -> None:
        """Each replay of a CUDA graph reads what its capture did, and no operator shows that."""
        if self.peaks is not None:
            self.peaks.journal.share_what_is_used(has_begun)

    def before_batch(self) -> None:
        """In a DataLoader worker. The batch before has been sent by now."""
        assert self.steps is not None
        if not self.steps.sampler.is_worker:
            self.steps.sampler.is_worker = True
            self.steps.meter.probe.send_wakeups_to(None)
            self.peaks = None
            self.failures = Failures(self.steps, None)
            self.trace.hold()
            self.trace.write("worker", parent=os.getppid())
        self.steps.advance_kind("batch", False)

    def before_fork(self) -> None:
        if self.meter is not None:
            with self.trace.reporting_errors():
                self.meter.device.before_fork()

    def after_fork(self) -> None:
        self.trace.after_fork()
        self.watches.after_fork()
        self.seeds.after_fork()
        if self.meter is not None:
            self.meter.device.after_fork()
            self.meter.probe.forget_markers()
            self.meter.threads.passes.clear()
            self._begin_counting()

    def finish(self) -> None:
        if self.meter is not None:
            self.meter.probe.send_wakeups_to(None)
        if self.failures is not None:
            self.failures.send_to(None)
            guard.perform(self.failures.record, True)
        if self.peaks is not None and self.trace.exists:
            guard.perform(self.peaks.finish)
        if self.trace.exists and not self.trace.is_held:
            with self.trace.reporting_errors():
                if self.steps is not None and self.loops is not None and self.meter is not None:
                    self.loops.finish()
                    self.steps.sampler.describe_process()
                    self.meter.device.finish()
                summary = self.steps.summary() if self.steps else {}
                self.trace.write("end", **summary, libraries=self._libraries())
        self.stop_counting_garbage()

    def stop_counting_garbage(self) -> None:
        if self.meter is not None:
            with contextlib.suppress(ValueError):
                gc.callbacks.remove(self.meter.probe.on_collection)

    def _libraries(self) -> list[str]:
        if not self.plan.tracks_extensions:
            return []
        with unmocked.open_file("/proc/self/maps", errors="replace") as maps:
            rows = [line.rstrip("\n").split(maxsplit=5) for line in maps]
        return sorted({row[5] for row in rows if len(row) == 6 and "x" in row[1] and row[5].startswith("/")})
