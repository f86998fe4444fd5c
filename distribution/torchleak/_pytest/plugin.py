"""Checks the marked tests, each after it has passed in the ordinary way."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
from collections.abc import Generator
from typing import Any

import pytest

from .._errors import Error
from .._process import require_supported_python
from . import no_leak, peak_limit, repetition
from .summary import REMARK, Summary

remark = pytest.StashKey[str]()


class Markers:
    def __init__(self) -> None:
        self._has_failed_subtest = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_failed_subtest |= report.failed

    # The outermost, so that the others treat each repetition as they treat the first call.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        limit_marker, leak_marker = map(item.get_closest_marker, ("limit_peak", "no_leak"))
        if item.stash.get(repetition.is_repeating, False) or not (limit_marker or leak_marker):
            return (yield)
        self._has_failed_subtest = False
        try:
            limit = peak_limit.limit_of(limit_marker) if limit_marker else None
            options = no_leak.options_of(leak_marker) if leak_marker else None
        except ValueError as error:
            pytest.fail(f"torchleak: {error}", pytrace=False)
        # The test's own errors, which may be torchleak's too, pass through.
        doubts: list[Error] = []
        with peak_limit.enforced(item, limit, doubts) if limit else contextlib.nullcontext():
            result = yield
        if self._has_failed_subtest or vars(item).get("_excinfo"):
            return result
        try:
            if options and (why_fresh := no_leak.check(item, options)):
                item.stash[remark] = (
                    f"Its fixtures were made anew for each repeat, and not checked, since {why_fresh}"
                )
        except Error as error:
            doubts.append(error)
        if doubts:
            item.stash[remark] = f"It passed, but could not be judged: {doubts[0]}"
            pytest.skip(f"torchleak: {item.stash[remark]}")
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, Any, Any]:
        was_repeated = item.stash.get(repetition.is_repeating, None) is False
        try:
            return (yield)
        except repetition.OUTCOMES:
            if not was_repeated:
                raise
        repetition.tear_down_after_one_call(item, nextitem)
        return []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        # xdist sends a report's attributes along.
        if call.when == "call" and remark in item.stash:
            setattr(report, REMARK, item.stash[remark])
        return report


def register(config: pytest.Config) -> None:
    require_supported_python()
    # It is not imported here: a conftest.py may yet set the variables that torch reads.
    if "torch" not in sys.modules and importlib.util.find_spec("torch") is None:
        raise Error(f"measuring needs PyTorch, which {sys.executable} does not have")
    config.pluginmanager.register(Markers(), "torchleak-markers")
    config.pluginmanager.register(Summary(config), "torchleak-summary")
