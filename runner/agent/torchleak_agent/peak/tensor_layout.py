"""Finds where this torch keeps a tensor's memory and an operator's inputs, by their known addresses."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from ..frame_layout import WORD
from ..probe import Probe
from .raw_memory import words_at

FUNCTIONS = {
    "name_of": "_ZNK2at14RecordFunction4nameEv",
    "requires_gradient": "_ZNK3c1010TensorImpl13requires_gradEv",
    "is_recording_graph": "_ZN3c108GradMode10is_enabledEv",
}
OFFSETS = (
    "object_to_tensor tensor_to_storage storage_to_data record_to_inputs list_to_items tensor_tag list_tag"
)
WORDS_OF_RECORD = 64
TAG_BITS = 0xFFFFFFFF
SHOW_RECORD = ctypes.CFUNCTYPE(None, ctypes.c_size_t)


class TensorLayout(ctypes.Structure):
    """Mirrors runner/probe/peak/tensor_layout.h."""

    _fields_ = [(name, ctypes.c_void_p) for name in FUNCTIONS] + [
        (name, ctypes.c_int64) for name in OFFSETS.split()
    ]


def offset_of(wanted: int, address: int) -> int:
    return WORD * words_at(address, 8).index(wanted)


def read_record(probe: Probe, operate: Callable[[], Any], read: Callable[[int], None]) -> None:
    """Calls `read` with the record of the operator that `operate` calls, while its inputs are there."""
    errors: list[str] = []

    def read_first(record: int) -> None:
        show(None)
        try:
            read(record)
            errors.clear()
        except (ValueError, StopIteration):
            errors[:] = ["its inputs were not found"]

    show = probe.function("show_records_to", None, ctypes.c_void_p)
    callback = SHOW_RECORD(read_first)
    errors.append("no operator was seen")
    show(callback)
    try:
        operate()
    finally:
        show(None)
    if errors:
        raise ValueError(errors[0])


def find_layout(torch: Any, library: ctypes.CDLL, probe: Probe) -> TensorLayout:
    """Raises ValueError or AttributeError rather than guess."""
    layout = TensorLayout(*(ctypes.cast(library[name], ctypes.c_void_p) for name in FUNCTIONS.values()))
    one, other = (torch.zeros(2, device="cpu") for _ in range(2))
    storage = one.untyped_storage()._cdata
    layout.object_to_tensor = offset_of(one._cdata, id(one))
    layout.tensor_to_storage = offset_of(storage, one._cdata)
    layout.storage_to_data = offset_of(one.data_ptr(), storage)
    both = [one._cdata, other._cdata]

    def find_inputs(record: int) -> None:
        words = words_at(record, WORDS_OF_RECORD)
        index = next(
            index
            for index, (first, count) in enumerate(zip(words, words[1:]))
            if count == len(both) and words_at(first, 4)[::2] == both
        )
        layout.record_to_inputs = WORD * index
        layout.tensor_tag = words_at(words[index], 2)[1] & TAG_BITS

    def find_items(record: int) -> None:
        (first,) = words_at(record + layout.record_to_inputs, 1)
        items, tag = words_at(first, 2)
        words = words_at(items, 8)
        layout.list_tag = tag & TAG_BITS
        layout.list_to_items = WORD * next(
            index
            for index, (begin, end) in enumerate(zip(words, words[1:]))
            if end - begin == 4 * WORD and words_at(begin, 4)[::2] == both
        )

    read_record(probe, lambda: torch.mul(one, other), find_inputs)
    read_record(probe, lambda: torch.cat([one, other]), find_items)
    return layout
