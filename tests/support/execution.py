"""Executes a project before and after its fixes, and compares what it computes."""

import difflib
import functools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PYTHON = HERE.parent.parent / "build/torch/bin/python"

# Each file's text by its name. The first is the program.
Files = dict[str, str]


@functools.cache
def observer() -> subprocess.Popen[str]:
    """One for each test process. It ends when that closes its input."""
    assert PYTHON.exists(), "`./dev test` installs build/torch"
    settings = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.Popen(
        [PYTHON, "-B", HERE / "observer.py"],
        env=os.environ | settings,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def execute(files: Files) -> dict[str, Any]:
    """Runs a copy on the CPU. The outcome has either an `error`, or the `lines` that ran and the results."""
    process = observer()
    assert process.stdin
    assert process.stdout
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text.replace('"cuda"', '"cpu"').replace(".cuda()", ".cpu()"))
        print(folder / next(iter(files)), file=process.stdin, flush=True)
        answer = process.stdout.readline()
    assert answer, f"the observer ended; run `{PYTHON} {HERE / 'observer.py'}` to see why"
    outcome: dict[str, Any] = json.loads(answer)
    return outcome


def edited_lines(before: Files, after: Files) -> set[tuple[str, int]]:
    lines: set[tuple[str, int]] = set()
    for name, text in after.items():
        matcher = difflib.SequenceMatcher(None, before[name].splitlines(), text.splitlines(), autojunk=False)
        for change, _, _, begin, end in matcher.get_opcodes():
            edited = range(begin, end) if change != "equal" else ()
            # The header of a `finally` has no code of its own.
            lines.update((name, at + 1) for at in edited if text.splitlines()[at].strip() != "finally:")
    return lines


def allow_for_unsafe_fixes(old: dict[str, Any], new: dict[str, Any]) -> None:
    """They are meant to clear globals and to cut graphs, which a printed tensor shows."""
    for name, value in new["values"].items():
        if value == "None" and not name.endswith("()"):
            old["values"][name] = value
    for outcome in (old, new):
        outcome["output"] = re.sub(r",\s+grad_fn=<\w+>", "", outcome["output"])


def compare_runs(before: Files, after: Files, *, is_safe: bool) -> str | None:
    """Asserts that the results are the same. Returns why that shows nothing, if so."""
    old = execute(before)
    if "error" in old:
        return str(old["error"])
    new = execute(after)
    assert "error" not in new, f"the fix broke the program: {new['error']}"
    if not is_safe:
        allow_for_unsafe_fixes(old, new)
    for part in ("output", "values", "parameters", "files"):
        assert new[part] == old[part], f"the fix changed the {part}: {old[part]} became {new[part]}"
    edited = edited_lines(before, after)
    missed = edited - {(name, line) for name, line in new["lines"]}
    # An unsafe fix can have a counterpart in code that this program never reaches, such as a `backward`.
    if not is_safe and missed != edited:
        return None
    return f"these edited lines did not run: {sorted(missed)}" if missed else None
