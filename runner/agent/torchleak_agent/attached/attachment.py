"""Keeps the probe in front of torch's allocators for as long as anything needs it."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

from ..device import Device
from ..meter import Meter
from ..plan import Plan
from ..signals import signals
from ..trace import Trace
from .adoption import adopt_tensors, may_have_unpack_hooks
from .late_probe import LateProbe


class AttachError(Exception):
    """The process cannot be measured. The message is for the user."""


class Attachment:
    """There is one in a process."""

    def __init__(self, torch: Any, probe_path: str) -> None:
        self.torch = torch
        self.probe = LateProbe(probe_path)
        self._users = 0
        self._lock = threading.RLock()
        signals.connect(probe_path)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        try:
            with self._lock:
                self._users += 1
                self.probe.attach()
                if self._users == 1:
                    self._begin()
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self.probe.stop()
                    self.probe.detach()

    def _begin(self) -> None:
        self.probe.start(False, False)
        if not self.probe.passes_test(self.torch):
            raise AttachError(
                f"the tensors of this torch {self.torch.__version__} cannot be seen: it has another allocator"
            )
        adopt_tensors(self.new_meter(reads_graphs=False), self.probe)

    def may_unpack(self) -> bool:
        return not may_have_unpack_hooks(self.torch, self.probe)

    def new_meter(self, reads_graphs: bool = True) -> Meter:
        """For a look at the heap that leaves no trace."""
        meter = Meter(self.torch, self.probe, Device(self.torch, Plan(), Trace(Plan())))
        meter.may_unpack = reads_graphs and self.may_unpack()
        return meter


@functools.cache
def attachment_to(torch: Any, probe_path: str) -> Attachment:
    return Attachment(torch, probe_path)
