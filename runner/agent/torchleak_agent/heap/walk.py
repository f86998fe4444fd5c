"""Goes through the heap, and remembers the way to each object."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import Any

from ..signals import Interrupted, signals
from .references import ARRAY, ATOM, TENSOR, References, read

Children = Callable[[Any], list[Any]]


class Walk:
    """A breadth-first search that can be continued from further roots."""

    def __init__(self, references: References, excluded: Iterable[int] = ()) -> None:
        self.references = references
        self.seen = {*references.own_ids(), *excluded}
        # Holding what was visited keeps the wrappers of graph nodes, and so their ids, stable.
        self.visited: list[Any] = []
        self.parents: dict[int, Any] = {}

    def visit(self, roots: Iterable[Any], children: Children | None = None) -> Walk:
        children = self._noted(children or self.references.children)
        seen, kind, must_stop = self.seen, self.references.kind, signals.is_asked_to_stop
        queue = collections.deque(root for root in roots if self._is_new(root))
        while queue:
            if must_stop.value:
                raise Interrupted
            thing = queue.popleft()
            self.visited.append(thing)
            for child in children(thing):
                if id(child) not in seen and kind(child) != ATOM:
                    seen.add(id(child))
                    self.parents[id(child)] = thing
                    queue.append(child)
        return self

    def visit_behind(self, parents: list[Any], children: Children) -> None:
        """Goes on from visited things whose own children were held back."""
        entries = []
        for parent in parents:
            for one in self.unseen(self._noted(self.references.children)(parent)):
                if self.references.kind(one) != ATOM:
                    self.parents.setdefault(id(one), parent)
                    entries.append(one)
        self.visit(entries, children)

    def forget(self, things: list[Any]) -> None:
        """So that they can be reached again. None may have led to another."""
        identities = set(map(id, things))
        self.seen -= identities
        self.visited = [thing for thing in self.visited if id(thing) not in identities]
        for identity in identities:
            self.parents.pop(identity, None)

    def _noted(self, children: Children) -> Children:
        return children

    def _is_new(self, root: Any) -> bool:
        is_new = id(root) not in self.seen and self.references.kind(root) != ATOM
        self.seen.add(id(root))
        return is_new

    def of_kind(self, *kinds: int) -> list[Any]:
        return self.references.select(self.visited, *kinds)

    def storages(self) -> dict[int, int]:
        return dict(map(self.references.storage, self.of_kind(TENSOR, ARRAY)))

    def unseen(self, objects: list[Any]) -> list[Any]:
        return [thing for thing in objects if id(thing) not in self.seen]


class TracedWalk(Walk):
    """It also remembers the other ways."""

    def __init__(self, references: References, excluded: Iterable[int] = ()) -> None:
        super().__init__(references, excluded)
        self.referrers: dict[int, list[Any]] = collections.defaultdict(list)

    def _noted(self, children: Children) -> Children:
        kind, referrers = self.references.kind, self.referrers

        def noted_children(thing: Any) -> list[Any]:
            found = [child for child in children(thing) if kind(child) != ATOM]
            for child in found:
                referrers[id(child)].append(thing)
            return found

        return noted_children


def leaves_behind(references: References, tensors: list[Any]) -> list[Any]:
    """The tensors that a backward pass from these gives gradients to."""
    graph = Walk(references).visit((read(tensor, "grad_fn") for tensor in tensors), references.next_nodes)
    return references.select([read(node, "variable") for node in graph.visited], TENSOR)
