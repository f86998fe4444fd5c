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
from . import no_leak, peak_limit
from .summary import Summary


class Markers:
    def __init__(self) -> None:
        self._is_repeating = False

    # The outermost, so that the others treat each repetition as they treat the first call.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        limit_marker, leak_marker = map(item.get_closest_marker, ("limit_peak", "no_leak"))
        if self._is_repeating or not (limit_marker or leak_marker):
            return (yield)
        # A wrapper must yield, so a fault of a marker waits until the test has run.
        faults: list[Exception] = []
        with contextlib.ExitStack() as stack:
            try:
                if limit_marker is not None:
                    stack.enter_context(peak_limit.enforced(item, limit_marker))
            except (Error, ValueError) as fault:
                faults.append(fault)
            result = yield
        if leak_marker is not None and not faults and not no_leak.has_failed(item):
            self._is_repeating = True
            try:
                no_leak.check(item, leak_marker)
            except (Error, ValueError) as fault:
                faults.append(fault)
            finally:
                self._is_repeating = False
        if faults:
            pytest.fail(f"torchleak: {faults[0]}", pytrace=False)
        return result


def register(config: pytest.Config) -> None:
    require_supported_python()
    # It is not imported here: a conftest.py may yet set the variables that torch reads.
    if "torch" not in sys.modules and importlib.util.find_spec("torch") is None:
        raise Error(f"measuring takes PyTorch, which {sys.executable} does not have")
    config.pluginmanager.register(Markers(), "torchleak-markers")
    config.pluginmanager.register(Summary(config), "torchleak-summary")
