"""Runs a test again, or sets up its fixtures again, unseen by the session. pytest has no public way to."""

from __future__ import annotations

import contextlib
import random
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import pytest
from _pytest import runner

from .._agent import device

# What a test can end with, other than a request to stop the session.
OUTCOMES = (Exception, SystemExit, pytest.fail.Exception, pytest.skip.Exception)
is_repeating = pytest.StashKey[bool]()


@contextlib.contextmanager
def random_states_kept() -> Iterator[None]:
    """The tests that follow get the numbers that they would have got."""
    torch, numpy = sys.modules["torch"], sys.modules.get("numpy.random")
    generators = [
        torch.default_generator,
        *(torch.cuda.default_generators if device.uses_cuda(torch) else ()),
    ]
    accessors = [(random.getstate, random.setstate), *((one.get_state, one.set_state) for one in generators)]
    if numpy is not None:
        accessors.append((numpy.get_state, numpy.set_state))
    with contextlib.ExitStack() as stack:
        for get, put in accessors:
            stack.callback(put, get())
        yield


@contextlib.contextmanager
def unreported(item: pytest.Item) -> Iterator[list[pytest.TestReport]]:
    """Its output, warnings and subtests are those of the first call again. Gives the failed subtests."""
    manager: Any = item.config.pluginmanager
    call_hook, failures = manager._inner_hookexec, []
    sections, properties = len(item._report_sections), len(item.user_properties)

    def call_unless_reporting(name: str, methods: Any, arguments: Any, is_first_result: bool) -> Any:
        if name in ("pytest_runtest_logreport", "pytest_exception_interact"):
            return []
        result = call_hook(name, methods, arguments, is_first_result)
        if name == "pytest_runtest_makereport" and result.when == "call" and result.failed:
            failures.append(result)
            # pytest would count it against the test, reported or not.
            result.outcome = "passed"
        return result

    try:
        manager._inner_hookexec, item.stash[is_repeating] = call_unless_reporting, True
        with warnings.catch_warnings(record=True):
            yield failures
    finally:
        manager._inner_hookexec, item.stash[is_repeating] = call_hook, False
        del item._report_sections[sections:], item.user_properties[properties:]


def set_up(item: pytest.Item) -> None:
    if isinstance(item, pytest.Function):
        item.funcargs.clear()
        item._initrequest()
        if vars(item).pop("_instance", None) is not None:
            item._obj = None
    if not (report := runner.call_and_report(item, "setup", log=False)).passed:
        raise RuntimeError(f"its fixtures could not be set up again: {report.longreprtext.splitlines()[-1:]}")


def call_again(item: pytest.Item, renews_fixtures: bool) -> None:
    with unreported(item) as failed_subtests:
        if renews_fixtures:
            # Up to its parent, everything stays. A fixture that was reused may well complain as it goes.
            runner.call_and_report(item, "teardown", log=False, nextitem=item.parent)
            set_up(item)
        item.ihook.pytest_runtest_call(item=item)
    # A test of unittest does not raise its failure or its skip, but leaves it in the item.
    if errors := vars(item).pop("_excinfo", None):
        raise errors[0].value
    if failed_subtests:
        raise AssertionError("a subtest failed")


def tear_down_after_one_call(item: pytest.Item, next_item: pytest.Item | None) -> None:
    """For a fixture that checks, as it goes, what the test has done to it."""
    with unreported(item), random_states_kept():
        with contextlib.suppress(*OUTCOMES):
            set_up(item)
            runner.call_and_report(item, "call", log=False)
        item.ihook.pytest_runtest_teardown(item=item, nextitem=next_item)
