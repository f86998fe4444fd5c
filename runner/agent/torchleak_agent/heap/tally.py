"""Adds up what a walk has reached, by the chain of references that holds it."""

from __future__ import annotations

import collections
from typing import Any

from . import object_sizes
from .chains import ANY_ENTRY, Chain, Chains, is_bounded_queue, title_of
from .references import ARRAY, MODULE, NATIVE, NODE, TENSOR
from .scopes import Scope
from .walk import Walk
from .ways import LEAST_SHARE_SHOWN, Ways, shown_bytes

MAX_CHAINS = 200
# A chain is recorded if it holds this much. A node, a hook or a native object weighs the same.
LEAST_BYTES = 1024
LEAST_PYTHON_BYTES = 32 << 10
# So many of the heaviest chains are described link by link.
MAX_WAYS = 48


class Holding:
    """The objects that share one chain."""

    def __init__(self) -> None:
        self.members: list[Any] = []
        self.amounts: collections.Counter[str] = collections.Counter()
        self.queues: dict[int, collections.deque[Any]] = {}
        self.native_type = ""

    def add(self, thing: Any, queue: collections.deque[Any] | None, **amounts: int) -> None:
        self.members.append(thing)
        self.amounts.update(amounts)
        if queue is not None:
            self.queues[id(queue)] = queue

    def weight(self) -> int:
        parts = self.amounts["nodes"] + self.amounts["hooks"] + self.amounts["natives"]
        return self.amounts["bytes"] + self.amounts["python"] + LEAST_BYTES * parts

    def fields(self) -> dict[str, Any]:
        found: dict[str, Any] = {name: amount for name, amount in self.amounts.items() if amount}
        if self.queues:
            found["queued"] = sum(map(collections.deque.__len__, self.queues.values()))
            found["limit"] = sum(queue.maxlen or 0 for queue in self.queues.values())
        return {**found, "native_type": self.native_type} if self.native_type else found


def by_chain(walk: Walk, chains: Chains, things: list[Any]) -> dict[Chain, Holding]:
    references = walk.references
    holdings: dict[Chain, Holding] = collections.defaultdict(Holding)
    counted = set()
    for thing in things:
        kind = references.kind(thing)
        address, size = references.footprint(thing)
        size = 0 if address in counted else size
        counted.add(address)
        hooks = references.hooks_on(thing)
        if not size and not hooks and kind not in (NODE, NATIVE):
            continue
        chain = chains.to(thing)
        holding = holdings[chain]
        is_part = kind == TENSOR and size > max(LEAST_BYTES, LEAST_SHARE_SHOWN * shown_bytes(thing))
        holding.add(
            thing,
            chains.queues.get(id(thing)),
            bytes=size,
            blocks=int(size > 0),
            arrays=size if references.is_host_array(thing) or (size and references.is_buffer(address)) else 0,
            oversized=size if is_part else 0,
            nodes=int(kind == NODE),
            hooks=hooks,
            natives=int(kind == NATIVE),
        )
        if kind == NATIVE:
            holding.native_type = title_of(thing)
    return holdings


def by_container(walk: Walk, chains: Chains) -> dict[Chain, Holding]:
    """The bytes of Python's own objects behind each large variable and container. These overlap."""
    holdings: dict[Chain, Holding] = collections.defaultdict(Holding)
    for thing, size in object_sizes.large_subtrees(walk, LEAST_PYTHON_BYTES):
        is_variable = type(walk.parents.get(id(thing))) is Scope
        if type(thing) is Scope or not (is_variable or object_sizes.entries_of(thing)):
            continue
        chain = chains.to(thing)
        if is_variable or chains.is_container(thing):
            holding = holdings[chain]
            holding.add(
                thing,
                chains.queues.get(id(thing), thing if is_bounded_queue(thing) else None),
                python=size,
                outermost=size if is_variable else 0,
                entries=object_sizes.entries_of(thing),
            )
    return holdings


def records_of(
    holdings: dict[Chain, Holding], chains: Chains, has_entries: bool, ways: Ways | None = None
) -> list[dict[str, Any]]:
    records = []
    described = 0
    for chain, holding in sorted(holdings.items(), key=lambda pair: -pair[1].weight())[:MAX_CHAINS]:
        if holding.weight() >= LEAST_BYTES:
            tail = ANY_ENTRY if has_entries and holding.amounts["entries"] else ""
            expression = chains.expression(holding.members)
            record = {**chain._replace(text=chain.text + tail)._asdict(), **holding.fields()}
            if ways and described < MAX_WAYS and (way := ways.to(holding.members, has_entries)):
                record["way"] = way
                described += 1
            records.append(
                record if expression == chain.text else {**record, "expression": expression + tail}
            )
    return records


def tally(walk: Walk, roots: dict[int, str], weighs_objects: bool, has_ways: bool) -> list[dict[str, Any]]:
    chains = Chains(walk, roots)
    ways = Ways(walk, chains) if has_ways else None
    things = walk.of_kind(TENSOR, ARRAY, NODE, MODULE, NATIVE)
    records = records_of(by_chain(walk, chains, things), chains, False, ways)
    return records + (records_of(by_container(walk, chains), chains, True, ways) if weighs_objects else [])


def totals(records: list[dict[str, Any]]) -> dict[str, int]:
    names = ("bytes", "arrays", "nodes", "hooks", "natives", "outermost")
    return {name: sum(record.get(name, 0) for record in records) for name in names}
