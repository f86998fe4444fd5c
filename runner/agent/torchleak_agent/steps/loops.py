"""Gives a clock to each loop that is no part of a step, by the markers of runner/probe/recurrence.h."""

from __future__ import annotations

import sys

from .. import guard, ownership, unmocked
from ..probe import Marker
from .clock import DENSE_STEPS, Clock
from .stacks import Place, Stack
from .steps import Steps
from .stopping import own_code_trains
from .training import Training

NEVER = 2**64 - 1
MAX_LOOPS = 4096
# Beyond these, one call's repetitions are not followed one by one.
MAX_REPEATS_IN_CALL = 64
# A loop that goes on after so few backward passes or updates makes their input: a rollout, or a sequence.
PASSES_OF_ONE_STEP = 2
UPDATES_OF_ONE_STEP = 2


class Loop:
    def __init__(self, marker: Marker) -> None:
        self.marker = marker
        self.stack = marker.stack
        self.first_time = marker.first_time
        self.clock: Clock | None = None
        self.place: Place | None = None
        self.steps = 1
        self.ticks_per_step = 1.0
        # As they were at its last step. No time is 0, and both are after it has slept.
        self.ticks = marker.ticks - 1
        self.times = (0, 0)
        self.passes = 0
        self.updates = 0
        self.gradients = 0
        self.call = 0
        self.repeats_in_call = 0
        self.is_layer = False
        self.outlasts_set_up = False
        self.feeds_gradients = False
        self.woken = (0, 0.0)
        # The tensor bytes that were live, and that had been allocated, as its clock began.
        self.start = (0, 0)

    def sleep(self) -> None:
        """For ever longer, in case the reason ends."""
        self.marker.wake_at, self.marker.wake_above = 2 * self.marker.ticks, NEVER
        self.times = (0, 0)

    def is_striding(self) -> bool:
        """The probe counts its steps, and wakes the agent only for some."""
        return self.steps > DENSE_STEPS and self.times[1] > 0 and self.marker.stack == self.stack

    def latest_times(self) -> tuple[int, int]:
        return (self.marker.previous_time, self.marker.last_time) if self.is_striding() else self.times

    def steps_by_now(self) -> int:
        unseen = (self.marker.ticks - self.ticks) / self.ticks_per_step if self.is_striding() else 0
        return self.steps + round(unseen)


class Loops:
    def __init__(self, steps: Steps, training: Training) -> None:
        self._steps = steps
        self._training = training
        self._probe = steps.meter.probe
        self._folders = ownership.folders()
        self._loops: dict[int, Loop] = {}
        self._latest: list[Loop] = []
        self._inside_steps: set[Place | None] = set()
        self._trains: bool | None = None

    def on_wakeup(self) -> None:
        stepped: list[Loop] = []
        guard.perform(self._read_markers, stepped)
        for loop in stepped:
            assert loop.clock is not None
            self._steps.advance(loop.clock, loop.steps, self._may_stop(loop))
            self._plan_wakeup(loop, loop.clock)

    def finish(self) -> None:
        for loop in self._loops.values():
            if loop.clock is not None:
                loop.clock.step = max(loop.clock.step, loop.steps_by_now())

    def _read_markers(self, stepped: list[Loop]) -> None:
        if len(self._loops) > MAX_LOOPS:
            self._loops = {
                key: one for key, one in self._loops.items() if one.marker.stack == key or one.clock
            }
        while pointer := self._probe.take_due_marker():
            marker = pointer.contents
            loop = self._loops.get(marker.stack) or self._loops.setdefault(marker.stack, Loop(marker))
            loop.marker = marker
            if self._takes_step(loop):
                stepped.append(loop)
        self._probe.note_frames_read()

    def _takes_step(self, loop: Loop) -> bool:
        marker, since = loop.marker, loop.times[1] or loop.marker.previous_time
        # Outside the main thread, each block of one call can wake the agent.
        if marker.ticks == loop.ticks or self._steps.meter.is_recording_graph():
            return False
        if self._belongs_to_training(loop, since) or not (loop.clock or self._steps.may_count("loop")):
            loop.sleep()
            return False
        stack = Stack(sys._current_frames().get(marker.thread), self._folders, loop.outlasts_set_up)
        call, is_first = stack.call_number(), loop.times[1] == 0
        if call and call == loop.call:
            self._note_repeat_in_call(loop)
            return False
        if self._gives_way(loop, since):
            loop.sleep()
            return False
        self._count(loop, call)
        # Whether the tick before was in another call shows only at the next.
        if is_first and (call or marker.last_time == marker.previous_time + 1):
            return False
        if loop.clock is None:
            loop.place = loop.place or stack.place()
            if not self._deserves_clock(loop):
                loop.sleep()
                return False
            self._start_clock(loop, loop.place)
        return True

    def _deserves_clock(self, loop: Loop) -> bool:
        """Not a line that runs only in some passes of a loop that has one."""
        return loop.place not in self._inside_steps and not any(
            other.clock and other.place == loop.place and other.latest_times()[0] > loop.times[0]
            for other in self._latest
        )

    def _belongs_to_training(self, loop: Loop, since: int) -> bool:
        training = self._training
        if training.running_passes:
            return True
        if training.last_time < since:
            return False
        if loop.clock is None or loop.times[1] == 0:
            return True
        if (
            training.passes - loop.passes > PASSES_OF_ONE_STEP
            and not 0 < training.updates - loop.updates <= UPDATES_OF_ONE_STEP
        ):
            return False
        self._steps.trace.write("inner_loop", clock=loop.clock.number)
        self._inside_steps.add(loop.place)
        loop.clock = None
        return True

    @staticmethod
    def _note_repeat_in_call(loop: Loop) -> None:
        if loop.clock is None and not loop.is_layer:
            loop.steps = 1
        loop.is_layer = True
        loop.repeats_in_call += 1
        if loop.repeats_in_call <= MAX_REPEATS_IN_CALL:
            return
        if loop.outlasts_set_up:
            loop.sleep()
        else:
            loop.outlasts_set_up, loop.is_layer = True, loop.clock is not None

    def _gives_way(self, loop: Loop, since: int) -> bool:
        """Of two that tick in turn, the one nearer to the head of the loop stays."""
        for other in self._latest:
            if other is loop or other.clock is None:
                continue
            previous, last = other.latest_times()
            # An inner loop also sees one tick of the outer, whenever it begins again.
            is_in_turn = previous < since < last and (loop.clock is None or loop.times[0] < previous)
            if is_in_turn or (loop.is_layer and since < last and other.is_striding()):
                if (other.is_layer, other.first_time) < (loop.is_layer, loop.first_time):
                    return True
                other.sleep()
        return False

    def _count(self, loop: Loop, call: int) -> None:
        marker = loop.marker
        steps = max(loop.steps + 1, loop.steps_by_now())
        if steps <= DENSE_STEPS and loop.times[1]:
            loop.ticks_per_step += (marker.ticks - loop.ticks - loop.ticks_per_step) / (steps - 2 or 1)
        training = self._training
        if (
            loop.clock
            and not loop.feeds_gradients
            and 0 < training.gradients - loop.gradients <= PASSES_OF_ONE_STEP
        ):
            loop.feeds_gradients = True
            self._steps.trace.write("feeds_gradients", clock=loop.clock.number)
        loop.steps, loop.ticks = steps, marker.ticks
        loop.passes, loop.updates, loop.gradients = training.passes, training.updates, training.gradients
        loop.times = (loop.times[1] or marker.previous_time, marker.last_time)
        loop.call, loop.repeats_in_call = call, 0
        marker.wake_at = 0
        self._latest = [loop, *(other for other in self._latest[:15] if other is not loop)]

    def _start_clock(self, loop: Loop, place: Place) -> None:
        loop.clock = self._steps.new_clock(place.kind, path=place.path, line=place.line, depth=place.depth)
        loop.start = self._probe.counters.live, self._probe.counters.allocated
        if self._steps.plan.max_steps and self._trains is None:
            self._trains = own_code_trains(self._folders)

    def _may_stop(self, loop: Loop) -> bool:
        """A loop may be loading data or weights, with the job still to come."""
        counters = self._probe.counters
        computes = 10 * (counters.live - loop.start[0]) < counters.allocated - loop.start[1]
        return (
            not self._trains
            and not self._training.passes
            and (computes or bool(loop.place and loop.place.is_own))
        )

    def _plan_wakeup(self, loop: Loop, clock: Clock) -> None:
        """The probe alone counts the steps that have no record, for about a second at most."""
        marker, now = loop.marker, unmocked.monotonic()
        stride = min(clock.next_step, self._steps.plan.max_steps or NEVER) - loop.steps
        if loop.steps > DENSE_STEPS and loop.times[1]:
            in_a_second = (loop.steps - loop.woken[0]) / max(now - loop.woken[1], 1e-6)
            marker.wake_at = loop.ticks + max(0, int(min(stride, in_a_second) * loop.ticks_per_step))
            marker.wake_above = clock.next_high
        loop.woken = (loop.steps, now)
