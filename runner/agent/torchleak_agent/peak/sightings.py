"""Describes each block that a search has reached: what it is, and who holds it."""

from __future__ import annotations

import collections
import heapq
import types
from typing import Any, NamedTuple

from .. import ownership
from ..heap.chains import COLLECTIONS, Chain, Chains
from ..heap.references import NODE, TENSOR, read
from ..heap.scopes import Scope
from ..heap.walk import TracedWalk
from ..heap.ways import LEAST_SHARE_SHOWN, shown_bytes
from .journal import Journal
from .mentions import MentionCache
from .roles import Roles

# Spelling a chain takes longer than finding the block.
LEAST_NAMED_BYTES = 1024
MOST_COMPARED_HOLDERS = 8
MOST_KEYED_BLOCKS = 16
MOST_OTHERS = 4
MOST_OBJECTS_BEHIND = 2000


class Sighting(NamedTuple):
    birth: int
    last_use: int
    roles: int
    # Its place among the search's holders, from 1.
    holder: int
    # What small views show of it, if nothing else refers to it.
    shown: int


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
        # The probe does not see what reads a sparse tensor's parts.
        for address in [0, *(key for key, some in self._tensors.items() if some[0].layout != torch.strided)]:
            self._tensors.pop(address, None)
        self._roles = Roles(torch, walk, self._addresses).by_address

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
            rows.append(Sighting(lifetime.birth, lifetime.last_use, int(self._roles[address]), holder, shown))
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
        if ownership.is_runtime(scope.path, self._folders):
            return []
        return [f"{name} in {scope.name or scope.path}" for name in names]
