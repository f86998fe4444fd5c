"""The instruments that exist once torch is imported: the probe, the collector and the view of the heap."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from .probe import Probe
from .references import References

# Freeing one cycle can release, through the graph, the next one.
MAX_COLLECTIONS = 100


class Meter:
    def __init__(self, torch: Any, probe: Probe) -> None:
        self.torch = torch
        self.probe = probe
        # The tensor bytes that collections have freed so far, the program's own collections included.
        self.collected = 0
        # Reading a saved tensor would run its unpack hook, which may recompute a whole layer.
        self.may_unpack = True
        self._freed_before = 0
        gc.callbacks.append(self._on_collection)

    def _on_collection(self, phase: str, _: dict[str, int]) -> None:
        freed = self.probe.freed_by_thread()
        if phase == "stop":
            self.collected += freed - self._freed_before
        self._freed_before = freed

    def collect(self) -> None:
        for _ in range(MAX_COLLECTIONS):
            before = self.collected
            gc.collect()
            if self.collected == before:
                break

    @contextlib.contextmanager
    def inspecting(self) -> Iterator[References]:
        """Keeps the collector and the code of tensor subclasses from running meanwhile."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            with self.torch._C.DisableTorchFunction():
                yield References(self.torch, self.probe, self.may_unpack)
        finally:
            if was_enabled:
                gc.enable()
