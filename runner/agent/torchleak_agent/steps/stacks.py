"""Reads the stack of an allocation that recurs: the call that it is part of, and the loop around it."""

from __future__ import annotations

import dis
import inspect
import itertools
import os
import types
from typing import Any, NamedTuple

from .. import ownership
from ..ownership import Owner

# What repeats inside one call of these goes over layers, parameters or the samples of a batch.
PARTS_OF_A_STEP = frozenset(("forward", "_call_impl", "_next_data", "deepcopy"))
# Python allows no more blocks inside one another.
MAX_NESTING = 20


class CallTag:
    """Stands in a frame's `f_trace`, where it is the one thing that tells a call from the next."""

    numbers = itertools.count(1)

    def __init__(self) -> None:
        self.number = next(self.numbers)

    def __call__(self, *_: Any) -> None:
        """A tracer that starts later may call it."""


def is_generator(frame: types.FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_GENERATOR) and frame.f_code.co_name != "<genexpr>"


class Place(NamedTuple):
    kind: str
    path: str = ""
    line: int = 0
    # A loop inside another has the greater.
    depth: int = 0
    is_own: bool = False


def loop_around(frame: types.FrameType) -> tuple[int, int] | None:
    """The line of the innermost loop that the frame is in, and how many loops it is in."""
    code, here = frame.f_code, frame.f_lasti
    loops = []
    for instruction in dis.get_instructions(code):
        start, end = instruction.offset, instruction.argval
        if instruction.opname == "FOR_ITER":
            loops.append((start, end, start))
        elif "JUMP" in instruction.opname and "NO_INTERRUPT" not in instruction.opname and end < start:
            loops.append((end, start, start))
    around = [loop for loop in loops if loop[0] <= here <= loop[1]]
    if not around:
        return None
    start, _, jump = max(around)
    starts = [(offset, line) for offset, line in dis.findlinestarts(code) if line]
    lines = [max(one for one in starts if one[0] <= offset)[1] for offset in (start, jump)]
    return min(lines), len({loop[0] for loop in around})


class Stack:
    """Its frames go from the innermost outwards. It keeps their variables alive, so it must not be kept."""

    def __init__(
        self, frame: types.FrameType | None, folders: list[tuple[str, Owner]], is_long: bool
    ) -> None:
        """The user's constructor may run the whole job, so a long loop in it is no set-up."""
        self._folders = folders
        self._constructors = (Owner.LIBRARY,) if is_long else (Owner.LIBRARY, Owner.USER)
        self._frames: list[types.FrameType] = []
        # Beyond `_bootstrap`, a forked process has the frames of its parent.
        while frame is not None and frame.f_code.co_name != "_bootstrap":
            if not frame.f_code.co_filename.startswith(ownership.AGENT_FOLDER):
                self._frames.append(frame)
            frame = frame.f_back
        self._call = self._find_call()

    def _owner_of(self, frame: types.FrameType) -> Owner:
        return ownership.owner_of(frame.f_code.co_filename, self._folders)

    def _find_call(self) -> int:
        """The index of the outermost part of a step, else of the call into torch, else -1."""
        for index, frame in reversed(list(enumerate(self._frames))):
            name = frame.f_code.co_name
            # The standard library's servers handle a request inside a constructor.
            is_torch = str(frame.f_globals.get("__name__")).startswith("torch.")
            # A worker of xdist runs the top level of a module that it has not imported.
            is_module = name == "<module>" and frame.f_globals.get("__spec__") is not None
            is_import = is_module and frame.f_globals.get("__name__") != "__main__"
            is_set_up = (is_import and self._owner_of(frame) != Owner.USER) or (
                name == "__init__" and (is_torch or self._owner_of(frame) in self._constructors)
            )
            if is_set_up or name in PARTS_OF_A_STEP:
                return index
        return (
            len(list(itertools.takewhile(lambda one: self._owner_of(one) == Owner.RUNTIME, self._frames))) - 1
        )

    def call_number(self) -> int:
        """The same for as long as one call lasts. 0 outside any."""
        if self._call < 0:
            return 0
        frame = self._frames[self._call]
        if frame.f_trace is None:
            frame.f_trace = CallTag()
        # A debugger or a coverage tool may have the place.
        return frame.f_trace.number if isinstance(frame.f_trace, CallTag) else id(frame)

    def place(self) -> Place:
        """The loop, or the line itself where C code or a server's threads repeat it."""
        outside = [
            frame for frame in self._frames[self._call + 1 :] if self._owner_of(frame) != Owner.RUNTIME
        ]
        # A generator's loop feeds another.
        for frame in sorted(outside, key=is_generator):
            if loop := loop_around(frame):
                depth = MAX_NESTING * (len(self._frames) - self._frames.index(frame)) + loop[1]
                return self._place("loop", frame, loop[0], depth)
        own = [frame for frame in outside if self._owner_of(frame) == Owner.USER] or outside or self._frames
        return self._place("allocation", own[0], own[0].f_lineno, 0) if own else Place("allocation")

    def _place(self, kind: str, frame: types.FrameType, line: int, depth: int) -> Place:
        path = frame.f_code.co_filename
        real = path if path.startswith("<") else os.path.realpath(path)
        return Place(kind, real, line, depth, self._owner_of(frame) == Owner.USER)
