"""Keeps the program's signal handlers out of the agent's work. See runner/probe/deferred_signals.cpp."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import ctypes
from collections.abc import Callable

NUMBERS = range(1, _signal.NSIG)


class Interrupted(BaseException):
    """Ends a long search, because a signal that asks the program to stop is waiting."""


class Signals:
    """It does nothing until it is connected to the probe."""

    def __init__(self) -> None:
        self._defer: Callable[[bytes, int], object] = lambda *_: None
        # Not a method: a handler could raise as a Python function is entered, and the rest would never come.
        self.deliver: Callable[[], object] = bool
        self.is_asked_to_stop = ctypes.c_bool()

    def connect(self, probe_path: str) -> None:
        probe = ctypes.PyDLL(probe_path)
        probe.torchleak_defer_signals.argtypes = (ctypes.c_char_p, ctypes.c_size_t)
        probe.torchleak_stop_flag.restype = ctypes.c_void_p
        self.is_asked_to_stop = ctypes.c_bool.from_address(probe.torchleak_stop_flag())
        self.deliver = probe.torchleak_deliver_signals
        self._defer = probe.torchleak_defer_signals

    def defer(self) -> None:
        # `signal.getsignal` would take a hundred times as long, to make enums.
        self._defer(bytes(map(callable, map(_signal.getsignal, NUMBERS))), len(NUMBERS))


signals = Signals()
