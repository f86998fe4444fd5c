"""Drops an object, and finds what keeps it or its tensors."""

from __future__ import annotations

import contextlib
import gc
import sys
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import unmocked
from ..heap import holders
from ..heap.chains import Chain, Chains, title_of
from ..heap.references import ARRAY, TENSOR, References
from ..heap.scopes import Roots, traceback_in_hand
from ..heap.search import SnapshotSearch
from ..heap.walk import Walk
from ..meter import MAX_COLLECTIONS, Meter
from .attachment import AttachError, Attachment
from .survey import Held, by_root


class Remains(NamedTuple):
    """What is left of an object that was dropped."""

    title: str
    is_alive: bool
    # None if it is gone, or if no Python object leads to it.
    chain: Chain | None
    size: int
    held: list[Held]
    # The collector has freed it all since.
    was_garbage: bool


class Subject:
    """It has the only reference, until `drop`."""

    def __init__(self, meter: Meter, make: Callable[[], object]) -> None:
        self._meter = meter
        start = meter.probe.counters.serial
        self._thing = make()
        self.title, self.identity = title_of(self._thing), id(self._thing)
        self._reference: Callable[[], object] = lambda: None
        with meter.inspecting() as references:
            self._serials = self._blocks_since(start, references)
        with contextlib.suppress(TypeError):
            self._reference = weakref.ref(self._thing)
        if self._reference() is None and not self._serials:
            raise AttachError(
                f"`make` must return the object to check, but it gave a {self.title} with no new tensor in it"
            )

    def _blocks_since(self, start: int, references: References) -> dict[int, int]:
        """Older tensors, such as those of a shared dataset, are not its own."""
        walk = Walk(references, Roots().covered)
        walk.visit([self._thing], lambda one: [] if issubclass(type(one), type) else references.children(one))
        blocks = map(references.block_of, walk.of_kind(TENSOR, ARRAY))
        return {block.address: block.serial for block in blocks if block.serial > start}

    def drop(self) -> None:
        self._thing = None

    def is_alive(self) -> bool:
        return self._reference() is not None

    def live_blocks(self) -> dict[int, int]:
        blocks = map(self._meter.probe.block, self._serials)
        return {one.address: one.size for one in blocks if one.serial == self._serials.get(one.address)}

    def is_gone(self) -> bool:
        return not self.is_alive() and not self.live_blocks()


def describe(subject: Subject, meter: Meter, is_garbage: bool) -> Remains:
    is_alive, blocks = subject.is_alive(), subject.live_blocks()
    with meter.inspecting() as references:
        if is_garbage:
            walk, roots = holders.walk_garbage(references)
        else:
            walk = Walk(references)
            roots = SnapshotSearch(walk, True, traceback_in_hand()).run()
        chains = Chains(walk, roots)
        itself = [thing for thing in walk.visited if is_alive and id(thing) == subject.identity]
        chain = chains.to(itself[0])._replace(text=chains.expression(itself)) if itself else None
        tensors = [thing for thing in walk.of_kind(TENSOR, ARRAY) if references.storage(thing)[0] in blocks]
        held = by_root(walk, chains, tensors)
    # A sparse tensor has blocks besides the one that it is known by.
    size = max(sum(blocks.values()), sum(one.size for one in held))
    return Remains(subject.title, is_alive, chain, size, held, is_garbage)


def remains_of(subject: Subject, meter: Meter) -> Remains | None:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        subject.drop()
        if subject.is_gone():
            return None
        # The collector clears weak references to garbage, so the cycles are looked at first.
        in_cycles = describe(subject, meter, True)
        for _ in range(MAX_COLLECTIONS):
            if subject.is_gone() or not unmocked.collect():
                break
        return in_cycles if subject.is_gone() else describe(subject, meter, False)
    finally:
        if was_enabled:
            gc.enable()


def drop_and_look(attachment: Attachment, make: Callable[[], Any], allows_cycles: bool) -> Remains | None:
    """None if all of it was freed."""
    with attachment.held():
        for _ in range(2):
            modules = len(sys.modules)
            unmocked.collect()
            meter = attachment.new_meter()
            subject = Subject(meter, make)
            has_imported = len(sys.modules) > modules
            meter.may_unpack = attachment.may_unpack()
            remains = remains_of(subject, meter)
            if remains is None or (remains.was_garbage and allows_cycles):
                return None
            # An import can leave its callers' frames in a cycle, as that of the first optimizer does.
            if not (remains.was_garbage and has_imported):
                break
        return remains
