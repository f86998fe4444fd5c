"""What the package raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._report import Report


class Error(RuntimeError):
    """Nothing could be measured or judged. It says nothing of whether there is a leak."""

    __module__ = "torchleak"


class LeakError(AssertionError):
    """A leak was found. After `assert_no_growth`, `report` has the figures."""

    __module__ = "torchleak"

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report
