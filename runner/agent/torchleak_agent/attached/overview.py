"""Answers "what holds my memory now?" for a notebook."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..heap import notebook, tally
from ..heap.chains import Chains
from ..heap.references import ARRAY, TENSOR, References
from ..heap.scopes import Roots, Scope, traceback_in_hand
from ..heap.search import SnapshotSearch
from ..heap.walk import Walk
from .attachment import Attachment
from .survey import Held, by_root

TRACEBACK = "the last traceback"


class Overview(NamedTuple):
    held: list[Held]
    # For `Out[3]`, `_` and the last traceback: the addresses of the blocks that each reaches.
    reached_by: dict[str, set[int]]
    # The bytes of Python's own objects, by variable.
    objects: dict[str, int]
    # In tensors, whether or not a holder was found, and in torch's cache.
    on_device: int
    cached: int


def addresses_behind(references: References, roots: Roots, starts: list[Any]) -> set[int]:
    """Not through IPython's own objects, which lead to everything."""

    def children(thing: Any) -> list[Any]:
        is_shell = str(type(thing).__module__).startswith(("IPython.", "ipykernel."))
        return [] if is_shell or issubclass(type(thing), type) else references.children(thing)

    return set(Walk(references, roots.covered).visit(starts, children).storages()) - {0}


def notebook_keepers(references: References) -> dict[str, set[int]]:
    roots = Roots()
    starts: dict[str, list[Any]] = {
        name: [value] for scope in roots.outputs for name, value in scope.variables.items()
    }
    unwound: list[Scope] = roots.of_tracebacks(traceback_in_hand())
    starts[TRACEBACK] = list(unwound)
    return {name: addresses_behind(references, roots, things) for name, things in starts.items()}


def look_around(references: References) -> tuple[list[Held], dict[str, int]]:
    walk = Walk(references)
    chains = Chains(walk, SnapshotSearch(walk, True, traceback_in_hand()).run())
    namespaces = {scope.key for scope in Roots().outputs}
    objects = {
        chain.text: holding.amounts["outermost"]
        for chain, holding in tally.by_container(walk, chains).items()
        if holding.amounts["outermost"] and not notebook.MACHINERY.fullmatch(chain.text)
        if type(scope := walk.parents[id(holding.members[0])]) is Scope and scope.key in namespaces
    }
    return by_root(walk, chains, walk.of_kind(TENSOR, ARRAY)), objects


def overview(attachment: Attachment) -> Overview:
    with attachment.held():
        meter = attachment.new_meter()
        with meter.inspecting() as references:
            keepers = notebook_keepers(references)
            held, objects = look_around(references)
        figures = meter.device.figures().get("allocator", {"allocated": 0, "reserved": 0})
    return Overview(held, keepers, objects, figures["allocated"], figures["reserved"] - figures["allocated"])
