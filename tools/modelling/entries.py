"""The names of a library, and what a model says of one."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, order=True)
class Name:
    """A function or class by its dotted name, or a member of a kind of receiver."""

    kind: Literal["functions", "methods", "attributes"]
    text: str
    receiver: str = ""

    def __str__(self) -> str:
        return f"{self.receiver}.{self.text}" if self.receiver else self.text

    @property
    def last(self) -> str:
        return self.text.rpartition(".")[2]


@dataclass(frozen=True, order=True)
class Switch:
    """A boolean argument whose other value gives another effect."""

    keyword: str
    position: int | None
    value: bool
    effect: str


@dataclass(frozen=True)
class Model:
    effect: str
    # For a function, the kind of thing that it makes.
    on: str = "other"
    saves: bool = True
    traits: tuple[str, ...] = ()
    without_graph: tuple[int | str, ...] = ()
    switches: tuple[Switch, ...] = ()
    # Some runs saved an activation and others did not, so either value of `saves` is borne out.
    saving_varies: bool = False


# None for a name that could not be run, or that does what no effect describes.
Measurements = dict[Name, Model | None]
