"""Reads the preloaded host probe. The structures mirror those in runner/probe."""

from __future__ import annotations

import ctypes
import gc
import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_uint8, c_uint32, c_uint64, c_void_p, py_object
from typing import Any

from . import ownership
from .frame_layout import find_layout
from .modes import without_modes

PYTHON_API = (
    "Py_AddPendingCall PyObject_CallObject Py_DecRef PyErr_Clear PyGILState_Check PyGILState_Ensure "
    "PyGILState_Release PyList_Size PyList_GetItem PyList_Append PyObject_Type PyType_IsSubtype"
)
NOTHING, TENSORS_AND_EXTENSIONS, TENSORS_AND_BUFFERS, ALL_LIBRARIES = range(4)
LEVEL_BYTES = 24
# The first sites have no origin. The last of them is on the GPU.
SHARED_SITES = 3


def numbers(names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint64) for name in names.split()]


class Counters(ctypes.Structure):
    _fields_ = numbers("live peak allocated serial sites lost device least_blocks collected")

    def live_on(self, is_device: bool) -> int:
        return int(self.device if is_device else self.live - self.device)


class Block(ctypes.Structure):
    _fields_ = numbers("address size serial site")


class Site(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("inner_file", "inner_line", "own_file", "own_line")),
        ("native", c_uint64 * 6),
        ("is_on_device", c_uint8),
        ("is_buffer", c_uint8),
        ("is_in_torch", c_uint8),
        *numbers("largest_block last_use"),
    )


class Marker(ctypes.Structure):
    _fields_ = (
        *numbers("stack ticks first_time previous_time last_time thread wake_at wake_above"),
        ("is_due", ctypes.c_bool),
    )


class Probe:
    def __init__(self, path: str) -> None:
        # PyDLL keeps the GIL, so no other Python thread runs in the middle of a reading.
        self._library = ctypes.PyDLL(path)
        self._layout = find_layout()
        self._track = self.function("track", None, c_uint8)
        self._read_frames = self.function("read_frames", None, c_void_p)
        self._block = self.function("block", None, c_uint64, POINTER(Block))
        self._site = self.function("site", None, c_uint64, POINTER(Site))
        self._file = self.function("file", c_char_p, c_uint32)
        self._module = self.function("module", c_char_p, c_uint64, POINTER(c_uint64))
        self._heap = self.function("heap", None, POINTER(c_uint64))
        self._find_instances = self.function("find_instances", None, py_object, py_object, py_object)
        self._levels = self.function("levels", c_void_p)()
        # These two wait for a thread that needs the GIL.
        self._send_wakeups_to = ctypes.CDLL(path).torchleak_send_wakeups_to
        self.note_replay = ctypes.CDLL(path).torchleak_note_replay
        self.note_replay.restype, self.note_replay.argtypes = None, (c_uint64,)
        self.take_peak = self.function("take_peak", c_uint64)
        self.limit_tensors = self.function("limit_tensors", None, c_uint64)
        self.on_collection = self.function("on_collection", None, ctypes.c_wchar_p, py_object)
        self.set_inspecting = self.function("set_inspecting", ctypes.c_bool, ctypes.c_bool)
        self.note_backward = self.function("note_backward", None)
        self.untouched_bytes = self.function("untouched_bytes", c_uint64)
        self.take_due_marker = self.function("take_due_marker", POINTER(Marker))
        self.forget_markers = self.function("forget_markers", None)
        self.note_frames_read = self.function("note_frames_read", None)
        self.marker_time: c_uint64 = self.function("marker_time", POINTER(c_uint64))().contents
        self.counters: Counters = self.function("counters", POINTER(Counters))().contents
        self._describe_interpreter()

    def function(self, name: str, result: Any, *parameters: Any) -> Any:
        function = self._library[f"torchleak_{name}"]
        function.restype, function.argtypes = result, parameters
        return function

    def _describe_interpreter(self) -> None:
        add_folder = self.function("add_folder", None, c_char_p, c_uint8)
        for prefix, owner in ownership.folders():
            add_folder(prefix.encode("utf-8", "surrogatepass"), owner)
        api = [ctypes.cast(ctypes.pythonapi[name], c_void_p) for name in PYTHON_API.split()]
        self.function("use_python", None, c_void_p)((c_void_p * len(api))(*api))

    def start(self, tracks_extensions: bool, tracks_torch: bool) -> None:
        self._read_frames(None if self._layout is None else byref(self._layout))
        self._track(
            ALL_LIBRARIES
            if tracks_torch
            else TENSORS_AND_EXTENSIONS
            if tracks_extensions
            else TENSORS_AND_BUFFERS
        )

    def stop(self) -> None:
        self._track(NOTHING)
        self._read_frames(None)

    def send_wakeups_to(self, function: Callable[[], None] | None) -> None:
        """The function must last as long as the interpreter."""
        self._send_wakeups_to(None if function is None else py_object(function))

    def passes_test(self, torch: Any) -> bool:
        """A torch with another allocator would read as one that never allocates."""
        with without_modes(torch):
            tensor = torch.empty(4096, dtype=torch.uint8, device="cpu")
            address = tensor.data_ptr()
        was_seen = self.block(address).size >= 4096
        del tensor
        return bool(was_seen and not self.block(address).address)

    def block(self, address: int) -> Block:
        """All zero if the probe knows none there."""
        block = Block()
        self._block(address, block)
        return block

    def heap(self) -> tuple[int, int]:
        """The bytes in use on malloc's heap, and those with the allocator's reserve."""
        figures = (c_uint64 * 2)()
        self._heap(figures)
        return figures[0], figures[1]

    def instances_of(self, bases: list[type]) -> list[Any]:
        """Among the objects that the collector tracks."""
        found: list[Any] = []
        self._find_instances(gc.get_objects, bases, found)
        return found

    def levels(self) -> bytes:
        """For each site, three numbers: its bytes, its blocks, and its bytes that collections have freed."""
        return ctypes.string_at(self._levels, LEVEL_BYTES * self.counters.sites)

    def site(self, number: int) -> Site:
        site = Site()
        self._site(number, site)
        return site

    def lines_of(self, place: ctypes.Structure) -> dict[str, Any]:
        return {
            "path": self.path_of(place.inner_file),
            "line": place.inner_line,
            "own_path": self.path_of(place.own_file),
            "own_line": place.own_line,
        }

    def describe(self, site: Site) -> dict[str, Any]:
        return {
            **self.lines_of(site),
            "device": bool(site.is_on_device),
            "buffer": bool(site.is_buffer),
            "in_torch": bool(site.is_in_torch),
            "native": [self._code_at(address) for address in site.native if address],
        }

    def path_of(self, file: int) -> str:
        return ownership.full_path(self._file(file).decode("utf-8", "replace"))

    def _code_at(self, address: int) -> dict[str, Any]:
        offset = c_uint64()
        path = os.fsdecode(self._module(address, offset))
        return {"library": os.path.abspath(path), "offset": offset.value}
