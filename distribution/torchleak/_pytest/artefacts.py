"""Tells growth that comes from the tools of testing, and not from the code under test."""

from __future__ import annotations

import inspect
import re

import pytest

from .._report import Report
from .fixtures import variables_of

# Their job is to remember what the test did.
RECORDERS = ("_pytest.", "pytest_", "unittest.mock")
THROUGH_A_MOCK = re.compile(r"\b(\w*Mock|_mock_\w+|_Call|_CallList|call_args\w*|spy_return\w*)\b")
THROUGH_PYTEST = re.compile(r"\._(setupstate|finalizers|cleanups)\b")


def are_records_of_calls(report: Report, item: pytest.Item) -> bool:
    """Such as what `monkeypatch` has to undo, or the calls of a mock. Fresh fixtures have none."""
    function, _, arguments = variables_of(item)
    for holder in report.holders:
        start = arguments.get(re.split(r"\W", holder.chain)[0]) if holder.function == function else None
        if type(start).__module__.startswith(RECORDERS) or "/_pytest/" in f"/{holder.path}":
            return True
        if THROUGH_A_MOCK.search(holder.chain) or THROUGH_PYTEST.search(holder.chain):
            return True
    return False


def are_cycles_of_test_tools(report: Report, item: pytest.Item) -> bool:
    """A mock is a cycle with its calls. `with pytest.raises(...) as error` makes one of the test's frame."""
    code = getattr(inspect.unwrap(getattr(item, "function", int)), "__code__", None)
    has_raises = code is not None and "raises" in code.co_names
    return report.json["processes"][0]["memory"] == "garbage" and any(
        THROUGH_A_MOCK.search(holder.chain) or (has_raises and ".__traceback__" in holder.chain)
        for holder in report.holders
    )
