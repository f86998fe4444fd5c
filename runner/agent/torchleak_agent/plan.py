"""What torchleak asks of one run. runner/launch/plan.cpp writes it."""

from __future__ import annotations

import enum
import json
import os
from typing import Any, NamedTuple


class Span(NamedTuple):
    """As in `ast`, lines start at 1 and columns count UTF-8 bytes from 0."""

    path: str
    start: tuple[int, int]
    end: tuple[int, int]


class Holder(enum.Enum):
    """What keeps a finding's memory: the kinds in core/finding.h that Python code can have."""

    NONE = "none"
    SLOT = "slot"
    RESULT = "result"
    CALLBACK = "callback"
    GRADIENT_HOOK = "gradient_hook"
    HOOK_TABLE = "hook_table"
    EXCEPTION = "exception"
    GRAPH = "graph"
    LEAF_GRADIENTS = "leaf_gradients"
    RETURNED_GRADIENT = "returned_gradient"
    SAVED_WEIGHT = "saved_weight"


class Claim(NamedTuple):
    """A finding to watch, and the calls by which it is said to be reached."""

    number: int
    holder: Holder
    place: Span
    calls: list[Span]


def span_of(fields: dict[str, Any]) -> Span:
    return Span(fields["path"], tuple(fields["start"]), tuple(fields["end"]))


def claim_of(fields: dict[str, Any]) -> Claim:
    calls = list(map(span_of, fields["calls"]))
    return Claim(fields["number"], Holder(fields["holder"]), span_of(fields["place"]), calls)


class Plan:
    """Every path in it is absolute, with links resolved."""

    def __init__(self, path: str) -> None:
        with open(path, encoding="utf-8") as file:
            fields = json.load(file)
        self.scratch_folder = os.path.dirname(path)
        self.run: str = fields["run"]
        self.trace_folder: str = fields["trace_folder"]
        self.probe: str = fields["probe"]
        self.step_path: str = fields["step_path"]
        self.step_line: int = fields["step_line"]
        self.cuda_library: str = fields["cuda_library"]
        self.why_no_cupti: str = fields["why_no_cupti"]
        self.has_gpu_step = bool(fields["step_kernel"] or fields["step_range"])
        self.max_steps: int = fields["max_steps"]
        self.tracks_extensions: bool = fields["tracks_extensions"]
        self.tracks_torch: bool = fields["tracks_torch"]
        self.explains_peak: bool = fields["explains_peak"]
        self.is_compared: bool = fields["is_compared"]
        self.seed: int = fields["seed"]
        self.fixed_texts: dict[str, str] = fields["fixed_texts"]
        self.claims = list(map(claim_of, fields["claims"]))
        watched = (span.path for claim in self.claims for span in (claim.place, *claim.calls))
        self.named_paths = {self.step_path, *self.fixed_texts, *watched} - {""}
