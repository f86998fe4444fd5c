"""Adds up bytes, graph nodes and hooks by the chain of references that holds them."""

from __future__ import annotations

import collections
import functools
import gc
import types
from typing import Any

from .chains import Chain, Chains
from .references import ARRAY, MODULE, NODE, TENSOR, References, Walk
from .scopes import Roots

MAX_CHAINS = 200
# A cycle has no first object. These say most about where it was made.
CYCLE_STARTS = (BaseException, types.FunctionType, types.MethodType, functools.partial)


def tally(walk: Walk, roots: dict[int, str]) -> list[dict[str, Any]]:
    references, chains = walk.references, Chains(walk, roots)
    totals: dict[Chain, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    counted = set()
    for thing in walk.of_kind(TENSOR, ARRAY, NODE, MODULE):
        address, size = references.storage(thing)
        amounts = {
            "bytes": 0 if address in counted else size,
            "nodes": int(references.kind(thing) == NODE),
            "hooks": references.hooks_on(thing),
        }
        counted.add(address)
        if any(amounts.values()):
            totals[chains.to(thing)].update(amounts)
    largest = sorted(
        totals,
        key=lambda chain: (
            -totals[chain]["bytes"] - 1024 * sum(totals[chain][name] for name in ("nodes", "hooks"))
        ),
    )
    return [{**chain._asdict(), **totals[chain]} for chain in largest[:MAX_CHAINS]]


def visit_cycles(walk: Walk, objects: list[Any], roots: dict[int, str]) -> None:
    kind = walk.references.kind
    for starts in (*CYCLE_STARTS, None):
        for thing in walk.unseen(objects):
            is_start = issubclass(type(thing), starts) if starts else kind(thing) in (NODE, MODULE)
            if is_start and id(thing) not in walk.seen:
                roots[id(thing)] = "cycle"
                walk.visit([thing])


def live_holders(references: References, is_deep: bool) -> list[dict[str, Any]]:
    """A deep search also starts from libraries and from what only native code or a cycle keeps."""
    objects = gc.get_objects() if is_deep else []
    scopes = Roots()
    walk = Walk(references, scopes.covered).visit(scopes.own)
    roots: dict[int, str] = {}
    if is_deep:
        walk.visit(scopes.others)
        walk.visit(walk.held_natively(objects))
        visit_cycles(walk, objects, roots)
    return tally(walk, roots)


def garbage_holders(references: References) -> list[dict[str, Any]]:
    """The cycles that the next collection frees."""
    flags, kept = gc.get_debug(), len(gc.garbage)
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        gc.collect()
        garbage = gc.garbage[kept:]
    finally:
        gc.set_debug(flags)
        del gc.garbage[kept:]
    alive = set(map(id, gc.get_referents(*garbage))) - set(map(id, garbage))
    walk = Walk(references, alive)
    roots: dict[int, str] = {}
    visit_cycles(walk, garbage, roots)
    rest = walk.unseen(garbage)
    return tally(walk.visit(rest), {**dict.fromkeys(map(id, rest), "cycle"), **roots})
