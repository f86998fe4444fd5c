"""Has pytest report each test."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .wrappers import unseen_by_warnings


def watch_tests(before: Callable[[str], None], after: Callable[[], None], runner: Any) -> None:
    """A plugin would show in pytest's output, and be missing from a pytest that a test starts."""
    run = runner.runtestprotocol

    @functools.wraps(run)
    @unseen_by_warnings
    def run_and_report(item: Any, *arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        before(item.nodeid)
        reports = run(item, *arguments, **options)
        after()
        return reports

    runner.runtestprotocol = run_and_report
