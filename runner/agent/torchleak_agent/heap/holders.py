"""Searches the heap for what holds memory: from the variables, from native code and in cycles."""

from __future__ import annotations

import collections
import functools
import gc
import types
from typing import Any

from .. import unmocked
from ..verify.watch import CALLABLES
from .chains import is_bounded_queue
from .references import MODULE, NODE, TENSOR, References
from .scopes import Roots
from .tally import tally
from .walk import Walk

# A cycle has no first object. These say most about where it was made.
CYCLE_STARTS = (BaseException, types.FunctionType, types.MethodType, functools.partial)


def held_natively(walk: Walk, objects: list[Any]) -> list[Any]:
    """The unseen objects that no Python object refers to, apart from the graph's own parts."""
    unseen = walk.unseen(objects)
    referred = set(map(id, gc.get_referents(*unseen)))
    kind = walk.references.kind
    found = [thing for thing in unseen if id(thing) not in referred and kind(thing) not in (TENSOR, NODE)]
    # Asking a tensor for its storage makes this object, which then lives as long as the storage does.
    found = [thing for thing in found if type(thing).__name__ != "UntypedStorage"]
    # Native code keeps callbacks in tables. The callback makes a better start for a chain.
    tables = [table for table in found if type(table) in (collections.OrderedDict, tuple)]
    return [entry for entry in gc.get_referents(*tables) if issubclass(type(entry), CALLABLES)] + found


def visit_cycles(walk: Walk, objects: list[Any], roots: dict[int, str]) -> None:
    unseen, select = walk.unseen(objects), walk.references.select
    starts = [thing for kind in CYCLE_STARTS for thing in unseen if issubclass(type(thing), kind)]
    starts += [leaf for leaf in select(unseen, TENSOR) if select(walk.references.graph_links(leaf), TENSOR)]
    for start in starts + select(unseen, MODULE) + select(unseen, NODE):
        if id(start) not in walk.seen:
            roots[id(start)] = "cycle"
            walk.visit([start])


def live_holders(references: References, is_deep: bool, weighs: bool) -> list[dict[str, Any]]:
    walk = Walk(references)
    return tally(walk, search(walk, is_deep, False), weighs)


def search(walk: Walk, is_deep: bool, follows_exceptions: bool) -> dict[int, str]:
    """Gives the kinds of the roots that are no variables.

    A deep search also starts from libraries and from what only native code or a cycle keeps.
    """
    references = walk.references
    objects = references.all_objects() if is_deep else []
    scopes = Roots()
    classes, queues = [], []

    # A deque with a limit is bounded, so it must get only what nothing else holds.
    def outside_queues(thing: Any) -> list[Any]:
        if is_bounded_queue(thing):
            queues.append(thing)
            return []
        return references.children(thing)

    # Through its annotations and caches, a library's class leads to most of the library.
    def outside_library_classes(thing: Any) -> list[Any]:
        if issubclass(type(thing), type) and not scopes.is_own_class(thing):
            classes.append(thing)
            return []
        return outside_queues(thing)

    unwound = scopes.of_exceptions() if follows_exceptions else []
    walk.seen |= scopes.covered
    for starts in (scopes.own, scopes.calls, unwound):
        walk.visit(starts, outside_library_classes)
    if is_deep:
        walk.forget(classes)
        walk.visit(scopes.libraries, outside_queues)
    while queues:
        entered, queues[:] = queues[:], []
        walk.visit_behind(entered, outside_queues if is_deep else outside_library_classes)
    roots: dict[int, str] = {}
    if is_deep:
        walk.visit(held_natively(walk, objects))
        visit_cycles(walk, objects, roots)
    return roots


def garbage_holders(references: References) -> list[dict[str, Any]]:
    """The cycles that the next collection frees."""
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
    rest = walk.unseen(garbage)
    return tally(walk.visit(rest), {**dict.fromkeys(map(id, rest), "cycle"), **roots}, False)
