"""Says who holds the tensors that are live now, by variable."""

from __future__ import annotations

import collections
import itertools
import re
from typing import Any, NamedTuple

from ..heap import tally
from ..heap.chains import Chain, Chains
from ..heap.references import TENSOR, References
from ..heap.scopes import traceback_in_hand
from ..heap.search import SnapshotSearch
from ..heap.walk import Walk

LINK = re.compile(r"(?=\.| → |\[\*\])")


class Held(NamedTuple):
    """What one variable, or one other root, holds."""

    # As far as all its chains go together.
    chain: Chain
    size: int
    # The chain that has most of it, if that is longer.
    main_part: str
    on_device: int
    # The address and the size of each block.
    blocks: dict[int, int]


def common_start(texts: list[str]) -> str:
    shared = itertools.takewhile(lambda links: len(set(links)) == 1, zip(*map(LINK.split, texts)))
    return "".join(links[0] for links in shared)


def by_root(walk: Walk, chains: Chains, things: list[Any]) -> list[Held]:
    """The largest comes first."""
    references = walk.references
    groups: dict[Chain, list[tally.Holding]] = collections.defaultdict(list)
    for chain, holding in tally.by_chain(walk, chains, things).items():
        if holding.amounts["bytes"]:
            groups[chain._replace(text=LINK.split(chain.text)[0])].append(holding)
    found = []
    for root, holdings in groups.items():
        parts = [(holding.amounts["bytes"], chains.expression(holding.members)) for holding in holdings]
        size, text = sum(part for part, _ in parts), common_start([text for _, text in parts])
        main_size, main_text = max(parts)
        members = [thing for holding in holdings for thing in holding.members]
        on_device = dict(references.footprint(thing) for thing in members if references.is_on_device(thing))
        found.append(
            Held(
                root._replace(text=text),
                size,
                main_text if 2 * main_size > size and main_text != text else "",
                sum(on_device.values()),
                dict(map(references.footprint, members)),
            )
        )
    return sorted(found, key=lambda held: -held.size)


def holders_of(references: References, groups: list[dict[int, int]]) -> list[list[Held]]:
    """For each group of blocks. The libraries are searched only if the rest leaves much out."""
    for is_deep in (False, True):
        walk = Walk(references)
        chains = Chains(walk, SnapshotSearch(walk, is_deep, traceback_in_hand()).run())
        tensors = [(references.storage(thing)[0], thing) for thing in walk.of_kind(TENSOR)]
        found = [by_root(walk, chains, [one for at, one in tensors if at in blocks]) for blocks in groups]
        if all(
            10 * sum(one.size for one in held) >= 9 * sum(its.values()) for held, its in zip(found, groups)
        ):
            break
    return found
