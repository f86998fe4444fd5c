"""Compares readings of the probe's sites: the bytes, the blocks and the collected bytes of each."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator

from ..probe import Probe

MAX_SITES = 200
Level = tuple[int, int, int]
EMPTY = (0, 0, 0)


def rows(levels: bytes) -> Iterator[Level]:
    return struct.iter_unpack("3Q", levels)


def pairs(before: bytes, after: bytes) -> Iterator[tuple[int, tuple[Level, Level]]]:
    return enumerate(itertools.zip_longest(rows(before), rows(after), fillvalue=EMPTY))


def changes(before: bytes, after: bytes) -> list[list[int]]:
    return (
        [] if before == after else [[site, *new] for site, (old, new) in pairs(before, after) if old != new]
    )


def largest(before: bytes, after: bytes) -> list[list[int]]:
    """Around a collection: each site's bytes and blocks, and the bytes that went."""
    found = [
        [site, new[0], new[1], max(0, old[0] - new[0])]
        for site, (old, new) in pairs(before, after)
        if old[0] or new[0]
    ]
    return sorted(found, key=lambda row: -row[1] - row[3])[:MAX_SITES]


def at_exit(probe: Probe) -> list[list[int]]:
    """Each site's bytes, its largest block ever, and how much had been allocated before its last."""
    sites = ((number, level[0], probe.site(number)) for number, level in enumerate(rows(probe.levels())))
    return [
        [number, size, site.largest_block, site.last_use]
        for number, size, site in sites
        if size or not site.native[0]
    ]
