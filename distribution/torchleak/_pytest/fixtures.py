"""A test's fixtures: their names as the starts of chains, and making them anew."""

from __future__ import annotations

import re
from typing import Any

import pytest
from _pytest import runner

from .._report import Holder

# Their job is to remember what the test did.
RECORDERS = ("_pytest.", "pytest_", "unittest.mock")


def variables_of(item: pytest.Item) -> tuple[str, str, dict[str, Any]]:
    """The test's function, its file and its arguments."""
    arguments = {
        name: value for name, value in (getattr(item, "funcargs", None) or {}).items() if name != "request"
    }
    if (instance := getattr(item, "instance", None)) is not None:
        arguments["self"] = instance
    return getattr(item, "originalname", item.name), str(item.path), arguments


def is_record_of_calls(holder: Holder, item: pytest.Item) -> bool:
    """Such as what `monkeypatch` has to undo, or the calls of a mock."""
    function, _, arguments = variables_of(item)
    start = re.split(r"\W", holder.chain)[0]
    is_recorder = holder.function == function and type(arguments.get(start)).__module__.startswith(RECORDERS)
    return is_recorder or "/_pytest/" in f"/{holder.path}" or "._mock_" in holder.chain


def renew(item: pytest.Item) -> None:
    """Tears down the fixtures of function scope, and sets them up again. pytest has no public way to."""
    # Up to its parent, everything stays set up.
    report = runner.call_and_report(item, "teardown", log=False, nextitem=item.parent)
    if isinstance(item, pytest.Function):
        item.funcargs.clear()
        item._initrequest()
        if vars(item).pop("_instance", None) is not None:
            item._obj = None
    # The last teardown needs a setup before it, whatever became of this one.
    reports = [report, runner.call_and_report(item, "setup", log=False)]
    for report in reports:
        if not report.passed:
            raise RuntimeError(f"its {report.when} did not pass: {report.longreprtext.splitlines()[-1:]}")
