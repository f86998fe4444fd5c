"""Measures a block of the running program."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from . import _tables
from ._agent import attachment, guard, leftovers, recording, unmocked
from ._errors import Error
from ._judge import judge
from ._process import exclusively
from ._report import Report, Result
from ._scratch import Scratch

recordings: list[recording.Recording] = []


class Measurement:
    def __init__(
        self, name: str, step_place: tuple[str, int] = ("", 0), tells_what_is_kept: bool = False
    ) -> None:
        """`name` is what the user called."""
        self._name = name
        self._step_place = step_place
        self._tells_what_is_kept = tells_what_is_kept
        self.report = Report()
        self.trace_folder: Path | None = None

    @contextlib.contextmanager
    def running(self) -> Iterator[recording.Recording]:
        """What the block raises is passed on, after what was recorded until then has been judged."""
        pid = unmocked.getpid()
        with exclusively(self._name) as attached, attached.held():
            scratch = Scratch()
            recorded = recording.Recording(attached, scratch.path, self._step_place)
            try:
                recordings.append(recorded)
                with recorded.running():
                    yield recorded
            except BaseException:
                # The block's own error matters more.
                with contextlib.suppress(Error):
                    self._conclude(attached, recorded, scratch, pid)
                raise
            else:
                self._conclude(attached, recorded, scratch, pid)
            finally:
                recordings.clear()
                if unmocked.getpid() == pid:
                    scratch.remove()

    def _conclude(
        self, attached: attachment.Attachment, recorded: recording.Recording, scratch: Scratch, pid: int
    ) -> None:
        """A child that was forked inside the block may leave it too."""
        if unmocked.getpid() != pid:
            return
        if self.trace_folder is not None:
            for trace in scratch.traces():
                shutil.copy(f"{scratch.path}/{trace}", self.trace_folder)
        stretch = range(recorded.start + 1, attached.probe.counters.serial + 1)
        kept = sum(block.size for block in attached.probe.tensors() if block.serial in stretch)
        text, fields = judge(scratch)
        if all(process["status"] != "growth" for process in fields["processes"]):
            if recorded.add_doubts():
                text, fields = judge(scratch)
            if self._tells_what_is_kept:
                text += _tables.balance(recorded.rise, kept, leftovers.leftovers(attached, [stretch], 1))
        self.report._result = Result(text, fields, recorded.rise, kept)


@contextlib.contextmanager
def watch(*, trace_dir: str | os.PathLike[str] | None = None) -> Iterator[Report]:
    """Measures a block, as `torchleak run` measures a program. The report is ready once the block has ended.

    Steps are found as under `torchleak run`, unless the block calls `torchleak.step()`. Growth raises
    nothing. With `trace_dir` the traces are kept there, for `torchleak report`.
    """
    measurement = Measurement("torchleak.watch()", tells_what_is_kept=True)
    if trace_dir is not None:
        measurement.trace_folder = Path(trace_dir).absolute()
        measurement.trace_folder.mkdir(parents=True, exist_ok=True)
    with measurement.running():
        yield measurement.report


def step() -> None:
    """Ends one step of the block that is being watched. Outside of one, or compiled, it does nothing."""
    for recorded in () if guard.is_compiling() else recordings:
        if recorded.finds_steps:
            caller = sys._getframe(1)
            recorded.step(caller.f_code.co_filename, caller.f_lineno)
