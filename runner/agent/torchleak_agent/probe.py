"""Reads the preloaded host probe. The structures mirror runner/probe/ledger.h."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any

from . import ownership
from .frame_layout import find_layout


class Counters(ctypes.Structure):
    _fields_ = [
        (name, c_uint64)
        for name in ("live", "peak", "allocated", "serial", "sites", "lost", "device", "least_blocks")
    ]


class Block(ctypes.Structure):
    _fields_ = [(name, c_uint64) for name in ("address", "size", "serial", "site")]


class Site(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("inner_file", "inner_line", "own_file", "own_line")),
        ("native", c_uint64 * 6),
        ("is_on_device", c_uint8),
        ("bytes", c_uint64),
        ("blocks", c_uint64),
    )


class Probe:
    def __init__(self, path: str) -> None:
        # PyDLL keeps the GIL, so no other Python thread runs in the middle of a reading.
        self._library = ctypes.PyDLL(path)
        self._track = self._function("track", None, c_uint8)
        self._read_frames = self._function("read_frames", None, c_void_p)
        self._block = self._function("block", None, c_uint64, POINTER(Block))
        self._site = self._function("site", None, c_uint64, POINTER(Site))
        self._file = self._function("file", c_char_p, c_uint32)
        self._module = self._function("module", c_char_p, c_uint64, POINTER(c_uint64))
        self.take_peak = self._function("take_peak", c_uint64)
        self.on_collection = self._function("on_collection", None, ctypes.c_wchar_p, ctypes.py_object)
        self.collected = self._function("collected", c_uint64)
        self.note_backward = self._function("note_backward", None)
        self._heap = self._function("heap", None, POINTER(c_uint64))
        self.counters: Counters = self._function("counters", POINTER(Counters))().contents

    def _function(self, name: str, result: Any, *parameters: Any) -> Any:
        function = self._library[f"torchleak_{name}"]
        function.restype, function.argtypes = result, parameters
        return function

    def start(self, tracks_extensions: bool, tracks_torch: bool) -> None:
        add_folder = self._function("add_folder", None, c_char_p, c_uint8)
        for prefix, owner in ownership.folders():
            add_folder(prefix.encode("utf-8", "surrogatepass"), owner)
        layout = find_layout()
        self._read_frames(None if layout is None else byref(layout))
        self._track(4 if tracks_torch else 2 if tracks_extensions else 1)

    def stop(self) -> None:
        self._track(0)
        self._read_frames(None)

    def passes_test(self, torch: Any) -> bool:
        """A torch with another allocator would read as one that never allocates."""
        tensor = torch.empty(4096, dtype=torch.uint8, device="cpu")
        address = tensor.data_ptr()
        was_seen = self.block(address).size >= 4096
        del tensor
        return bool(was_seen and not self.block(address).address)

    def heap_bytes(self) -> int:
        figures = (c_uint64 * 2)()
        self._heap(figures)
        return int(figures[0])

    def block(self, address: int) -> Block:
        """All zero if the probe knows none there."""
        block = Block()
        self._block(address, block)
        return block

    def sites(self) -> list[Site]:
        sites = [Site() for _ in range(self.counters.sites)]
        for number, site in enumerate(sites):
            self._site(number, site)
        return sites

    def describe(self, site: Site) -> dict[str, Any]:
        return {
            "path": self._path_of(site.inner_file),
            "line": site.inner_line,
            "own_path": self._path_of(site.own_file),
            "own_line": site.own_line,
            "device": bool(site.is_on_device),
            "native": [self._code_at(address) for address in site.native if address],
        }

    def _path_of(self, file: int) -> str:
        path: str = self._file(file).decode("utf-8", "replace")
        return path if not path or path.startswith("<") else os.path.abspath(path)

    def _code_at(self, address: int) -> dict[str, Any]:
        offset = c_uint64()
        path = os.fsdecode(self._module(address, offset))
        return {"library": os.path.abspath(path), "offset": offset.value}
