"""Works out what each block is to the program: a weight, a gradient, something saved and so on."""

from __future__ import annotations

import collections
import enum
from typing import Any

from .. import ownership
from ..heap.chains import COLLECTIONS
from ..heap.references import ARRAY, MODULE, NODE, TENSOR, read
from ..heap.scopes import Scope
from ..heap.walk import TracedWalk


class Role(enum.IntFlag):
    """runner/trace/README.md describes them."""

    PARAMETER = 1
    OPTIMIZER_STATE = 2
    GRADIENT = 4
    SAVED = 8
    BUFFER = 16
    ARGUMENT = 32
    REPLACED = 64
    IN_ARRAY = 128


def values_of(table: Any) -> list[Any]:
    """A scripted module has native tables in place of dicts."""
    return list(dict.values(table)) if issubclass(type(table), dict) else []


class Roles:
    def __init__(self, torch: Any, walk: TracedWalk, addresses: dict[int, int]) -> None:
        """`addresses` has that of each tensor's block, by the tensor's id."""
        self._torch = torch
        self._walk = walk
        self._references = walk.references
        self._addresses = addresses
        self.by_address: dict[int, int] = collections.defaultdict(int)
        self._add_keepers(self._add_model_parts())

    def _add(self, things: list[Any], role: Role) -> None:
        for thing in things:
            self.by_address[self._addresses.get(id(thing), 0)] |= role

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

    def _add_model_parts(self) -> set[int]:
        """Gives the ids of the weights."""
        walk, references, torch = self._walk, self._references, self._torch
        weights = [one for one in walk.of_kind(TENSOR) if issubclass(type(one), torch.nn.Parameter)]
        for module in walk.of_kind(MODULE):
            weights += values_of(read(module, "_parameters"))
            self._add(values_of(read(module, "_buffers")), Role.BUFFER)
        for optimizer in walk.visited:
            if references.is_optimizer(optimizer):
                weights += self._tensors_in([read(optimizer, "param_groups")], 4)
                self._add(self._tensors_in(values_of(read(optimizer, "state")), 4), Role.OPTIMIZER_STATE)
        weights = references.select(weights, TENSOR)
        self._add(self._tensors_in(weights, 2), Role.PARAMETER)
        self._add(self._tensors_in(list(map(references.gradient_of, weights)), 2), Role.GRADIENT)
        return set(map(id, weights))

    def _add_keepers(self, weights: set[int]) -> None:
        walk = self._walk
        self._add([read(array, "base") for array in walk.of_kind(ARRAY)], Role.IN_ARRAY)
        tensors = walk.of_kind(TENSOR)
        self._add([tensor for tensor in tensors if self._is_saved(tensor)], Role.SAVED)
        # A block that some other tensor still owns has not been given up.
        owned = {self._addresses[id(tensor)] for tensor in tensors if not self._has_lost_base(tensor)}
        orphans = [tensor for tensor in tensors if self._addresses[id(tensor)] not in owned]
        self._add(orphans, Role.REPLACED)
        self._add([view for view in orphans if id(read(view, "_base")) in weights], Role.PARAMETER)
        folders = ownership.folders()
        for scope in walk.visited:
            if (
                type(scope) is Scope
                and scope.root == "variable"
                and scope.name
                and ownership.is_runtime(scope.path, folders)
            ):
                self._add(self._tensors_in(list(scope.variables.values()), 2), Role.ARGUMENT)

    def _is_saved(self, tensor: Any) -> bool:
        """A leaf's node refers to it too, only to give it its gradient."""
        nodes = self._references.select(self._walk.referrers[id(tensor)], NODE)
        return any(read(node, "variable") is not tensor for node in nodes)

    def _has_lost_base(self, tensor: Any) -> bool:
        own = self._addresses[id(tensor)]
        return self._addresses.get(id(read(tensor, "_base")), own) != own
