"""Decides which part fills each slot of a program: at random, or as a recipe says."""

import random
from collections.abc import Mapping
from typing import TypeVar

Part = TypeVar("Part")
# The slots that do not have their simplest part, and the name of the part in each.
Recipe = dict[str, str]


class Choices:
    """Callers offer only the parts that can run in the program so far, so every recipe gives a valid one."""

    def __init__(self, source: random.Random | Recipe) -> None:
        self._source = source
        self.recipe: Recipe = {}

    def name(self, slot: str, names: list[str], simplest_share: float = 0.0) -> str:
        """The first name is the simplest. It is drawn `simplest_share` of the time, if that is given."""
        simplest, *others = names
        if not isinstance(self._source, random.Random):
            wanted = self._source.get(slot, simplest)
            chosen = wanted if wanted in names else simplest
        elif not simplest_share or not others:
            chosen = self._source.choice(names)
        else:
            chosen = simplest if self._source.random() < simplest_share else self._source.choice(others)
        if chosen != simplest:
            self.recipe[slot] = chosen
        return chosen

    def part(self, slot: str, parts: Mapping[str, Part], simplest_share: float = 0.0) -> Part:
        return parts[self.name(slot, list(parts), simplest_share)]
