"""The runner goes by a finding's holder, so that a new rule needs no change in it."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


def test_no_rule_or_family_is_named_in_the_runner():
    rules = [page.stem for page in (REPOSITORY / "rules").glob("*-*.md")]
    families = {rule.split("-")[0] for rule in rules}
    name = re.compile("|".join([*rules, *(f"[\"']{family}-" for family in families)]))
    sources = [
        path for path in (REPOSITORY / "runner").rglob("*") if path.is_file() and path.suffix != ".pyc"
    ]
    assert rules
    assert sources
    assert [(path.name, found) for path in sources for found in name.findall(path.read_text())] == []
