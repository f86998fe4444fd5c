"""Says what each stretch of the program, a range of the probe's serial numbers, has left behind."""

from __future__ import annotations

import bisect
from typing import NamedTuple

from .attachment import Attachment
from .survey import Held, holders_of

# Less is not worth a search: a counter, or a logged loss.
LEAST_BYTES = 1024


class Leftover(NamedTuple):
    # The stretch's place in the list.
    number: int
    size: int
    held: list[Held]


def leftovers(attachment: Attachment, stretches: list[range], most: int) -> list[Leftover]:
    """The largest. The stretches are in order, and the attachment was held through them."""
    starts = [stretch.start for stretch in stretches]
    blocks: list[dict[int, int]] = [{} for _ in stretches]
    for block in attachment.probe.tensors():
        number = bisect.bisect_right(starts, block.serial) - 1
        if number >= 0 and block.serial in stretches[number]:
            blocks[number][block.address] = block.size
    sizes = sorted(((sum(own.values()), number) for number, own in enumerate(blocks)), reverse=True)
    largest = [(size, number) for size, number in sizes[:most] if size >= LEAST_BYTES]
    if not largest:
        return []
    meter = attachment.new_meter()
    with meter.inspecting() as references:
        held = holders_of(references, [blocks[number] for _, number in largest])
    return [Leftover(number, size, its) for (size, number), its in zip(largest, held)]
