"""Records what a run computes, for comparison with another: its losses, and digests of its parameters."""

from __future__ import annotations

import contextlib
import math
import operator
import zlib
from collections.abc import Iterable
from typing import Any

from ..heap.references import read
from ..heap.walk import leaves_behind
from ..meter import Meter
from ..trace import Trace

MAX_LOSSES = 256
# Each of the first updates has a digest, and then one for each 5% more.
DENSE_UPDATES = 64
SPACING = 1.05
VALUES_PER_TENSOR = 1024
GROUPS = 16
WEIGHTS = [math.cos(index * index) for index in range(VALUES_PER_TENSOR)]


def spread_values(parameter: Any) -> list[float]:
    """A view is read, because a copy or a cast of the whole tensor would raise the peak that is measured."""
    # Sparse, lazy, meta and released tensors have nothing to read.
    with contextlib.suppress(Exception):
        shard = read(parameter, "_local_tensor")
        tensor = (parameter if shard is None else shard).detach()
        span = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
        if tensor.is_floating_point() and tensor.device.type in ("cpu", "cuda") and span == tensor.numel():
            # An odd stride does not stay in one column.
            stride = math.ceil(span / VALUES_PER_TENSOR) | 1
            return list(tensor.as_strided((math.ceil(span / stride),), (stride,)).tolist())
    return []


def digest(parameters: list[Any]) -> list[list[str]]:
    """A norm and a sum for each group, as text, because JSON has no NaN. Their order plays no part."""
    totals = [[0.0, 0.0] for _ in range(GROUPS)]
    for parameter in parameters:
        if not (values := spread_values(parameter)):
            continue
        group = totals[zlib.crc32(repr(tuple(parameter.shape)).encode()) % GROUPS]
        group[0] = math.hypot(group[0], *values)
        # Each value has its own weight, since the updates of a softmax layer add up to zero.
        group[1] += sum(map(operator.mul, values, WEIGHTS))
    return [list(map(repr, group)) for group in totals]


class Results:
    def __init__(self, meter: Meter, trace: Trace) -> None:
        self._meter = meter
        self._trace = trace
        self._losses = 0
        # Before the first backward pass, none has been made.
        self._updates = -1
        self._recorded_update = 0
        self._has_optimizer = False

    def before_backward(self, roots: list[Any]) -> None:
        if self._losses < MAX_LOSSES and roots and read(roots[0], "ndim") == 0:
            self._losses += 1
            self._trace.write("loss", value=repr(float(roots[0].detach())))
        # A program that updates its parameters by hand shows them only through its graphs.
        if not self._has_optimizer and self._claim_digest():
            with self._meter.inspecting() as references:
                leaves = leaves_behind(references, roots)
                self._record(leaf for leaf in leaves if isinstance(leaf, self._meter.torch.nn.Parameter))

    def after_optimizer(self, optimizer: Any) -> None:
        if not self._has_optimizer:
            self._has_optimizer, self._updates, self._recorded_update = True, 0, 0
        if self._claim_digest() and not self._meter.device.is_capturing():
            with self._meter.inspecting():
                groups = read(optimizer, "param_groups") or ()
                self._record(parameter for group in groups for parameter in group["params"])

    def _claim_digest(self) -> bool:
        self._updates += 1
        if self._updates == 0 or DENSE_UPDATES < self._updates < SPACING * self._recorded_update:
            return False
        self._recorded_update = self._updates
        return True

    def _record(self, parameters: Iterable[Any]) -> None:
        if tensors := list(parameters):
            self._trace.write(
                "parameters", update=self._updates, tensors=len(tensors), groups=digest(tensors)
            )
