"""Describes each block that a search has reached: what it is, and who holds it."""

from __future__ import annotations

import collections
import enum
import heapq
import types
from typing import Any, NamedTuple

from .. import ownership
from ..heap.chains import COLLECTIONS, Chain, Chains
from ..heap.references import ARRAY, MODULE, NODE, TENSOR, read
from ..heap.scopes import Scope
from ..heap.tally import LEAST_SHARE_SHOWN, shown_bytes
from ..heap.walk import TracedWalk
from .journal import Journal
from .mentions import MentionCache

# Spelling a chain takes longer than finding the block.
LEAST_NAMED_BYTES = 1024
MOST_COMPARED_HOLDERS = 8
MOST_KEYED_BLOCKS = 16
MOST_OTHERS = 4
MOST_OBJECTS_BEHIND = 2000


class Role(enum.IntFlag):
    """docs/traces.md describes them."""

    PARAMETER = 1
    OPTIMIZER_STATE = 2
    GRADIENT = 4
    SAVED = 8
    BUFFER = 16
    ARGUMENT = 32
    REPLACED = 64
    IN_ARRAY = 128


class Sighting(NamedTuple):
    birth: int
    origin: int
    state: int
    last_use: int
    roles: int
    # Its place among the search's holders, from 1.
    holder: int
    # What small views show of it, if nothing else refers to it.
    shown: int


def values_of(table: Any) -> list[Any]:
    """A scripted module has native tables in place of dicts."""
    return list(dict.values(table)) if issubclass(type(table), dict) else []


class Sightings:
    def __init__(
        self, torch: Any, walk: TracedWalk, roots: dict[int, str], journal: Journal, mentions: MentionCache
    ) -> None:
        self._mentions = mentions
        self._torch = torch
        self._walk = walk
        self._references = walk.references
        self._chains = Chains(walk, roots)
        self._journal = journal
        self._folders = ownership.folders()
        self._addresses = {id(tensor): self._references.storage(tensor)[0] for tensor in walk.of_kind(TENSOR)}
        self._tensors: dict[int, list[Any]] = collections.defaultdict(list)
        # A state dict may be the shorter way to a weight, but the model is its holder.
        for tensor in sorted(
            walk.of_kind(TENSOR), key=lambda one: not issubclass(type(one), torch.nn.Parameter)
        ):
            self._tensors[self._addresses[id(tensor)]].append(tensor)
        self._tensors.pop(0, None)
        self._roles: dict[int, int] = collections.defaultdict(int)
        self._find_roles()

    def fields(self) -> dict[str, Any]:
        rows, named = [], []
        numbers: dict[Chain, int] = {}
        members: dict[Chain, list[Any]] = collections.defaultdict(list)
        sizes: collections.Counter[Chain] = collections.Counter()
        for address, tensors in self._tensors.items():
            lifetime = self._journal.sight(address)
            if not lifetime.birth:
                continue
            holder = shown = 0
            if lifetime.size >= LEAST_NAMED_BYTES:
                chain = self._chains.to(tensors[0])
                holder = numbers[chain] = numbers.get(chain, len(numbers) + 1)
                members[chain].append(tensors[0])
                sizes[chain] += lifetime.size
                named.append((lifetime.size, lifetime.birth, tensors[0]))
                shown = self._shown_by_views(tensors, lifetime.size)
            known = lifetime.birth, lifetime.origin, lifetime.state, lifetime.last_use
            rows.append(Sighting(*known, int(self._roles[address]), holder, shown))
        compared = dict(sizes.most_common(MOST_COMPARED_HOLDERS))
        holders = [
            {
                **chain._asdict(),
                "expression": self._expression_of(tensors),
                "whole": self._whole_of(tensors[0]),
                "own": ownership.is_own(chain.path, self._folders),
                "others": self._other_holders(tensors[0]) if chain in compared else [],
                **(self._mentions_of(tensors[0]) if chain in compared else {}),
            }
            for chain, tensors in members.items()
        ]
        largest = heapq.nlargest(MOST_KEYED_BLOCKS, named, key=lambda row: row[0])
        keyed = [[birth, self._expression_of([tensor])] for _, birth, tensor in largest]
        return {"holders": holders, "blocks": rows, "expressions": keyed}

    def _add_role(self, things: list[Any], role: Role) -> None:
        for thing in things:
            self._roles[self._addresses.get(id(thing), 0)] |= role

    def _tensors_in(self, things: list[Any], depth: int) -> list[Any]:
        """In containers, and in the tensors that wrap others, as a DTensor does."""
        found = []
        for _ in range(depth):
            found += self._references.select(things, TENSOR)
            parents = [one for one in things if issubclass(type(one), COLLECTIONS) or self._is_wrapper(one)]
            things = [
                child
                for parent in parents
                for child in (self._inner_tensors(parent) or self._references.children(parent))
            ]
        return found

    def _is_wrapper(self, thing: Any) -> bool:
        return self._references.kind(thing) == TENSOR and bool(self._inner_tensors(thing))

    def _inner_tensors(self, thing: Any) -> list[Any]:
        if self._references.kind(thing) != TENSOR or self._addresses.get(id(thing)):
            return []
        attributes = [read(thing, "_local_tensor"), *values_of(read(thing, "__dict__"))]
        return self._references.select(attributes, TENSOR)

    def _find_roles(self) -> None:
        walk, references, torch = self._walk, self._references, self._torch
        weights = [one for one in walk.of_kind(TENSOR) if issubclass(type(one), torch.nn.Parameter)]
        for module in walk.of_kind(MODULE):
            weights += values_of(read(module, "_parameters"))
            self._add_role(values_of(read(module, "_buffers")), Role.BUFFER)
        for optimizer in walk.visited:
            if references.is_optimizer(optimizer):
                weights += self._tensors_in([read(optimizer, "param_groups")], 4)
                self._add_role(self._tensors_in(values_of(read(optimizer, "state")), 4), Role.OPTIMIZER_STATE)
        weights = references.select(weights, TENSOR)
        known = set(map(id, weights))
        self._add_role(self._tensors_in(weights, 2), Role.PARAMETER)
        self._add_role(self._tensors_in(list(map(references.gradient_of, weights)), 2), Role.GRADIENT)
        self._add_role([read(array, "base") for array in walk.of_kind(ARRAY)], Role.IN_ARRAY)
        for tensor in walk.of_kind(TENSOR):
            if self._is_saved(tensor):
                self._add_role([tensor], Role.SAVED)
            base = self._addresses.get(id(read(tensor, "_base")))
            if base is not None and base != self._addresses[id(tensor)]:
                self._add_role(
                    [tensor], Role.REPLACED | (Role.PARAMETER if id(read(tensor, "_base")) in known else 0)
                )
        for scope in walk.visited:
            if type(scope) is Scope and scope.root == "variable" and scope.name and self._is_torchs(scope):
                self._add_role(self._tensors_in(list(scope.variables.values()), 2), Role.ARGUMENT)

    def _is_torchs(self, scope: Scope) -> bool:
        return ownership.owner_of(scope.path, self._folders) == ownership.Owner.RUNTIME

    def _is_saved(self, tensor: Any) -> bool:
        """A leaf's node refers to it too, only to give it its gradient."""
        nodes = self._references.select(self._walk.referrers[id(tensor)], NODE)
        return any(read(node, "variable") is not tensor for node in nodes)

    def _shown_by_views(self, tensors: list[Any], size: int) -> int:
        """0 unless that is a small part. A view refers to its base, which is no use of the rest."""
        referrers = self._walk.referrers
        held = [
            one for one in tensors if any(read(other, "_base") is not one for other in referrers[id(one)])
        ]
        shown = sum(map(shown_bytes, held))
        return shown if shown * LEAST_SHARE_SHOWN < size else 0

    def _expression_of(self, tensors: list[Any]) -> str:
        """What a custom Function has saved is the user's to change, unlike the rest of a graph."""
        text, parent = self._chains.expression(tensors), self._walk.parents.get(id(tensors[0]))
        if self._references.kind(parent) != NODE or self._chains.to(parent) != self._chains.to(tensors[0]):
            return text
        is_custom = issubclass(type(parent), self._torch._C._FunctionBase)
        if is_custom and type(self._walk.parents.get(id(parent))) is Scope:
            return f"{text}.saved_tensors"
        return text.removesuffix(" → graph") + (" → graph → ctx.saved_tensors" if is_custom else " → graph")

    def _path_to(self, thing: Any) -> list[Any]:
        path = [thing]
        while id(path[-1]) in self._walk.parents:
            path.append(self._walk.parents[id(path[-1])])
        return [one for one in path if type(one) is not Scope]

    def _mentions_of(self, tensor: Any) -> dict[str, Any]:
        """Of the variable that its chain starts at, if that is the user's."""
        first = self._path_to(tensor)[-1]
        scope = self._walk.parents.get(id(first))
        if scope is None or not ownership.is_own(scope.path, self._folders):
            return {}
        mentions = self._mentions.in_code(scope.code, scope.path)
        return {"mentions": mentions.of(self._chains.to(first).text)} if mentions else {}

    def _whole_of(self, tensor: Any) -> str:
        """The chain of the first object on the way that exists for its tensors, and so can go with them."""
        wholes = (
            *COLLECTIONS,
            types.FunctionType,
            self._torch.Tensor,
            self._torch.nn.Module,
            self._torch.optim.Optimizer,
        )
        self._chains.to(tensor)
        return next(
            self._chains.to(one).text
            for one in reversed(self._path_to(tensor))
            if issubclass(type(one), wholes)
            and (self._chains.is_container(one) or not issubclass(type(one), COLLECTIONS))
        )

    def _other_holders(self, tensor: Any) -> list[list[str]]:
        """The other variables that lead to its block, each with where it joins the chain."""
        path = self._path_to(tensor)
        aliases = [one for one in self._tensors[self._addresses[id(tensor)]] if one is not tensor]
        seen = set(map(id, path + aliases))
        found: dict[str, str] = {}
        start = self._chains.to(path[-1])
        own_names = start.text, f"{start.text} in {start.function or start.path}"
        for joined in path:
            pending = [joined, *(aliases if joined is tensor else [])]
            while pending and len(seen) < MOST_OBJECTS_BEHIND:
                child = pending.pop()
                for parent in self._walk.referrers[id(child)]:
                    if type(parent) is Scope:
                        for name in self._names_of(child, parent):
                            found.setdefault(name, self._chains.to(joined).text)
                    elif id(parent) not in seen:
                        seen.add(id(parent))
                        pending.append(parent)
        return [[name, text] for name, text in found.items() if name not in own_names][:MOST_OTHERS]

    def _names_of(self, thing: Any, scope: Scope) -> list[str]:
        names = [name for name, value in scope.variables.items() if value is thing]
        if ownership.is_own(scope.path, self._folders):
            return names
        return [] if self._is_torchs(scope) else [f"{name} in {scope.name or scope.path}" for name in names]
