"""Weighs Python's own objects, without running any code of the program's."""

from __future__ import annotations

import gc
import itertools
import sys
import types
from typing import Any

from .chains import COLLECTIONS
from .references import ATOM, ATOMIC_TYPES, PLAIN
from .scopes import Scope
from .walk import Walk

ATOMS = frozenset(map(id, ATOMIC_TYPES))


def entries_of(thing: Any) -> int:
    return next((kind.__len__(thing) for kind in COLLECTIONS if issubclass(type(thing), kind)), 0)


def atoms_among(children: list[Any]) -> int:
    atoms = list(itertools.compress(children, map(ATOMS.__contains__, map(id, map(type, children)))))
    return sum(map(sys.getsizeof, dict(zip(map(id, atoms), atoms)).values()))


def large_subtrees(walk: Walk, least: int) -> list[tuple[Any, int]]:
    """The objects through which the walk reached at least so many bytes, each with those bytes."""
    has_own_size: dict[int, bool] = {}
    below: dict[int, int] = {}
    found = []
    for thing in reversed(walk.visited):
        category = type(thing)
        if id(category) not in has_own_size:
            is_in_c = type(getattr(category, "__sizeof__", None)) is types.MethodDescriptorType
            has_own_size[id(category)] = is_in_c and walk.references.kind(thing) in (ATOM, PLAIN)
        size = sys.getsizeof(thing) if has_own_size[id(category)] else category.__basicsize__
        size += below.pop(id(thing), 0) + (0 if category is Scope else atoms_among(gc.get_referents(thing)))
        if id(thing) in walk.parents:
            parent = id(walk.parents[id(thing)])
            below[parent] = below.get(parent, 0) + size
        if size >= least:
            found.append((thing, size))
    return found[::-1]
