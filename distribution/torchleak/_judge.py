"""Has the native program judge a folder of traces."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from ._agent import PREFIX, unmocked
from ._errors import Error
from ._notebook import cells
from ._scratch import Scratch

PROGRAM = str(PREFIX / "bin/torchleak")


def report_on(scratch: Scratch, form: str) -> str:
    """Not through `subprocess`, which the program's tests may have mocked."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    outputs = [(os.POSIX_SPAWN_OPEN, 1, f"{scratch.path}/report", flags, 0o600)]
    outputs += [(os.POSIX_SPAWN_OPEN, 2, f"{scratch.path}/errors", flags, 0o600)]
    variables = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    try:
        command = [PROGRAM, "report", "--format", form, scratch.path]
        pid = unmocked.spawn(PROGRAM, command, variables, file_actions=outputs)
        # A program that ignores SIGCHLD gets this error, once the child has ended.
        with contextlib.suppress(ChildProcessError):
            unmocked.waitpid(pid, 0)
        report = scratch.read("report")
    except OSError as error:
        raise Error(f"the measurement could not be judged: {error}") from error
    if not report:
        raise Error(f"the measurement could not be judged: {scratch.read('errors').strip()}")
    return cells.without_copies(report, scratch)


def judge(scratch: Scratch) -> tuple[str, dict[str, Any]]:
    """The report as text, and as JSON."""
    cells.copy_into(scratch)
    fields = unmocked.loads(report_on(scratch, "json"))
    text = report_on(scratch, "text").rstrip()
    return (text.removeprefix("rank 0: ") if len(fields["processes"]) == 1 else text), fields
