"""What torchleak asks of one run. runner/launch/plan.cpp writes it."""

from __future__ import annotations

import dataclasses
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


@dataclasses.dataclass
class Plan:
    """Every path in it is absolute, with links resolved."""

    run: str = ""
    scratch_folder: str = ""
    trace_folder: str = ""
    probe: str = ""
    step_path: str = ""
    step_line: int = 0
    step_kernel: str = ""
    step_range: str = ""
    cuda_library: str = ""
    why_no_cupti: str = ""
    max_steps: int = 0
    tracks_extensions: bool = False
    tracks_torch: bool = False
    explains_peak: bool = False
    is_compared: bool = False
    seed: int = 0
    fixed_texts: dict[str, str] = dataclasses.field(default_factory=dict)
    claims: list[Claim] = dataclasses.field(default_factory=list)
    # The program measures a part of itself, with no torchleak around it.
    is_attached: bool = False

    def __post_init__(self) -> None:
        self.has_gpu_step = bool(self.step_kernel or self.step_range)
        watched = (span.path for claim in self.claims for span in (claim.place, *claim.calls))
        self.named_paths = {self.step_path, *self.fixed_texts, *watched} - {""}


def read_plan(path: str) -> Plan:
    with open(path, encoding="utf-8") as file:
        fields = json.load(file)
    fields["claims"] = list(map(claim_of, fields["claims"]))
    return Plan(scratch_folder=os.path.dirname(path), **fields)
