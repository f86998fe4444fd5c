"""Reads the manual's code blocks, and compares the output that they show with real output."""

import math
import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SIZE = re.compile(r"(\d+(?:\.\d+)?) (B|KiB|MiB|GiB)\b")
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def blocks(page, *languages):
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return [body for language, body in FENCE.findall(text) if language in languages]


def passage_pattern(passage):
    """Lines may be wrapped elsewhere, and sizes are captured."""
    return r"(\d+(?:\.\d+)?) (B|KiB|MiB|GiB)".join(map(re.escape, SIZE.split(passage)[::3]))


def assert_shows(output, shown):
    """Each passage between lines of `...` is in the output, in order, with sizes within a tenth."""
    rest = " ".join(output.split())
    for passage in re.split(r"^ *\.\.\.$", shown, flags=re.MULTILINE):
        passage = " ".join(passage.split())
        found = re.search(passage_pattern(passage), rest)
        assert found, f"the manual shows\n{passage}\nbut the output is\n{output}"
        for expected, real in zip(sizes_in(passage), sizes_in(found[0]), strict=True):
            assert math.isclose(expected, real, rel_tol=0.1), f"the manual shows\n{passage}\nnot\n{found[0]}"
        rest = rest[found.end() :]


def sizes_in(text):
    return [float(number) * UNITS[unit] for number, unit in SIZE.findall(text)]
