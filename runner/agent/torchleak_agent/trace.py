"""Appends to this process's trace, whose format is in runner/trace/README.md."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from . import unmocked
from .plan import Plan
from .probe import SHARED_SITES, Probe

VERSION = 1
EARLIER = "<before the measurement>"


def number_from(*variables: str) -> int | None:
    values = (os.environ.get(name, "") for name in variables)
    return next((int(value) for value in values if value.isdecimal()), None)


def launcher_rank() -> int | None:
    return number_from("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK")


class Trace:
    """The file appears with the first record, so a process that has nothing to do with torch leaves none."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._path = ""
        self._is_forked = False
        self._is_broken = False
        self._problems: set[str] = set()
        # Records that a forked child's trace needs too.
        self._lasting: list[dict[str, Any]] = []
        self._held: list[dict[str, Any]] | None = None
        self._described_sites = 0

    @property
    def exists(self) -> bool:
        return bool(self._path)

    def after_fork(self) -> None:
        self._path = ""
        self._is_forked = True
        self._problems.clear()
        self._described_sites = 0
        self._held = None

    @property
    def is_held(self) -> bool:
        return self._held is not None

    def hold(self) -> None:
        """Until `release`, records stay in memory. A job starts new workers in each epoch, and few grow."""
        self._held = []

    def release(self) -> None:
        held, self._held = self._held, None
        if held:
            self._append(held)

    def write(self, kind: str, /, **fields: Any) -> None:
        record = {"type": kind, **fields}
        if self._held is not None and kind in ("worker", "clock", "step", "sample", "sites", "rank"):
            self._held.append(record)
        else:
            self._append([record])

    def _append(self, records: list[dict[str, Any]]) -> None:
        head = [] if self._path else self._begin()
        lines = (
            unmocked.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n"
            for record in head + records
        )
        self.append_lines("".join(lines).encode("utf-8", "replace"))

    def write_lasting(self, kind: str, /, **fields: Any) -> None:
        """For what also holds in the children that are forked later."""
        self.write(kind, **fields)
        self._lasting.append({"type": kind, **fields})

    def describe_sites(self, probe: Probe) -> None:
        """Those that are new."""
        first, self._described_sites = self._described_sites, probe.counters.sites
        if self._described_sites > first:
            sites = [probe.describe(probe.site(number)) for number in range(first, self._described_sites)]
            for site in sites[: max(0, SHARED_SITES - first)] if self._plan.is_attached else []:
                site["path"] = EARLIER
            self.write("sites", first=first, sites=sites)

    def report(self, problem: str) -> None:
        if problem not in self._problems and len(self._problems) < 16:
            self._problems.add(problem)
            self.write("problem", message=problem)

    def report_failure(self, error: Exception) -> None:
        """A fault of the agent spoils the measurement, never the user's job."""
        self.report(f"torchleak's measuring failed with {type(error).__name__}: {error}")

    @contextlib.contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.report_failure(error)

    def _begin(self) -> list[dict[str, Any]]:
        host = unmocked.uname().nodename
        process = f"{host.replace(os.sep, '_')}-{unmocked.getpid()}"
        name = f"{self._plan.run}-{process}-{unmocked.urandom(2).hex()}.jsonl"
        self._path = f"{self._plan.trace_folder}/{name}"
        header = {
            "type": "torchleak-trace",
            "version": VERSION,
            "run": self._plan.run,
            "host": host,
            "pid": unmocked.getpid(),
            "forked": self._is_forked,
            "rank": launcher_rank(),
            "world_size": number_from("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"),
            "local_size": number_from("LOCAL_WORLD_SIZE", "LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
            "python": sys.version.split()[0],
            "started": unmocked.now(),
            **({"attached": True} if self._plan.is_attached else {}),
        }
        return [header, *self._lasting]

    def append_lines(self, lines: bytes) -> None:
        """Only once the trace exists."""
        if self._is_broken:
            return
        try:
            # A descriptor kept open could be closed by the program, and its number given to one of its files.
            with unmocked.open_file(self._path, "ab") as file:
                file.write(lines)
        except OSError as error:
            self._is_broken = True
            # A worker can outlive the block that was measured, and its folder.
            if self._plan.is_attached and self._is_forked:
                return
            with contextlib.suppress(OSError):
                os.write(2, f"torchleak: warning: the trace ends here: {error.strerror}\n".encode())
