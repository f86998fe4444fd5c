"""Lists the tests whose tensors are still live when the session ends, and those not wholly judged."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from .. import _tables
from .._agent import attachment, leftovers
from .._process import attach

REMARK = "torchleak_remark"
MAX_TESTS = 5
MAX_HOLDERS = 2


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._holding = contextlib.ExitStack()
        self._attached: attachment.Attachment | None = None
        self._tests: list[str] = []
        self._stretches: list[range] = []
        # As xdist can send them: the bytes, the test and its holders.
        self._rows: list[tuple[int, str, list[str]]] = []
        self._problems: list[str] = []
        self._followed = 0
        self._remarks: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if remark := getattr(report, REMARK, ""):
            self._remarks[report.nodeid] = remark

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """The summary is not worth a session's results."""
        try:
            yield
        except Exception as error:
            self._problems.append(str(error))

    def _attach_once_torch_is_there(self) -> None:
        if self._attached is None and not self._problems and "torch" in sys.modules:
            with self._noting_failure():
                attached = attach()
                self._holding.enter_context(attached.held())
                self._attached = attached

    def _next_serial(self) -> int:
        return 1 + (self._attached.probe.counters.serial if self._attached else 0)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._attach_once_torch_is_there()
        start, is_followed = self._next_serial(), self._attached is not None
        try:
            return (yield)
        finally:
            if is_followed:
                self._tests.append(item.nodeid)
                self._stretches.append(range(start, self._next_serial()))

    # After the last fixtures have been torn down, and before xdist sends the worker's output.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        with self._holding, self._noting_failure():
            if self._attached is not None and exitstatus != pytest.ExitCode.INTERRUPTED:
                self._followed += len(self._tests)
                self._attached.new_meter(reads_graphs=False).collect()
                self._rows += map(
                    self._row_of, leftovers.leftovers(self._attached, self._stretches, MAX_TESTS)
                )
        getattr(self._config, "workeroutput", {})["torchleak"] = self._rows, self._problems, self._followed

    def _row_of(self, left: leftovers.Leftover) -> tuple[int, str, list[str]]:
        rows = _tables.rows_of(left.size, left.held)
        return (
            left.size,
            self._tests[left.number],
            [text for _, text in sorted(rows, reverse=True)[:MAX_HOLDERS]],
        )

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        rows, problems, followed = getattr(node, "workeroutput", {}).get("torchleak", ([], [], 0))
        self._rows += map(tuple, rows)
        self._problems += problems
        self._followed += followed

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = [f"Not measured: {problem}" for problem in dict.fromkeys(self._problems)]
        if self._rows:
            lines.append("Tensors that are still live at the end, by the test that made them:")
        elif self._followed:
            lines.append("No test left tensors behind.")
        for size, test, holders in sorted(self._rows, reverse=True)[:MAX_TESTS]:
            lines += [f"{_tables.bytes_text(size):>11}  {test}", *(f"{'':15}{holder}" for holder in holders)]
        for test, remark in self._remarks.items():
            lines += [test, f"    {remark}"]
        if lines:
            terminalreporter.section("torchleak")
        for line in lines:
            terminalreporter.line(_tables.printable(line))
