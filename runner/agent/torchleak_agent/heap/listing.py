"""Lists the objects that the collector tracks, in a way that is safe while other threads run."""

from __future__ import annotations

import gc
import itertools
import operator
from collections.abc import Iterator
from typing import Any


def without_tuples() -> list[Any]:
    """A tuple that is still being built must have no second reference, or the thread that builds it fails.

    So tuples are dropped within one call of C code, in which no other thread gets a turn.
    """
    everything: list[Any] = []
    # All three are lazy, and only the second yields anything.
    fill: Iterator[Any] = filter(None, map(everything.extend, map(gc.get_objects, [None])))
    keep = itertools.compress(
        everything, map(operator.is_not, map(type, everything), itertools.repeat(tuple))
    )
    drop: Iterator[Any] = filter(None, map(list.clear, [everything]))
    return list(itertools.chain(fill, keep, drop))


def leave_out(objects: list[Any], identities: set[int]) -> None:
    objects[:] = itertools.compress(
        objects, map(operator.not_, map(identities.__contains__, map(id, objects)))
    )


def instances_among(objects: list[Any], base: type) -> list[Any]:
    """Types are known by id, because hashing one can run its metaclass's code."""
    wanted, pending = set(), [base]
    while pending:
        wanted.add(id(pending[-1]))
        pending += type.__subclasses__(pending.pop())
    return list(itertools.compress(objects, map(wanted.__contains__, map(id, map(type, objects)))))


def add_tuples(objects: list[Any]) -> None:
    """Adds the tuples that the objects refer to, which are whole."""
    known: dict[int, Any] = {}
    parents = objects
    while parents:
        children = gc.get_referents(*parents)
        tuples = itertools.compress(children, map(operator.is_, map(type, children), itertools.repeat(tuple)))
        tracked = list(filter(gc.is_tracked, tuples))
        new = dict(zip(map(id, tracked), tracked))
        for identity in new.keys() & known.keys():
            del new[identity]
        known.update(new)
        parents = list(new.values())
    objects += known.values()
