"""Measures what a flagged holder keeps: what its references reach, and nothing else does."""

from __future__ import annotations

import gc
import itertools
import sys
import types
from collections.abc import Container, Iterable
from typing import Any

from ..heap import listing
from ..heap.references import ARRAY, NODE, TENSOR, References, read
from ..heap.scopes import Roots, Scope
from ..heap.walk import Walk
from ..plan import Holder
from .watch import Watch

MAX_NAMED_BLOCKS = 256


def key_of(holder: Any) -> int:
    if type(holder) is Scope:
        return holder.key
    return id(holder.f_code if type(holder) is types.FrameType else holder)


def with_keys(things: list[Any], keys: Container[int]) -> list[Any]:
    """Those whose `key_of` is among the keys. No Python code runs for an ordinary object."""
    ordinary = itertools.compress(things, map(keys.__contains__, map(id, things)))
    frames = listing.instances_among(things, types.FrameType)
    return [*ordinary, *(frame for frame in frames if key_of(frame) in keys)]


def sequence_numbers(nodes: Iterable[Any]) -> set[int]:
    """A node has no other lasting identity. Before torch 2.1 it has none at all."""
    return {number() for number in (read(node, "_sequence_nr") for node in nodes) if number is not None}


class Cut:
    """The references that a flagged statement made and that still exist."""

    def __init__(self, watch: Watch, objects: list[Any], references: References) -> None:
        self.watch = watch
        self.values: dict[int, Any] = {}
        self.pairs: set[tuple[int, int]] = set()
        # Every reference to these is cut: where a callback was put is not known.
        self.targets: set[int] = set()
        # How many of the references each holder has.
        self.counts: dict[int, int] = {}
        if watch.claim.holder is Holder.GRADIENT_HOOK:
            self._add_kept_gradients(objects)
        for function in watch.callables.values():
            self.add_target(function)
        if self.targets:
            # Each registration makes a new callable, or adds a reference to the same one.
            self.counts[0] = len(self.targets) + max(
                sys.getrefcount(self.values[key]) for key in self.targets
            )
        for (_, name), owner in watch.owners.items():
            self._add_attribute(owner, name)
        for leaf in watch.leaves.values():
            gradient = references.gradient_of(leaf)
            self._add_pair([gradient], read(gradient, "grad_fn"))
            if read(gradient, "grad_fn") is not None:
                self._add_pair([leaf], gradient)

    def add_target(self, thing: Any) -> None:
        self.values[id(thing)] = thing
        self.targets.add(id(thing))

    def _add_pair(self, holders: list[Any], value: Any) -> None:
        if value is not None:
            self.values[id(value)] = value
            self.pairs.update((id(holder), id(value)) for holder in holders)

    def _add_attribute(self, owner: Any, name: str) -> None:
        attributes = read(owner, "__dict__") or {}
        if type(attributes) is types.MappingProxyType:
            (attributes,) = gc.get_referents(attributes)
        for table in (
            attributes,
            *(attributes.get(part) for part in ("_buffers", "_modules", "_parameters")),
        ):
            if isinstance(table, dict) and name in table:
                self._add_pair([owner, table], table[name])
                return
        if type(getattr(type(owner), name, None)) is types.MemberDescriptorType:
            self._add_pair([owner], read(owner, name))

    def _add_kept_gradients(self, objects: list[Any]) -> None:
        """torch makes a BackwardHook for each call of a hooked module, and stores the gradients on it."""
        category = sys.modules["torch.utils.hooks"].BackwardHook
        for hook in objects:
            functions = hook.user_hooks if type(hook) is category else ()
            if any(id(function) in self.watch.callables for function in functions):
                self._add_attribute(hook, "grad_outputs")

    def holder_keys(self) -> set[int]:
        return {holder for holder, _ in self.pairs} | set(self.watch.containers.ids)

    def severs(self, holder: int, child: Any) -> bool:
        if id(child) in self.targets or (holder, id(child)) in self.pairs:
            return True
        return holder in self.watch.containers.ids and self.watch.is_noted(child)

    def collect_from(self, holder: Any, children: list[Any]) -> None:
        if key_of(holder) in self.watch.containers.ids:
            entries = [child for child in children if self.watch.is_noted(child)]
            self.values.update((id(entry), entry) for entry in entries)
            self.counts[id(holder)] = len(entries)

    def carries_history(self, nodes: list[Any]) -> bool:
        """Whether the value that the holder had at the last sample is now part of its new value's graph."""
        heads = sequence_numbers(read(value, "grad_fn") for value in self.values.values())
        replaced, self.watch.heads = self.watch.heads - heads, heads
        return bool(replaced) and not replaced.isdisjoint(sequence_numbers(nodes))

    def follow(self, references: References, excluded: set[int]) -> tuple[Walk, bool]:
        """What the cut references lead to, and whether that includes one of them again: a cycle."""
        is_cycle = False

        def children(thing: Any) -> list[Any]:
            nonlocal is_cycle
            found = references.children(thing)
            is_cycle = is_cycle or any(self.severs(key_of(thing), child) for child in found)
            return found

        return Walk(references, excluded).visit(self.values.values(), children), is_cycle


def storages_in_cycles(references: References, watches: list[Watch]) -> list[dict[int, int]]:
    """For each watch, what its cycles reach. The caller sees which of it a collection frees."""
    objects = references.all_objects(has_tuples=False)
    covered = Roots().covered
    results = []
    for watch in watches:
        cut = Cut(watch, objects, references)
        for thing in with_keys(objects, watch.containers.ids) if watch.containers.ids else ():
            cut.collect_from(thing, references.children(thing))
        walk, is_cycle = cut.follow(references, covered)
        results.append(walk.storages() if is_cycle else {})
    return results


class Retention:
    """Finds all that stays reachable when every flagged reference is cut."""

    def __init__(self, references: References, cuts: list[Cut], objects: list[Any]) -> None:
        self._references = references
        self._cuts = cuts
        self._by_holder: dict[int, list[Cut]] = {}
        for cut in cuts:
            for key in cut.holder_keys():
                self._by_holder.setdefault(key, []).append(cut)
        roots = Roots()
        targets = {target for cut in cuts for target in cut.targets}
        self._base = Walk(references, roots.covered | targets).visit(roots.own + roots.calls, self._uncut)
        self.named_storages = self._base.storages()
        unseen = self._base.unseen(objects)
        holders = with_keys(unseen, self._by_holder)
        holders += [scope for scope in roots.libraries if scope.key in self._by_holder]
        for holder in holders:
            self._uncut(holder)
        values = [value for cut in cuts for value in cut.values.values()]
        behind = Walk(references, self._base.seen - targets).visit(values)
        if behind.of_kind(TENSOR, NODE, ARRAY):
            self._base.visit(self._held_from_outside(behind, unseen, holders, roots.libraries), self._uncut)
        self._base.seen -= targets
        self._storages = self._base.storages()

    def _held_from_outside(
        self, behind: Walk, unseen: list[Any], holders: list[Any], libraries: list[Scope]
    ) -> list[Any]:
        """The tensors, and the objects behind a cut, that anything else refers to.

        One step from every object finds them ten times as fast as a walk from the libraries' modules.
        """
        tensors = self._references.tensors_among(unseen)
        wanted = {id(thing): thing for thing in behind.visited + tensors}
        variables = [scope.variables for scope in libraries if scope.key not in self._by_holder]
        skipped = behind.seen | wanted.keys() | set(map(id, holders))
        outside = variables + [thing for thing in unseen if id(thing) not in skipped]
        referred = gc.get_referents(*outside)
        referred += [
            child for holder in holders if id(holder) not in behind.seen for child in self._uncut(holder)
        ]
        return [wanted[identity] for identity in wanted.keys() & map(id, referred)]

    def _uncut(self, thing: Any) -> list[Any]:
        children, key = self._references.children(thing), key_of(thing)
        cuts = self._by_holder.get(key)
        if cuts is None:
            return children
        for cut in cuts:
            cut.collect_from(thing, children)
        return [child for child in children if not any(cut.severs(key, child) for cut in cuts)]

    def of(self, cut: Cut) -> dict[str, Any]:
        own, is_cycle = cut.follow(self._references, self._base.seen)
        # A cycle keeps what it reaches whatever other cycles there are.
        others = Walk(self._references) if is_cycle else self._through_others(cut)
        elsewhere = others.storages()
        sizes = {
            at: size
            for at, size in own.storages().items()
            if at not in self._storages and at not in elsewhere
        }
        shared = Walk(self._references).visit(cut.values.values(), self._references.data_children)
        return {
            "bytes": sum(sizes.values()),
            "largest": sorted(sizes, key=lambda at: -sizes[at])[:MAX_NAMED_BLOCKS],
            "nodes": len(others.unseen(own.of_kind(NODE))),
            "references": sum(cut.counts.values()),
            "shared_bytes": sum(shared.storages().values()),
            "shared_nodes": len(shared.of_kind(NODE)),
            "carried": cut.carries_history(shared.of_kind(NODE)),
        }

    def _through_others(self, cut: Cut) -> Walk:
        def children(thing: Any) -> list[Any]:
            return [
                child for child in self._references.children(thing) if not cut.severs(key_of(thing), child)
            ]

        values = [value for other in self._cuts if other is not cut for value in other.values.values()]
        return Walk(self._references, self._base.seen | cut.targets).visit(values, children)
