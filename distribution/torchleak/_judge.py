"""Has the native program judge a folder of traces."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from ._agent import PREFIX
from ._errors import Error
from ._notebook import cells


def report_on(folder: Path, form: str) -> str:
    command = [str(PREFIX / "bin/torchleak"), "report", "--format", form, str(folder)]
    try:
        done = subprocess.run(
            command,
            env={**os.environ, "NO_COLOR": "1", "FORCE_COLOR": "", "CLICOLOR_FORCE": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise Error(f"the measurement could not be judged: {error}") from error
    if not done.stdout:
        raise Error(f"the measurement could not be judged: {done.stderr.strip() or done.returncode}")
    return cells.without_copies(done.stdout, folder)


def judge(folder: Path) -> tuple[str, dict[str, Any]]:
    """The report as text, and as JSON."""
    cells.copy_into(folder)
    fields = json.loads(report_on(folder, "json"))
    text = report_on(folder, "text").rstrip()
    return (text.removeprefix("rank 0: ") if len(fields["processes"]) == 1 else text), fields
