"""What one clock's samples have shown, and so what is worth a closer look.

Only new highs count. Memory that an epoch gives back is looked at in the first epoch, and not in each.
"""

from __future__ import annotations

import collections

from . import levels, process_memory
from .last_census import LastCensus

MIB = 1 << 20
# For each figure, the rise per step that is worth a look, and the rise that is in any case.
LEAST_RISES: dict[str, tuple[float, float]] = {
    "sites": (1024, MIB),
    "shared": (1024, MIB),
    "direct": (1024, MIB),
    "other": (48 << 10, MIB),
    "objects": (1024, 4096),
    "nodes": (0.5, 1024),
    "hooks": (0.5, 1024),
    # The judge counts one in a thousand steps, so none may be garbage.
    "handles": (1, 1),
    "resources": (1, 1),
}
# On a GPU a logged scalar takes 512 bytes. It must count as little as on the host.
SCALAR_PADDING = 504
# What one graph node or other object counts for, beside bytes.
BYTES_PER_PART = {"nodes": 1024, "hooks": 1024, "handles": 1024, "resources": 1024, "objects": 32}


class Bar:
    """It goes up each time that it is cleared, so that happens only as often as memory can double."""

    def __init__(self, height: int) -> None:
        self._height = height

    def is_cleared_by(self, rise: int) -> bool:
        if rise < self._height:
            return False
        self._height += self._height // 2
        return True


class History:
    def __init__(self, depth: int | None) -> None:
        # None unless its clock is a loop's.
        self.depth = depth
        # All rises so far, in bytes.
        self.risen = 0
        self.had_garbage = False
        self.census = LastCensus()
        self.step = 1
        # At the last search, what no holder explained.
        self.unexplained: dict[str, int] = {}
        # For each figure, the samples at which it had risen.
        self.times_risen: collections.Counter[str] = collections.Counter()
        self._highs: dict[str, int] = {}
        self._site_highs: list[tuple[int, int]] | None = None
        self._last_excess: tuple[bytes, tuple[int, int]] = (b"", (0, 0))
        self._were_larger = False
        self._anonymous_high = 0
        self._site_bar, self._anonymous_bar = Bar(MIB), Bar(8 * MIB)
        # By the figure that had risen, and by whether they were deep.
        self.searches: collections.Counter[tuple[str, bool]] = collections.Counter()

    def claim_new_high(self, reading: bytes, shared: int) -> bool:
        """At each record: whether to take a sample, whatever the schedule says."""
        anonymous = process_memory.anonymous_bytes() + shared
        if self._site_highs is None:
            self._raise_sites(reading)
            self._anonymous_high = anonymous
        rise = anonymous - self._anonymous_high
        return self._site_bar.is_cleared_by(self._excess(reading)[0]) or self._anonymous_bar.is_cleared_by(
            rise
        )

    def _excess(self, reading: bytes) -> tuple[int, int]:
        """The bytes and blocks by which sites lie above their own highs. A free elsewhere hides nothing."""
        if reading != self._last_excess[0]:
            highs, size, count = self._site_highs or [], 0, 0
            for site, (site_bytes, blocks, _) in enumerate(levels.rows(reading)):
                high = highs[site] if site < len(highs) else (0, 0)
                size += max(0, site_bytes - high[0])
                count += max(0, blocks - high[1])
            self._last_excess = reading, (size, count)
        return self._last_excess[1]

    def _raise_sites(self, reading: bytes) -> None:
        highs = self._site_highs or []
        self._site_highs = [
            (max(size, highs[site][0]), max(blocks, highs[site][1])) if site < len(highs) else (size, blocks)
            for site, (size, blocks, _) in enumerate(levels.rows(reading))
        ]
        self._last_excess = reading, (0, 0)

    def rises(self, figures: dict[str, int], reading: bytes) -> dict[str, int]:
        """Those that are worth a look."""
        size, blocks = self._excess(reading)
        rises = {name: value - self._highs.setdefault(name, value) for name, value in figures.items()}
        rises["sites"] = size - SCALAR_PADDING * max(0, rises["least_blocks"])
        # Batches of different sizes raise the bytes now and then, but not the number of blocks.
        if blocks == 0 and not self._were_larger and self.step > 2:
            rises["sites"] = 0
        steps = figures["step"] - self.step
        return {
            name: rises[name]
            for name, (per_step, in_all) in LEAST_RISES.items()
            if rises.get(name, 0) >= min(per_step * steps, in_all)
        }

    def note_rises(self, step: int, rises: dict[str, int]) -> None:
        self.step = step
        self.risen += max((rise * BYTES_PER_PART.get(name, 1) for name, rise in rises.items()), default=0)

    def note_sample(self, figures: dict[str, int], reading: bytes, rises: dict[str, int]) -> None:
        """A rise that was too small stays above its high, and adds up."""
        self.times_risen.update(rises.keys())
        self._were_larger = self._excess(reading)[0] > 0
        for name in [*rises, *(["least_blocks"] if "sites" in rises else [])]:
            self._highs[name] = figures.get(name, 0)
        if "sites" in rises:
            self._raise_sites(reading)
        self._anonymous_high = max(self._anonymous_high, process_memory.anonymous_bytes() + figures["shared"])
