"""`@pytest.mark.no_leak`."""

from __future__ import annotations

from typing import NamedTuple

import pytest

from .._assertions import DEFAULT_STEPS, require_steps
from .._errors import Error
from .._measurement import Measurement
from .._report import Report
from . import artefacts, repetition
from .fixtures import variables_of


class Options(NamedTuple):
    steps: int = DEFAULT_STEPS
    fresh_fixtures: bool = False
    allow_cycles: bool = False


def options_of(marker: pytest.Mark) -> Options:
    if marker.args or marker.kwargs.keys() - set(Options._fields):
        raise ValueError(f"no_leak takes only the keywords {', '.join(Options._fields)}")
    options = Options(**marker.kwargs)
    require_steps(options.steps)
    return options


def repeat(item: pytest.Item, options: Options) -> tuple[Report, str]:
    """Also gives why it did not take all the steps, if so."""
    steps, renews_fixtures, allows_cycles = options
    place = str(item.path), (item.location[1] or 0) + 1
    measurement, obstacle = Measurement("the marker no_leak", place), ""
    with measurement.running() as recorded, repetition.random_states_kept():
        recorded.expect_steps(steps, allows_cycles)
        for done in range(steps):
            try:
                repetition.call_again(item, renews_fixtures)
            except pytest.exit.Exception:
                raise
            except repetition.OUTCOMES as error:
                message = str(error).strip().partition("\n")[0]
                obstacle = f"repetition {done + 1} of {steps} raised {type(error).__name__}: {message}"
                break
            recorded.lend_variables(*variables_of(item))
            recorded.step(*place)
    return measurement.report, obstacle


def check(item: pytest.Item, options: Options) -> str:
    """Fails a test that leaks. Of one that does not, it gives why its fixtures were not checked, if so."""
    report, obstacle = repeat(item, options)
    is_growing = report.status == "growth"
    why_fresh = "" if is_growing else obstacle
    if not options.fresh_fixtures and (why_fresh or artefacts.are_records_of_calls(report, item)):
        options = options._replace(fresh_fixtures=True)
        report, obstacle = repeat(item, options)
    if artefacts.are_cycles_of_test_tools(report, item):
        report, obstacle = repeat(item, options._replace(allow_cycles=True))
    if report.status == "growth":
        pytest.fail(
            f"repeating this test makes memory grow\n\n{report}\n\n{obstacle}".rstrip(), pytrace=False
        )
    if obstacle or report.status == "inconclusive":
        raise Error(obstacle or report.reason)
    return why_fresh
