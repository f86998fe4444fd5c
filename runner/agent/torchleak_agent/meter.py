"""The instruments that exist once torch is imported: the probe, the collector and the view of the heap."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import unmocked
from .device import Device
from .heap.references import References
from .modes import without_modes
from .probe import Probe
from .threads import TrainingThreads
from .torch_hooks import is_inside_backward

# Freeing one cycle can release, through the graph, the next one.
MAX_COLLECTIONS = 100


def reclaimer(torch: Any) -> Callable[[Any], None]:
    """C++ can own a tensor's Python object, and would free it while a sample holds it. This takes it back."""
    take_back = getattr(torch.Tensor, "_fix_weakref", lambda _: None)
    tensor = torch.empty(0)
    before = sys.getrefcount(tensor)
    take_back(tensor)
    if sys.getrefcount(tensor) == before:
        return take_back
    # Older releases leak a reference with each call, which would make the agent the cause of a leak.
    drop = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("Py_DecRef", ctypes.PyDLL(None)))

    def take_back_and_drop(tensor: Any) -> None:
        take_back(tensor)
        drop(id(tensor))

    return take_back_and_drop


class Meter:
    def __init__(self, torch: Any, probe: Probe, device: Device) -> None:
        self.torch = torch
        self.probe = probe
        self.device = device
        # Reading a saved tensor would run its unpack hook, which may recompute a whole layer.
        self.may_unpack = True
        self.threads = TrainingThreads()
        with without_modes(torch):
            self._take_back = reclaimer(torch)
        self._inspections = 0

    @property
    def collected(self) -> int:
        """The tensor bytes that collections have freed so far, the program's own collections included."""
        return int(self.probe.counters.collected)

    def is_recording_graph(self) -> bool:
        """What a sample did would become part of a CUDA graph, or of torch.jit.trace's."""
        return self.device.is_capturing() or self.torch._C._get_tracing_state() is not None

    def wait_for_backward(self) -> bool:
        """Whether saved tensors can be read. A hook on autograd's own thread cannot wait for its pass."""
        return is_inside_backward(self.torch) or self.threads.wait_for_passes()

    def collect(self) -> None:
        for _ in range(MAX_COLLECTIONS):
            before = self.probe.counters.live
            unmocked.collect()
            if self.probe.counters.live >= before:
                break

    @contextlib.contextmanager
    def inspecting(self, is_training_paused: bool = False) -> Iterator[References]:
        """Keeps the collector and the code of tensor subclasses and of modes from running meanwhile."""
        was_enabled = gc.isenabled()
        gc.disable()
        reads_gradients = is_training_paused or not self.threads.has_others()
        references = References(self.torch, self.probe, self.may_unpack, reads_gradients, self._take_back)
        was_inspecting = self.probe.set_inspecting(True)
        self._inspections += 1
        try:
            with without_modes(self.torch):
                yield references
        finally:
            references.release()
            self._inspections -= 1
            self.probe.set_inspecting(was_inspecting)
            if was_enabled:
                gc.enable()

    @property
    def is_inspecting(self) -> bool:
        """On any thread."""
        return self._inspections > 0
