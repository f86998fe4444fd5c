"""Reads and writes memory through a pipe, so that a wrong address gives an error and no crash."""

from __future__ import annotations

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterator

from ..frame_layout import WORD

libc = ctypes.PyDLL(None)
libc.read.argtypes = libc.write.argtypes = (ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t)


@contextlib.contextmanager
def pipe() -> Iterator[tuple[int, int]]:
    ends = os.pipe()
    try:
        yield ends
    finally:
        for end in ends:
            os.close(end)


def words_at(address: int, count: int) -> list[int]:
    """Zeros if they cannot be read."""
    with pipe() as (source, sink):
        if libc.write(sink, address, WORD * count) != WORD * count:
            return [0] * count
        return list(struct.unpack(f"{count}N", os.read(source, WORD * count)))


def write_word(address: int, value: int) -> bool:
    with pipe() as (source, sink):
        os.write(sink, struct.pack("N", value))
        return bool(libc.read(source, address, WORD) == WORD)
