"""Reads the probe's lifetimes. The structure mirrors runner/probe/peak/lifetime.h."""

from __future__ import annotations

import ctypes
import struct
from ctypes import POINTER, c_bool, c_double, c_uint64, c_void_p
from typing import Any

from ..probe import Probe, numbers

STORED = (
    "birth death size site flags origin state last_use use_file use_line gap_start gap_length "
    "last_backward_use"
)
FLAGS, USE_FILE = (STORED.split().index(name) for name in ("flags", "use_file"))
STORED_FLAGS = 0xFFFF
# More than the probe keeps.
ROOM_FOR_WINDOWS = 256


class Lifetime(ctypes.Structure):
    _fields_ = numbers(f"{STORED} address last_sighting operation call outer_call outer_line")


class Journal:
    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        probe.function("start_journal", None)()
        self.take_due_search = probe.function("take_due_search", c_bool)
        # It says whether the last search found the program doing what it had done before.
        self.rest_from_searches = probe.function("rest_from_searches", c_bool, c_double)
        self.share_what_is_used = probe.function("share_what_is_used", None, c_bool)
        self.peak = probe.function("journal_peak", c_uint64)
        self.hidden_bytes = probe.function("hidden_bytes", c_uint64, c_uint64)
        self._sight = probe.function("sight_lifetime", None, c_uint64, POINTER(Lifetime))
        self._copy = probe.function("copy_journal", c_void_p, c_void_p, c_void_p)

    def sight(self, address: int) -> Lifetime:
        """All zero if the probe knows none there."""
        lifetime = Lifetime()
        self._sight(address, lifetime)
        return lifetime

    def fields(self) -> dict[str, Any]:
        times, counts = (c_uint64 * (2 * ROOM_FOR_WINDOWS))(), (c_uint64 * 2)()
        first = self._copy(times, counts)
        data = ctypes.string_at(first, counts[1] * ctypes.sizeof(Lifetime)) if counts[1] else b""
        stored = len(STORED.split())
        rows = [list(row[:stored]) for row in struct.iter_unpack(f"{len(Lifetime._fields_)}Q", data)]
        for row in rows:
            row[FLAGS] &= STORED_FLAGS
        return {
            "windows": [times[2 * index : 2 * index + 2] for index in range(counts[0])],
            "files": [[file, self._probe.path_of(file)] for file in {row[USE_FILE] for row in rows}],
            "lifetimes": rows,
        }
