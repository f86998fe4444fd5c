"""Says whether this process can be measured, and lets one measurement at a time do so."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import threading
from collections.abc import Iterator

from ._agent import PREFIX, attachment, frame_layout
from ._errors import Error

PROBE = PREFIX / "libexec/torchleak/libtorchleak_late_probe.so"

running: list[str] = []
lock = threading.Lock()
# A forked child may start a measurement of its own.
os.register_at_fork(after_in_child=running.clear)


def require_supported_python() -> None:
    if frame_layout.find_layout() is None:
        newest = ".".join(map(str, frame_layout.NEWEST_KNOWN))
        raise Error(
            f"measuring from inside needs a 64-bit CPython from 3.9 to {newest} with the GIL, "
            f"and this is {sys.version.split('(')[0].strip()}"
        )


def attach() -> attachment.Attachment:
    """Nothing is changed until it is held."""
    require_supported_python()
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        raise Error(f"measuring needs PyTorch, which {sys.executable} cannot import: {error}") from error
    try:
        return attachment.attachment_to(torch, str(PROBE))
    except OSError as error:
        raise Error(f"torchleak's measuring library cannot be loaded: {error}") from error


@contextlib.contextmanager
def exclusively(name: str) -> Iterator[attachment.Attachment]:
    """`name` is what the user called."""
    with lock:
        if running:
            raise Error(f"{name} cannot start while {running[0]} is measuring this process")
        running.append(name)
    try:
        yield attach()
    except attachment.AttachError as error:
        raise Error(str(error)) from None
    finally:
        running.clear()
