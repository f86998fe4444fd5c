"""Tells the probe of the tensors that were there before it, or each replacement of one would be a rise."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Iterator
from typing import Any

from .. import ownership
from ..device import uses_cuda
from ..heap.references import TENSOR
from ..heap.walk import Walk
from ..meter import Meter
from .late_probe import LateProbe


def device_blocks(torch: Any) -> Iterator[tuple[int, int]]:
    # Only torch's own cache has a list of its blocks.
    with contextlib.suppress(RuntimeError):
        for segment in torch.cuda.memory_snapshot() if uses_cuda(torch) else []:
            address = segment["address"]
            for block in segment["blocks"]:
                if block["state"] == "active_allocated":
                    yield address, block["size"]
                address += block["size"]


def adopt_tensors(meter: Meter, probe: LateProbe) -> None:
    for address, size in device_blocks(meter.torch):
        probe.adopt(address, size, True)
    with meter.inspecting() as references:
        walk = Walk(references).visit(references.torch_objects(), references.data_children)
        for tensor in walk.of_kind(TENSOR):
            address, size = references.storage(tensor)
            if not address or references.is_on_device(tensor):
                continue
            # The sampler counts shared memory by its segments.
            if tensor.layout != meter.torch.strided or not tensor.is_shared():
                probe.adopt(address, size, False)


def may_have_unpack_hooks(torch: Any, probe: LateProbe) -> bool:
    """Before `SavedTensor.data`, reading a graph runs its hooks. Those of older graphs show only by name."""
    if hasattr(getattr(torch._C._autograd, "SavedTensor", None), "data"):
        return False
    folders = ownership.folders()
    return any(
        "unpack" in function.__name__
        and (
            ownership.is_own(function.__code__.co_filename, folders)
            or ("<locals>" in function.__qualname__ and function.__closure__ is not None)
        )
        for function in probe.instances_of([types.FunctionType])
    )
