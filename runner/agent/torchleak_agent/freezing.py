"""Takes what libraries create on import out of the collector's sight, which makes samples cheap."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import sysconfig
from collections.abc import Iterator
from typing import Any

from . import listing

# Thawing more would cost more than freezing saves.
MAX_THAWED = 200_000


def freeze_all_but(objects: list[Any]) -> None:
    if len(objects) > MAX_THAWED or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return
    gc.freeze()
    api = ctypes.PyDLL(None)
    untrack, track = (
        ctypes.PYFUNCTYPE(None, ctypes.py_object)((f"PyObject_GC_{name}", api))
        for name in ("UnTrack", "Track")
    )
    for thing in objects:
        # Tracking an object anew moves it to the youngest generation.
        if gc.is_tracked(thing):
            untrack(ctypes.py_object(thing))
            track(ctypes.py_object(thing))


@contextlib.contextmanager
def freezing_new_objects() -> Iterator[None]:
    """Objects from before stay collectable: one of them may be a model that the program goes on to drop."""
    earlier = listing.without_tuples()
    listing.add_tuples(earlier)
    try:
        yield
        freeze_all_but(earlier)
    finally:
        earlier.clear()
