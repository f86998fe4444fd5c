"""Walks the heap from its roots: the variables, native code and cycles."""

from __future__ import annotations

import collections
import enum
import functools
import gc
import types
from typing import Any

from ..verify.watch import CALLABLES
from .chains import is_bounded_queue
from .references import MODULE, NODE, TENSOR
from .scopes import Roots, Scope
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


class Rank(enum.IntEnum):
    """Things are entered in this order, so that a later one gets only what no earlier one holds."""

    MODEL = enum.auto()
    OPTIMIZER = enum.auto()
    VARIABLE = enum.auto()
    INNER_OPTIMIZER = enum.auto()
    GRAPH = enum.auto()
    # A deque with a limit is bounded.
    QUEUE = enum.auto()


class Search:
    """A deep one also starts from libraries and from what only native code or a cycle keeps."""

    def __init__(self, walk: Walk, is_deep: bool) -> None:
        self._walk = walk
        self._references = walk.references
        self._is_deep = is_deep
        self._objects = walk.references.all_objects() if is_deep else []
        self._scopes = Roots()
        self._waiting: dict[Rank, list[Any]] = collections.defaultdict(list)
        # Through its annotations and caches, a library's class leads to most of the library.
        self._classes: list[type] | None = []

    def run(self) -> dict[int, str]:
        """Gives the kinds of the roots that are no variables."""
        walk, starts = self._walk, self._starts()
        # The listing has the search itself, which refers to all that it finds.
        own = [self, vars(self), walk, vars(walk), *vars(walk).values()]
        walk.seen |= {*self._scopes.covered, *self._references.own_ids(), *map(id, own)}
        for scopes in starts:
            walk.visit(scopes, self._children)
            self._catch_up(Rank.INNER_OPTIMIZER)
        self._catch_up(Rank.GRAPH)
        if self._is_deep:
            walk.forget(self._classes or [])
            self._classes = None
            walk.visit(self._scopes.libraries, self._children)
        self._catch_up(Rank.QUEUE)
        roots: dict[int, str] = {}
        if self._is_deep:
            walk.visit(held_natively(walk, self._objects))
            visit_cycles(walk, self._objects, roots)
        return roots

    def _starts(self) -> list[list[Scope]]:
        return [self._scopes.own, self._scopes.outputs, self._scopes.calls]

    def _rank_of(self, thing: Any) -> Rank | None:
        return Rank.QUEUE if is_bounded_queue(thing) else None

    def _children(self, thing: Any) -> list[Any]:
        if (
            self._classes is not None
            and issubclass(type(thing), type)
            and not self._scopes.is_own_class(thing)
        ):
            self._classes.append(thing)
            return []
        if (rank := self._rank_of(thing)) is not None:
            self._waiting[rank].append(thing)
            return []
        return self._references.children(thing)

    def _catch_up(self, last: Rank) -> None:
        while ranks := [rank for rank in self._waiting if rank <= last]:
            things = self._waiting.pop(min(ranks))
            # Outer frames come first, and their model has the layers of the inner ones.
            for some in [things] if min(ranks) == Rank.VARIABLE else [[thing] for thing in things]:
                self._walk.visit_behind(some, self._children)


class SnapshotSearch(Search):
    """For all that is live at one point, not only what grows. The shortest way to a weight says little."""

    def __init__(self, walk: Walk, is_deep: bool, tracebacks: list[types.TracebackType]) -> None:
        super().__init__(walk, is_deep)
        self._unwound = self._scopes.of_tracebacks(tracebacks)

    def _starts(self) -> list[list[Scope]]:
        return [*super()._starts(), self._unwound]

    def _rank_of(self, thing: Any) -> Rank | None:
        kind, parent = self._references.kind(thing), self._walk.parents.get(id(thing))
        if kind == NODE:
            return None if self._references.kind(parent) == NODE else Rank.GRAPH
        if self._references.is_optimizer(thing):
            return Rank.OPTIMIZER if type(parent) is Scope else Rank.INNER_OPTIMIZER
        if type(parent) is Scope:
            return Rank.MODEL if kind == MODULE else super()._rank_of(thing) or Rank.VARIABLE
        return super()._rank_of(thing)
