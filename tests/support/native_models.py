"""Reads the built-in models of native calls."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import tomllib

FOLDER = Path(__file__).resolve().parents[2] / "rules/models"


@dataclass
class Resource:
    """A `[[resource]]`, with the defaults of rules/models/README.md."""

    kind: str
    what: str
    release: list[str]
    acquire: list[str] = field(default_factory=list)
    retain: list[str] = field(default_factory=list)
    into: int | None = None
    released: int = 0
    stream: int | None = None
    release_stream: int | None = None
    release_arguments: int | None = None
    keeps_arguments: bool = False
    by_address: bool = False
    capsule: bool = False
    tiny: bool = False
    field: str | None = None

    def __post_init__(self):
        self.release_arguments = self.release_arguments or max(self.released, self.release_stream or 0) + 1


class NativeModels:
    def __init__(self, files):
        documents = [tomllib.loads(path.read_text()) for path in sorted(FOLDER.glob(files))]
        self.resources = [Resource(**table) for it in documents for table in it.get("resource", [])]
        self.acquired = {name: it for it in self.resources for name in it.acquire + it.retain}
        self.released = {name: it for it in self.resources for name in it.release}
        tables = [table for it in documents for table in it.get("native", [])]
        self.others = {name: table for table in tables for name in table["functions"]}

    def names(self):
        """Patterns are left out."""
        return {name for name in [*self.acquired, *self.released, *self.others] if "*" not in name}

    def other(self, name):
        """The `[[native]]` that applies, if any: the name's own, or else the last whose pattern matches."""
        matching = (table for pattern, table in reversed(self.others.items()) if fnmatchcase(name, pattern))
        return self.others.get(name) or next(matching, None)

    def takes_over(self, name, argument):
        if name in self.acquired:
            return self.acquired[name].keeps_arguments or (self.acquired[name].capsule and argument == 0)
        if name in self.released:
            return self.released[name].released == argument
        table = self.other(name) or {"effect": "keep"}
        return table["effect"] in ("keep", "may-release") and argument in table.get("arguments", [argument])


def unexplained(names, reasons):
    """Names that match no pattern of `reasons`, and its patterns that match no name."""
    patterns = [pattern for listed in reasons.values() for pattern in listed.split()]
    unlisted = [name for name in names if not any(fnmatchcase(name, it) for it in patterns)]
    stale = [it for it in patterns if not any(fnmatchcase(name, it) for name in names)]
    return sorted(unlisted + stale)
