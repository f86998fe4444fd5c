"""The result of a measurement."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from ._errors import Error

Status = Literal["growth", "no-growth", "inconclusive"]
# In rising order of precedence.
STATUSES = ("no-growth", "inconclusive", "growth")


class Allocation(NamedTuple):
    """A line whose memory piles up. The place is None outside Python code."""

    path: str | None
    line: int | None
    bytes_per_step: int


class Holder(NamedTuple):
    """A chain of references, such as `trainer.history[*] → graph`, and where its first name is a variable."""

    chain: str
    function: str
    path: str
    bytes_per_step: int


class Result(NamedTuple):
    text: str
    json: dict[str, Any]
    peak_bytes: int
    kept_bytes: int


class Report:
    """It is filled in when the measured block ends. `str(report)` is the text that `torchleak run` prints."""

    __module__ = "torchleak"

    def __init__(self) -> None:
        self._result: Result | None = None

    @property
    def _known(self) -> Result:
        if self._result is None:
            raise Error("the report is ready only after its `with` block")
        return self._result

    @property
    def _worst(self) -> dict[str, Any]:
        """A DataLoader's workers are judged too."""
        processes: list[dict[str, Any]] = self._known.json["processes"]
        return max(processes, key=lambda one: (STATUSES.index(one["status"]), one["bytes_per_step"]))

    @property
    def status(self) -> Status:
        """`inconclusive` if the block took fewer than four steps, or could not be measured."""
        status: Status = self._worst["status"]
        return status

    @property
    def reason(self) -> str:
        """One sentence, whatever the status."""
        return str(self._worst["reason"])

    @property
    def steps(self) -> int:
        return int(self._worst["steps"])

    @property
    def bytes_per_step(self) -> int:
        """The rate of growth, or 0."""
        return int(self._worst["bytes_per_step"])

    @property
    def allocations(self) -> list[Allocation]:
        """The largest comes first."""
        return [Allocation(*map(one.get, Allocation._fields)) for one in self._worst["allocations"]]

    @property
    def holders(self) -> list[Holder]:
        """Those that gain what grows. The largest comes first."""
        return [Holder(*map(one.get, Holder._fields)) for one in self._worst["holders"]]

    @property
    def remedy(self) -> str | None:
        """What to change, if memory grows."""
        remedy: str | None = self._worst["remedy"]
        return remedy

    @property
    def peak_bytes(self) -> int:
        """How far tensors rose above what was live as the block began, on the host and the GPUs together."""
        return self._known.peak_bytes

    @property
    def kept_bytes(self) -> int:
        """The tensors that were made in the block, and were still live at its end."""
        return self._known.kept_bytes

    @property
    def json(self) -> dict[str, Any]:
        """All of it, as `torchleak report --format json` gives it."""
        return self._known.json

    def __str__(self) -> str:
        return self._known.text

    def __repr__(self) -> str:
        return f"<torchleak.Report {f'{self.status}: {self.reason}' if self._result else 'not ready'}>"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self) if self._result else repr(self))
