"""Finds where this interpreter keeps its frames, by searching its structures for addresses that are known."""

from __future__ import annotations

import ctypes
import sys
import types

WORD = ctypes.sizeof(ctypes.c_void_p)
FUNCTIONS = {
    "thread_state": "PyGILState_GetThisThreadState",
    "line_of": "PyCode_Addr2Line",
    "location_of": "PyCode_Addr2Location",
    "length_of": "PyUnicode_GetLength",
    "character_of": "PyUnicode_ReadChar",
}
OFFSETS = (
    "state_to_c_frame to_frame frame_to_previous frame_to_code frame_to_instruction object_to_type "
    "code_to_file code_to_instructions instruction_size"
)
NEWEST_KNOWN = (3, 14)


class FrameLayout(ctypes.Structure):
    """Mirrors runner/probe/python_frames.h."""

    _fields_ = [(name, ctypes.c_void_p) for name in (*FUNCTIONS, "code_type")] + [
        (name, ctypes.c_int64) for name in OFFSETS.split()
    ]


def word_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def offset_of(wanted: int, address: int, words: int) -> int:
    """The low bits of a pointer may be a tag."""
    return WORD * [word_at(address + WORD * index) & -WORD for index in range(words)].index(wanted)


def data_of(frame: types.FrameType) -> int:
    """From Python 3.11 on, a frame object only points to the frame, in the word after `f_back`."""
    if sys.hexversion < 0x030B0000:
        return id(frame)
    return word_at(id(frame) + object.__basicsize__ + WORD)


def find_instruction(layout: FrameLayout, caller: types.FrameType) -> None:
    """The caller stands still while this runs, so its position is known."""
    data = data_of(caller)
    if sys.hexversion >= 0x030B0000:
        layout.code_to_instructions = types.CodeType.__basicsize__
        position = id(caller.f_code) + layout.code_to_instructions + caller.f_lasti
        layout.frame_to_instruction = WORD * [word_at(data + WORD * index) for index in range(10)].index(
            position
        )
        return
    layout.instruction_size = 2 if sys.hexversion >= 0x030A0000 else 1
    numbers = list((ctypes.c_int32 * 30).from_address(data))
    # The search starts after the pointers and the reference count.
    layout.frame_to_instruction = 4 * numbers.index(caller.f_lasti // layout.instruction_size, 24)


def find_layout() -> FrameLayout | None:
    """None where a guess could crash the program. Bytes are then counted without their lines."""
    if sys.version_info[:2] > NEWEST_KNOWN or WORD != 8 or object.__basicsize__ != 2 * WORD:
        return None
    api = ctypes.PyDLL(None)
    layout = FrameLayout(code_type=id(types.CodeType), object_to_type=WORD, state_to_c_frame=-1)
    for field, name in FUNCTIONS.items():
        setattr(layout, field, ctypes.cast(getattr(api, name, 0), ctypes.c_void_p))
    state = ctypes.PYFUNCTYPE(ctypes.c_size_t)(layout.thread_state)()
    here, code = data_of(sys._getframe()), find_layout.__code__
    try:
        layout.frame_to_code = offset_of(id(code), here, 8)
        layout.code_to_file = offset_of(id(code.co_filename), id(code), types.CodeType.__basicsize__ // WORD)
        find_instruction(layout, sys._getframe())
        find_links(layout, state, here)
    except ValueError:
        return None
    return layout


def find_links(layout: FrameLayout, state: int, caller: int) -> None:
    here = data_of(sys._getframe())
    layout.frame_to_previous = offset_of(caller, here, 8)
    # Both are read in place: a helper's frame would be the current one.
    if 0x030B0000 <= sys.hexversion < 0x030D0000:
        layout.state_to_c_frame = 7 * WORD
        state = ctypes.c_size_t.from_address(state + layout.state_to_c_frame).value
    layout.to_frame = WORD * (ctypes.c_size_t * 16).from_address(state)[:].index(here)
