"""Records the twins of corpus/ twice each, and scores `report --compare` on them.

Leaky against clean must be worse, clean against leaky better, and two runs of one program the same.
The exit status is 1 if one is not. Recordings that are already in the folder are used again.
"""

import argparse
import collections
import fnmatch
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
CORPUS = REPOSITORY / "corpus"
# AFTER, BEFORE, and the right answer.
QUESTIONS = (
    ("leaky-1", "clean-1", "worse"),
    ("leaky-2", "clean-2", "worse"),
    ("clean-1", "leaky-1", "better"),
    ("clean-2", "leaky-2", "better"),
    ("leaky-1", "leaky-2", "same"),
    ("leaky-2", "leaky-1", "same"),
    ("clean-1", "clean-2", "same"),
    ("clean-2", "clean-1", "same"),
)


class Twins(NamedTuple):
    name: str
    leaky: Path
    clean: Path


def all_twins() -> list[Twins]:
    found = []
    for leaky in sorted(CORPUS.glob("*/**/*leaky.py")):
        name = str(leaky.relative_to(CORPUS))[: -len("_leaky.py")]
        clean = leaky.with_name(leaky.name.replace("leaky", "clean"))
        if clean.exists():
            found.append(Twins(name, leaky, clean))
    return found


def record(torchleak: str, program: Path, traces: Path) -> None:
    """In a new folder each time, as two checkouts would be."""
    environment = "frameworks" if program.is_relative_to(CORPUS / "wild") else "torch"
    python = REPOSITORY / "build" / environment / "bin/python"
    runner = ["-m", "pytest", "-q"] if "\ndef test_" in program.read_text() else []
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(program, Path(folder, "job.py"))
        subprocess.run(
            [torchleak, "run", "--trace-dir", "traces", "--", str(python), *runner, "job.py"],
            cwd=folder,
            env={**os.environ, "OMP_NUM_THREADS": "1"},
            capture_output=True,
            check=False,
        )
        shutil.copytree(Path(folder, "traces"), traces)


def compare(torchleak: str, after: Path, before: Path) -> tuple[str, str]:
    command = [torchleak, "report", str(after), "--compare", str(before), "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        return "refused", done.stderr.strip()
    comparison = json.loads(done.stdout)["comparison"]
    return comparison["change"], "; ".join(process["reason"] for process in comparison["processes"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the traces are kept")
    parser.add_argument("--torchleak", default=str(REPOSITORY / "build/bin/torchleak"))
    parser.add_argument("--only", nargs="+", default=["growth/*", "wild/*", "long/*"], metavar="GLOB")
    parser.add_argument("--all", action="store_true", help="list the right results too")
    options = parser.parse_args()
    answers: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for name, leaky, clean in all_twins():
        if not any(fnmatch.fnmatch(name, pattern) for pattern in options.only):
            continue
        folder = options.folder / name
        for run, program in (("leaky-1", leaky), ("leaky-2", leaky), ("clean-1", clean), ("clean-2", clean)):
            if not (folder / run).exists():
                record(options.torchleak, program, folder / run)
        for after, before, wanted in QUESTIONS:
            change, reason = compare(options.torchleak, folder / after, folder / before)
            answers[wanted][change] += 1
            if options.all or change != wanted:
                mark = "ok   " if change == wanted else "WRONG"
                print(f"{mark} {name} {after} against {before}: {change}: {reason}", flush=True)
    for wanted, found in answers.items():
        print(f"{found[wanted]:4} of {sum(found.values()):<4} {wanted}: {dict(found)}")
    return int(any(set(found) != {wanted} for wanted, found in answers.items()))


if __name__ == "__main__":
    sys.exit(main())
