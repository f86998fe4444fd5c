"""A rule asks named queries, so that it reads as its own description.

The compiler keeps the run out of `RuleContext`'s reach. It cannot hide the analysis's vocabulary, or the IR
behind a site, because the queries' headers need both.
"""

import re
from pathlib import Path

import pytest

CHECKS = Path(__file__).resolve().parent.parent / "checks"
FAMILIES = [
    "closure",
    "collection",
    "function",
    "graph",
    "hook",
    "library",
    "release",
    "state",
    "tensor",
    "value",
]

TEXT = re.compile(r'"(?:\\.|[^"\\])*"|//.*')
INTERNALS = re.compile(
    r"\b(?:Heap|Timeline|Run|Edge|Event|Trait|Effect|(?:Edge|Object|Scope|Event)Kind|during)\b"
    r"|\bir::|(?:\.|->)(?:instruction|function|operands)\b"
)


@pytest.mark.parametrize("family", FAMILIES)
def test_no_rule_reads_the_run_or_the_ir(family):
    sources = sorted((CHECKS / family).iterdir())
    assert sources
    uses = [(path.name, use) for path in sources for use in INTERNALS.findall(TEXT.sub("", path.read_text()))]
    assert uses == []
