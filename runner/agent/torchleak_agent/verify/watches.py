"""Follows the findings of a `verify` run: whether each is reached, and what its holder keeps."""

from __future__ import annotations

import os
import sys
import weakref
from typing import Any

from ..heap.references import TENSOR, read
from ..heap.scopes import running_frames
from ..heap.walk import Walk, leaves_behind
from ..meter import Meter
from ..plan import Holder, Plan
from ..trace import Trace
from .retention import Cut, Retention, storages_in_cycles
from .watch import Watch, parts_of

# What is measured inside a step is measured only the first times, as it takes a walk.
MEASURED_HITS = 2


class Watches:
    def __init__(self, plan: Plan, trace: Trace) -> None:
        self._trace = trace
        self._explains_peak = plan.explains_peak
        self.meter: Meter | None = None
        self.by_number = {claim.number: Watch(claim) for claim in plan.claims}
        self._unloaded = {claim.place.path for claim in plan.claims}
        self._called: set[tuple[int, int]] = set()
        self._built_graphs: set[Watch] = set()
        self._awaiting_backward: list[Watch] = []

    def after_fork(self) -> None:
        self._called.clear()
        for watch in self.by_number.values():
            watch.hits = 0

    def note_loaded(self, path: str) -> None:
        if path in self._unloaded:
            self._unloaded.discard(path)
            self._trace.write_lasting("loaded", path=path)

    def give_up(self, number: int, reason: str) -> None:
        self._trace.write_lasting("unwatched", finding=number, reason=reason)

    def note_call(self, number: int, index: int) -> None:
        if (number, index) not in self._called:
            self._called.add((number, index))
            self._trace.write("called", finding=number, call=index)

    def check_loaders(self) -> None:
        """A file that came in past the agent's loaders says nothing by staying silent."""
        names = {os.path.basename(path) for path in self._unloaded}
        if not names:
            return
        files = [read(module, "__file__") for module in list(sys.modules.values())]
        files += [frame.f_code.co_filename for frame in running_frames()]
        paths = {
            os.path.realpath(file) for file in files if type(file) is str and os.path.basename(file) in names
        }
        for number, watch in self.by_number.items():
            if watch.claim.place.path in paths & self._unloaded:
                self.give_up(number, "its file was loaded in a way that torchleak cannot follow")
        self._unloaded -= paths

    def reach(self, watch: Watch) -> None:
        watch.hits += 1
        watch.serial = 0 if self.meter is None else self.meter.probe.counters.serial
        if watch.hits == 1:
            self._trace.write("reached", finding=watch.claim.number)
        if watch.claim.holder is Holder.LEAF_GRADIENTS and watch not in self._awaiting_backward:
            self._awaiting_backward.append(watch)

    def note_handled_exception(self, watch: Watch) -> None:
        error = sys.exc_info()[1]
        if self.meter is None or error is None or watch.hits > MEASURED_HITS:
            return
        with self.meter.inspecting() as references:
            objects = references.all_objects()
            cut = Cut(watch, objects, references)
            cut.add_target(error)
            cut.add_target(error.__traceback__)
            watch.inside_step = Retention(references, [cut], objects).of(cut)["bytes"]
        watch.is_tied = True

    def note_graph(self, watch: Watch, result: Any) -> None:
        """Measures the activations that a call saved. They are for nothing unless a backward pass follows."""
        if self.meter is None:
            return
        self._built_graphs.add(watch)
        if watch.hits > MEASURED_HITS:
            return
        with self.meter.inspecting() as references:
            outputs = references.select(list(parts_of(result)), TENSOR)
            saved = Walk(references).visit(outputs, references.data_children).storages()
            for output in outputs:
                saved.pop(references.storage(output)[0], None)
        block_at = self.meter.probe.block
        watch.inside_step = sum(size for at, size in saved.items() if block_at(at).serial > watch.serial)
        watch.is_tied = bool(outputs)

    def note_blocks(self, watch: Watch, value: Any) -> None:
        """Follows the memory of saved weights and returned gradients, which outlives their Python objects."""
        if self.meter is None:
            return
        is_weight = watch.claim.holder is Holder.SAVED_WEIGHT
        watch.is_tied |= not is_weight
        with self.meter.inspecting() as references:
            for tensor in (part for part in parts_of(value) if references.kind(part) == TENSOR):
                base = tensor if tensor._base is None else tensor._base
                block = self.meter.probe.block(references.storage(tensor)[0])
                if base.is_leaf if is_weight else tensor.grad_fn is not None:
                    watch.is_tied = True
                    watch.blocks[block.serial] = (block.address, weakref.ref(base) if is_weight else None)
        if watch.hits % 256 == 0:
            self._live_blocks(watch)

    def _live_blocks(self, watch: Watch) -> list[tuple[int, int, Any]]:
        assert self.meter is not None
        live = []
        for serial, (address, parameter) in list(watch.blocks.items()):
            block = self.meter.probe.block(address)
            if block.address and block.serial == serial:
                live.append((address, block.size, parameter and parameter()))
            else:
                del watch.blocks[serial]
        return live

    def before_backward(self, tensors: list[Any]) -> None:
        assert self.meter is not None
        # The graphs may be this pass's, if no step has ended since they were built.
        while self._built_graphs:
            self._built_graphs.pop().is_tied = False
        saving = [watch for watch in self._reached() if watch.claim.holder is Holder.SAVED_WEIGHT]
        if not saving and not self._awaiting_backward:
            return
        with self.meter.inspecting() as references:
            for watch in saving:
                watch.inside_step = sum(
                    size
                    for address, size, parameter in self._live_blocks(watch)
                    if parameter is not None and references.storage(parameter)[0] != address
                )
            while self._awaiting_backward:
                watch = self._awaiting_backward.pop()
                watch.is_tied = True
                for leaf in leaves_behind(references, tensors):
                    watch.leaves.add(id(leaf), leaf)

    def _reached(self) -> list[Watch]:
        return [watch for watch in self.by_number.values() if watch.hits]

    def before_collection(self) -> dict[int, list[tuple[int, int, int]]]:
        """The address, size and serial number of the blocks that each finding's cycles reach."""
        assert self.meter is not None
        self._built_graphs.clear()
        tied = [watch for watch in self._reached() if watch.is_tied]
        if not tied:
            return {}
        with self.meter.inspecting() as references:
            found = storages_in_cycles(references, tied)
        block_at = self.meter.probe.block
        return {
            watch.claim.number: [
                (address, size, block_at(address).serial) for address, size in storages.items()
            ]
            for watch, storages in zip(tied, found)
        }

    def after_collection(self, in_cycles: dict[int, list[tuple[int, int, int]]]) -> list[dict[str, Any]]:
        assert self.meter is not None
        results: dict[int, dict[str, Any]] = {
            watch.claim.number: {
                "finding": watch.claim.number,
                "hits": watch.hits,
                "tied": watch.is_tied and not watch.is_blind,
            }
            for watch in self._reached()
        }
        if not in_cycles:
            return list(results.values())
        block_at = self.meter.probe.block
        with self.meter.inspecting() as references:
            objects = references.all_objects()
            cuts = [Cut(self.by_number[number], objects, references) for number in in_cycles]
            retention = Retention(references, cuts, objects)
            for cut, (number, blocks) in zip(cuts, in_cycles.items()):
                result = results[number]
                result.update(retention.of(cut), inside_step=cut.watch.inside_step)
                addresses = result.pop("largest")
                if self._explains_peak:
                    result["blocks"] = [block_at(address).serial for address in addresses]
                    result["time"] = self.meter.probe.counters.serial
                result["freed"] = sum(
                    size for address, size, serial in blocks if block_at(address).serial != serial
                )
                if cut.watch.claim.holder is Holder.RETURNED_GRADIENT:
                    live = self._live_blocks(cut.watch)
                    result["bytes"] = sum(size for at, size, _ in live if at not in retention.named_storages)
                    result["shared_bytes"] = sum(size for _, size, _ in live)
        return list(results.values())
