"""Counts the steps of training: those of the optimizer, or else backward passes."""

from __future__ import annotations

from threading import get_ident
from typing import Any

from ..weak_table import WeakTable
from .steps import Steps

# An optimizer that sets the pace is replaced after this many steps of others.
LEADER_PATIENCE = 32


class Training:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._time = steps.meter.probe.marker_time
        self.passes = 0
        self.updates = 0
        # Calls of torch.autograd.grad, which are no steps.
        self.gradients = 0
        self.running_passes = 0
        # The probe's time at the end of the last pass.
        self.last_time = 0
        self._passes_by_thread = steps.meter.threads.passes
        self._backwards = 0
        self._usual_backwards = 0
        self._optimizers: WeakTable[int] = WeakTable()
        self._leader = 0
        self._steps_of_others = 0

    def before_pass(self, is_backward: bool) -> None:
        if self._steps.sampling_thread:
            self._steps.wait_for_sample()
        self._passes_by_thread[get_ident()] += 1
        self.running_passes += is_backward

    def after_gradient(self) -> None:
        self._passes_by_thread[get_ident()] -= 1
        self.gradients += 1

    def after_backward(self, is_whole: bool) -> None:
        """It is not whole if it failed, or is part of another."""
        if self.running_passes:
            self._passes_by_thread[get_ident()] -= 1
            self.running_passes -= 1
        if not is_whole:
            return
        self.passes += 1
        self.last_time = self._time.value
        self._backwards += 1
        # While an optimizer steps, backward passes are parts of its steps.
        if self._backwards > 2 * self._usual_backwards:
            self._steps.advance_kind("backward", not self._optimizers.values())

    def after_optimizer(self, optimizer: Any) -> None:
        """Of several optimizers, the newest sets the pace."""
        self._passes_by_thread.setdefault(get_ident(), 0)
        self._steps_of_others += 1
        if id(optimizer) not in self._optimizers or self._steps_of_others > LEADER_PATIENCE:
            self._optimizers.add(id(optimizer), optimizer)
            self._leader = id(optimizer)
        if id(optimizer) == self._leader:
            self.after_update()

    def after_update(self) -> None:
        self.updates += 1
        if self._backwards:
            self._usual_backwards, self._backwards, self._steps_of_others = self._backwards, 0, 0
            self._steps.advance_kind("optimizer", True)
