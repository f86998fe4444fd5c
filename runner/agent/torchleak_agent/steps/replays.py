"""Counts the replay of a CUDA graph as what was captured in it, since a replay runs none of that code."""

from __future__ import annotations

from typing import NamedTuple

from .steps import Steps
from .training import Training


class Work(NamedTuple):
    tensor_bytes: int = 0
    passes: int = 0
    updates: int = 0


class Replays:
    def __init__(self, steps: Steps, training: Training) -> None:
        self._steps = steps
        self._training = training
        # By a graph's id. One that takes over the id of another is captured before it is replayed.
        self._at_start: dict[int, Work] = {}
        self._captured: dict[int, Work] = {}

    def _work_so_far(self) -> Work:
        return Work(self._steps.meter.probe.counters.allocated, self._training.passes, self._training.updates)

    def before_capture(self, graph: object) -> None:
        self._steps.meter.device.begin_capture(graph)
        self._steps.wait_for_sample()
        self._at_start[id(graph)] = self._work_so_far()

    def after_capture(self, graph: object) -> None:
        self._steps.meter.device.end_capture(graph)
        if (start := self._at_start.pop(id(graph), None)) is not None:
            self._captured[id(graph)] = Work(*(now - then for now, then in zip(self._work_so_far(), start)))

    def after_replay(self, graph: object) -> None:
        work = self._captured.get(id(graph), Work())
        self._steps.meter.probe.note_replay(work.tensor_bytes)
        if work.passes and not self._training.running_passes:
            self._training.after_backward(True)
        if work.updates:
            self._training.after_update()
