"""Finds what holds memory: among the live objects, and among those that wait for the collector."""

from __future__ import annotations

import gc
import types
from typing import Any

from .. import unmocked
from .chains import COLLECTIONS
from .references import TENSOR, References
from .search import Search, visit_cycles
from .tally import tally
from .walk import Walk


def live_holders(references: References, is_deep: bool, weighs: bool) -> list[dict[str, Any]]:
    walk = Walk(references)
    return tally(walk, Search(walk, is_deep).run(), weighs, has_ways=True)


def garbage_holders(references: References) -> list[dict[str, Any]]:
    return tally(*walk_garbage(references), False, has_ways=False)


def walk_garbage(references: References) -> tuple[Walk, dict[int, str]]:
    """The cycles that the next collection frees, and the objects at which their chains start."""
    flags, kept = gc.get_debug(), len(gc.garbage)
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        unmocked.collect()
        garbage = gc.garbage[kept:]
    finally:
        gc.set_debug(flags)
        del gc.garbage[kept:]
    alive = set(map(id, gc.get_referents(*garbage))) - set(map(id, garbage))
    walk = Walk(references, alive)
    roots: dict[int, str] = {}
    visit_cycles(walk, garbage, roots)

    # An object of a class says more than a plain container, and a tensor is only what the cycle holds.
    def plainness(thing: Any) -> tuple[bool, bool]:
        return references.kind(thing) == TENSOR, issubclass(type(thing), (*COLLECTIONS, type, types.CellType))

    for start in sorted(walk.unseen(garbage), key=plainness):
        if id(start) not in walk.seen:
            roots[id(start)] = "cycle"
            walk.visit([start])
    return walk, roots
