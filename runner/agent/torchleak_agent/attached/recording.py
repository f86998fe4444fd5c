"""Records a part of the running process, as the agent records all of one under `torchleak run`."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

from .. import calls, guard, startup, unmocked
from ..heap import scopes
from ..imports import AfterImport
from ..patches import Patches
from ..plan import Plan
from ..session import Session
from .attachment import Attachment
from .older_workers import OlderWorkers

WHY_NO_CUPTI = "only `torchleak run` sees CUDA memory that is not a tensor in torch's cache"


@functools.cache
def follow_forks() -> None:
    """Once, since these cannot be taken back."""
    os.register_at_fork(
        before=lambda: calls.session.before_fork(), after_in_child=lambda: calls.session.after_fork()
    )


class Recording:
    """With a place for its steps, only calls of `step` count. Otherwise it finds them as `run` does."""

    def __init__(self, attachment: Attachment, folder: str, step_place: tuple[str, int] = ("", 0)) -> None:
        self._attachment = attachment
        self._probe = attachment.probe
        plan = Plan(
            unmocked.urandom(4).hex(), folder, folder, self._probe.path, *step_place, is_attached=True
        )
        plan.why_no_cupti = WHY_NO_CUPTI
        self._session = Session(plan)
        self._first_live = 0
        self._older_workers: OlderWorkers | None = None
        self._allows_cycles = False
        self.finds_steps = not plan.step_path
        # The probe's serial number as it began.
        self.start = 0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        follow_forks()
        session, patches = self._session, Patches()
        with self._attachment.held():
            try:
                calls.session, guard.report_failure = session, session.trace.report_failure
                guard.perform(self._begin, patches)
                yield
            finally:
                try:
                    session.finish()
                finally:
                    calls.session = calls.IDLE
                    patches.undo()
                    scopes.lent.clear()
                    self._probe.restart()

    def _begin(self, patches: Patches) -> None:
        session, torch = self._session, self._attachment.torch
        # Earlier garbage would pass for the block's, and its fall would hide a rise.
        self._attachment.new_meter(reads_graphs=False).collect()
        self._probe.restart()
        if not session.attach(torch, self._probe):
            return
        assert session.meter is not None
        assert session.steps is not None
        session.meter.may_unpack = self._attachment.may_unpack()
        session.steps.sampler.begin_late()
        startup.hook_into(torch, session, patches)
        if session.plan.step_path:
            self._probe.send_wakeups_to(None)
        patches.on_undo(
            AfterImport("torch._dynamo", functools.partial(startup.keep_from_compiler, [])).cancel
        )
        self._older_workers = OlderWorkers(torch, self._probe)
        self._probe.take_peak()
        self._first_live, self.start = self._probe.counters.live, self._probe.counters.serial

    def step(self, path: str, line: int) -> None:
        plan = self._session.plan
        if not plan.step_path:
            plan.step_path, plan.step_line = path, line
        if self._session.steps is None:
            return
        if self._allows_cycles:
            self._session.steps.meter.collect()
        guard.count(self._session.steps.after_named_line)

    def expect_steps(self, count: int, allows_cycles: bool) -> None:
        """The last gets a sample. If cycles are allowed, each ends with a collection that is not counted."""
        self._allows_cycles = allows_cycles
        if allows_cycles:
            self._session.stop_counting_garbage()
        if self._session.steps is not None:
            self._session.steps.last_step = count

    def limit_rise(self, size: int) -> None:
        """The allocation that takes tensors more than this above their start is explained like a failure."""
        self._probe.limit_tensors(self._first_live + size)
        if self._session.failures is not None:
            self._session.failures.leave_out_what_is_live()

    def lend_variables(self, function: str, path: str, variables: dict[str, Any]) -> None:
        """Chains then start at these, as if that function were running."""
        scopes.lent[:] = [scopes.Scope(function, path, variables, variables)]

    def add_doubts(self) -> bool:
        """Once it has ended, and shown no growth. Says whether the trace has gained any."""
        doubt = self._older_workers.doubt() if self._older_workers else ""
        if doubt:
            self._session.trace.report(doubt)
        return bool(doubt)

    @property
    def blindness(self) -> str:
        """Why tensors may have gone unseen, if so."""
        meter = self._session.meter
        if meter is None:
            return "torchleak cannot see torch's allocations; torch may have another allocator"
        figures = meter.device.figures().get("allocator")
        is_cached = figures is None or (
            figures["backend"] == "native" and "PYTORCH_NO_CUDA_MEMORY_CACHING" not in os.environ
        )
        return "" if is_cached else "the GPU's tensors do not come from torch's caching allocator"

    @property
    def rise(self) -> int:
        """Once it has ended: how far tensors went above their start."""
        return max(0, self._session.steps.peak - self._first_live) if self._session.steps else 0
