"""The state of the agent in one process."""

from __future__ import annotations

from typing import Any

from .device import Device
from .meter import Meter
from .plan import Plan
from .probe import Probe
from .steps.sampler import Sampler
from .steps.steps import Loop, Steps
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
        self._loops: dict[tuple[str, int], Loop] = {}
        # Both are None until torch is imported.
        self.meter: Meter | None = None
        self.steps: Steps | None = None
        self._has_training_code = False
        self._results: Results | None = None

    def loop_at(self, path: str, line: int) -> Loop:
        """Known by its place, because a function can be pickled into another process."""
        return self._loops.get((path, line)) or self._loops.setdefault((path, line), Loop(path, line))

    def note_training_code(self) -> None:
        self._has_training_code = True
        if self.steps is not None:
            self.steps.loops_may_stop = False

    def attach(self, torch: Any) -> bool:
        """Whether the probe works with this torch."""
        self.trace.write_lasting("torch", version=str(torch.__version__))
        probe = Probe(self.plan.probe)
        probe.start(self.plan.tracks_extensions, self.plan.tracks_torch)
        if not probe.passes_test(torch):
            probe.stop()
            self.trace.report(
                "the probe did not see a test tensor: LD_PRELOAD was reset, or torch has another allocator"
            )
            return False
        self.meter = self.watches.meter = Meter(torch, probe, Device(torch, self.plan, self.trace))
        self._begin_counting()
        if self.plan.is_compared:
            self.seeds.after_torch(torch)
        return True

    def _begin_counting(self) -> None:
        assert self.meter is not None
        self.steps = Steps(self.plan, self.trace, self.meter, Sampler(self.meter, self.trace, self.watches))
        self.steps.loops_may_stop = not self._has_training_code
        self._results = Results(self.meter, self.trace) if self.plan.is_compared else None

    def forbid_unpacking(self) -> None:
        if self.meter is not None:
            self.meter.may_unpack = False

    def before_backward(self, tensors: Any) -> None:
        assert self.meter is not None
        assert self.steps is not None
        self.steps.before_backward()
        if self.meter.probe.counters.device:
            self.meter.probe.note_backward()
        if (not self.plan.is_compared and not self.plan.claims) or self.meter.device.is_capturing():
            return
        roots = list(tensors) if isinstance(tensors, (list, tuple)) else [tensors]
        self.watches.before_backward(roots)
        if self._results is not None:
            self._results.before_backward(roots)

    def after_optimizer(self, optimizer: Any) -> None:
        if self._results is not None:
            self._results.after_optimizer(optimizer)
        if self.steps is not None:
            self.steps.after_optimizer(optimizer)

    def before_fork(self) -> None:
        if self.meter is not None:
            with self.trace.reporting_errors():
                self.meter.device.before_fork()

    def after_fork(self) -> None:
        self.trace.after_fork()
        self.watches.after_fork()
        self.seeds.after_fork()
        self._loops.clear()
        if self.meter is not None:
            self.meter.device.after_fork()
            self._begin_counting()

    def finish(self) -> None:
        if self.trace.exists:
            with self.trace.reporting_errors():
                if self.steps is not None and self.meter is not None:
                    self.steps.sampler.describe_process(self.meter.probe.sites())
                    self.meter.device.finish()
                summary = self.steps.summary() if self.steps else {}
                self.trace.write("end", **summary, libraries=self._libraries())
        if self.meter is not None:
            self.meter.stop()

    def _libraries(self) -> list[str]:
        if not self.plan.tracks_extensions:
            return []
        with open("/proc/self/maps", errors="replace") as maps:
            rows = [line.rstrip("\n").split(maxsplit=5) for line in maps]
        return sorted({row[5] for row in rows if len(row) == 6 and "x" in row[1] and row[5].startswith("/")})
