"""What torchleak asks of one run. runner/plan.cpp writes it."""

from __future__ import annotations

import json
from typing import NamedTuple


class Claim(NamedTuple):
    """A finding to watch. As in `ast`, lines start at 1 and columns count UTF-8 bytes from 0."""

    number: int
    rule: str
    path: str
    start: tuple[int, int]
    end: tuple[int, int]


class Plan:
    """Every path in it is absolute, with links resolved."""

    def __init__(self, path: str) -> None:
        with open(path, encoding="utf-8") as file:
            fields = json.load(file)
        self.run: str = fields["run"]
        self.trace_folder: str = fields["trace_folder"]
        self.probe: str = fields["probe"]
        self.step_path: str = fields["step_path"]
        self.step_line: int = fields["step_line"]
        self.max_steps: int = fields["max_steps"]
        self.tracks_extensions: bool = fields["tracks_extensions"]
        self.is_compared: bool = fields["is_compared"]
        self.fixed_texts: dict[str, str] = fields["fixed_texts"]
        self.claims = [
            Claim(claim["number"], claim["rule"], claim["path"], tuple(claim["start"]), tuple(claim["end"]))
            for claim in fields["claims"]
        ]
        self.named_paths = {self.step_path, *self.fixed_texts, *(claim.path for claim in self.claims)}
