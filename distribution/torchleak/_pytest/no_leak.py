"""`@pytest.mark.no_leak`."""

from __future__ import annotations

import contextlib
import random
import sys
import warnings
from collections.abc import Iterator

import pytest

from .._assertions import DEFAULT_STEPS, require_steps
from .._measurement import Measurement
from .._report import Report
from . import fixtures

NOT_JUDGED = "torchleak could not judge it"
# What a test can end with, other than a request to stop the session.
OUTCOMES = (Exception, SystemExit, pytest.fail.Exception, pytest.skip.Exception)


def has_failed(item: pytest.Item) -> bool:
    """A test of unittest does not raise its failure or its skip, but leaves it in the item."""
    return bool(vars(item).get("_excinfo"))


@contextlib.contextmanager
def random_states_kept() -> Iterator[None]:
    """The tests that follow get the numbers that they would have got."""
    torch, numpy = sys.modules["torch"], sys.modules.get("numpy.random")
    accessors = [(random.getstate, random.setstate), (torch.get_rng_state, torch.set_rng_state)]
    if numpy is not None:
        accessors.append((numpy.get_state, numpy.set_state))
    if torch.cuda.is_initialized():
        accessors.append((torch.cuda.get_rng_state_all, torch.cuda.set_rng_state_all))
    with contextlib.ExitStack() as stack:
        for get, put in accessors:
            stack.callback(put, get())
        yield


def call_again(item: pytest.Item, renews_fixtures: bool) -> None:
    """Its output and its warnings are those of the first call again, and would pile up."""
    sections, properties = len(item._report_sections), len(item.user_properties)
    try:
        with warnings.catch_warnings(record=True):
            if renews_fixtures:
                fixtures.renew(item)
            item.ihook.pytest_runtest_call(item=item)
        if has_failed(item):
            raise vars(item).pop("_excinfo")[0].value
    finally:
        del item._report_sections[sections:], item.user_properties[properties:]


def repeat(item: pytest.Item, steps: int, renews_fixtures: bool) -> tuple[Report, str]:
    """Also gives why it did not take all the steps, if so."""
    place = str(item.path), (item.location[1] or 0) + 1
    measurement, obstacle = Measurement("the marker no_leak", place), ""
    with measurement.running() as recorded, random_states_kept():
        recorded.expect_steps(steps)
        for done in range(steps):
            try:
                call_again(item, renews_fixtures)
            except pytest.exit.Exception:
                raise
            except OUTCOMES as error:
                message = str(error).strip().partition("\n")[0]
                obstacle = f"repetition {done + 1} of {steps} raised {type(error).__name__}: {message}"
                break
            recorded.lend_variables(*fixtures.variables_of(item))
            recorded.step(*place)
    return measurement.report, obstacle


def check(item: pytest.Item, marker: pytest.Mark) -> None:
    __tracebackhide__ = True
    options = {"steps": DEFAULT_STEPS, "fresh_fixtures": False, **marker.kwargs}
    if marker.args or len(options) > 2:
        raise ValueError("no_leak takes only the keywords `steps` and `fresh_fixtures`")
    steps, is_fresh = options["steps"], bool(options["fresh_fixtures"])
    require_steps(steps)
    report, obstacle = repeat(item, steps, is_fresh)
    is_growing = report.status == "growth"
    is_recorded = is_growing and any(fixtures.is_record_of_calls(holder, item) for holder in report.holders)
    if not is_fresh and (is_recorded or (obstacle and not is_growing)):
        report, obstacle = repeat(item, steps, True)
    if report.status == "growth":
        pytest.fail(f"repeating this test makes memory grow\n\n{report}\n\n{obstacle}".rstrip(), pytrace=False)
    if obstacle or report.status == "inconclusive":
        pytest.skip(f"it passed, but {NOT_JUDGED}: {obstacle or report.reason}")
