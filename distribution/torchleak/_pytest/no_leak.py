"""`@pytest.mark.no_leak`."""

from __future__ import annotations

import contextlib
import inspect
import random
import sys
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import pytest

from .._assertions import DEFAULT_STEPS, require_steps
from .._measurement import Measurement
from .._report import Report
from . import fixtures

NOT_JUDGED = "torchleak could not judge it"
# What a test can end with, other than a request to stop the session.
OUTCOMES = (Exception, SystemExit, pytest.fail.Exception, pytest.skip.Exception)


class Options(NamedTuple):
    steps: int = DEFAULT_STEPS
    fresh_fixtures: bool = False
    allow_cycles: bool = False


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


def repeat(item: pytest.Item, options: Options) -> tuple[Report, str]:
    """Also gives why it did not take all the steps, if so."""
    steps, renews_fixtures, allows_cycles = options
    place = str(item.path), (item.location[1] or 0) + 1
    measurement, obstacle = Measurement("the marker no_leak", place), ""
    with measurement.running() as recorded, random_states_kept():
        recorded.expect_steps(steps, allows_cycles)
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


def is_from_raises(report: Report, item: pytest.Item) -> bool:
    """`with pytest.raises(...) as error` puts the test's own frame in a cycle, with all its variables."""
    code = getattr(inspect.unwrap(getattr(item, "function", int)), "__code__", None)
    is_garbage = report.json["processes"][0]["memory"] == "garbage"
    is_in_tracebacks = all(".__traceback__" in holder.chain for holder in report.holders)
    return is_garbage and is_in_tracebacks and code is not None and "raises" in code.co_names


def check(item: pytest.Item, marker: pytest.Mark) -> None:
    if marker.args or marker.kwargs.keys() - set(Options._fields):
        raise ValueError(f"no_leak takes only the keywords {', '.join(Options._fields)}")
    options = Options(**marker.kwargs)
    require_steps(options.steps)
    report, obstacle = repeat(item, options)
    is_growing = report.status == "growth"
    is_recorded = is_growing and any(fixtures.is_record_of_calls(holder, item) for holder in report.holders)
    if not options.fresh_fixtures and (is_recorded or (obstacle and not is_growing)):
        options = options._replace(fresh_fixtures=True)
        report, obstacle = repeat(item, options)
    if is_from_raises(report, item):
        report, obstacle = repeat(item, options._replace(allow_cycles=True))
    if report.status == "growth":
        pytest.fail(
            f"repeating this test makes memory grow\n\n{report}\n\n{obstacle}".rstrip(), pytrace=False
        )
    if obstacle or report.status == "inconclusive":
        pytest.skip(f"it passed, but {NOT_JUDGED}: {obstacle or report.reason}")
