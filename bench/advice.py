"""Scores the advice of `torchleak run`: is the statement right, and does following it remove the growth?

Each program is copied, run, changed as the advice says, run again, and compared with `report --compare`.
In bench/advice.tsv, `statement` is a part of the code that must be named. Where the advice has no edits,
`by_words` does what its text says, as `OLD => NEW`. Both columns are model-labelled.

The exit status is 1 if a wrong statement is called certain, an edit breaks a program, or too few are cured.
"""

import argparse
import csv
import fnmatch
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from corpus_runs import CORPUS, REPOSITORY

# Of corpus/wild and corpus/growth.
LEAST_CURED = 8


class Result(NamedTuple):
    program: str
    # certain, candidate, wrong-certain, wrong-candidate, none or no-holder
    naming: str
    # edits, words or nothing
    followed: str
    # cured, better, same, worse, inconclusive or broken
    outcome: str


def torchleak(options: argparse.Namespace, folder: Path, environment: str, *arguments: str) -> Any:
    path = f"{REPOSITORY / 'build' / environment / 'bin'}:{os.environ['PATH']}"
    output = folder.parent / "report.json"
    subprocess.run(
        [options.torchleak, arguments[0], "--format", "json", "--output", str(output), *arguments[1:]],
        cwd=folder,
        env={**os.environ, "PATH": path, "OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        check=False,
    )
    return json.loads(output.read_text())


def holders_in(report: Any) -> list[Any]:
    return [holder for process in report["processes"] for holder in process["holders"]]


def naming_of(holders: list[Any], wanted: str) -> str:
    if not holders or not holders[0]["advice"]:
        return "none" if holders else "no-holder"
    advice = holders[0]["advice"]
    is_right = any(wanted in statement["code"] for statement in advice["statements"])
    return ("" if is_right else "wrong-") + ("certain" if advice["certain"] else "candidate")


def apply_edits(folder: Path, holders: list[Any]) -> bool:
    edits = {tuple(edit.values()) for one in holders if one["advice"] for edit in one["advice"]["edits"]}
    for path, line, column, end_line, end_column, text in sorted(edits, reverse=True):
        lines = (folder / path).read_text().splitlines(keepends=True)
        lines[line - 1 : end_line] = [
            lines[line - 1][: column - 1] + text + lines[end_line - 1][end_column - 1 :]
        ]
        (folder / path).write_text("".join(lines))
    return bool(edits)


def apply_words(files: list[Path], change: str) -> None:
    old, new = change.replace("\\n", "\n").split(" => ")
    (path,) = [path for path in files if old in path.read_text()]
    path.write_text(path.read_text().replace(old, new))


def outcome_of(before: Any, after: Any, comparison: Any) -> str:
    if after["command"]["exit_status"] != 0 and after["command"] != before["command"]:
        return "broken"
    is_level = all(process["status"] == "no-growth" for process in after["processes"])
    return "cured" if is_level and comparison["change"] == "better" else str(comparison["change"])


def measure(options: argparse.Namespace, row: dict[str, str]) -> Result:
    program = CORPUS / row["program"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(program.parent, Path(scratch) / "job"))
        command = ["--", "python", *row["before_file"].split(), program.name]

        def run(*arguments: str) -> Any:
            return torchleak(options, folder, row["environment"], *arguments)

        before = run("run", "--trace-dir", "../before", *command)
        holders = holders_in(before)
        naming = naming_of(holders, row["statement"])
        followed = "edits" if apply_edits(folder, holders) else "nothing"
        if followed == "nothing" and row["by_words"] and naming in ("certain", "candidate"):
            is_alone = program.parent.name == "growth" or program.name == "leaky.py"
            apply_words([folder / program.name] if is_alone else list(folder.rglob("*.py")), row["by_words"])
            followed = "words"
        if followed == "nothing":
            return Result(row["program"], naming, followed, "")
        after = run("run", "--trace-dir", "../after", *command)
        comparison = run("report", "../after", "--compare", "../before")["comparison"]
        return Result(row["program"], naming, followed, outcome_of(before, after, comparison))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="of the programs, such as 'wild/*'")
    parser.add_argument("--torchleak", default=str(REPOSITORY / "build/bin/torchleak"))
    options = parser.parse_args()
    with (REPOSITORY / "bench/advice.tsv").open(newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    results = []
    for row in rows:
        if fnmatch.fnmatch(row["program"], options.pattern):
            results.append(measure(options, row))
            print("{:50} {:16} {:8} {}".format(*results[-1]), flush=True)
    known = [one for one in results if one.program.startswith(("wild/", "growth/"))]
    for title, some in (("wild and growth", known), ("others", [one for one in results if one not in known])):
        print(f"{title}: {len(some)} programs; statements: {dict(Counter(one.naming for one in some))}")
        for way in ("edits", "words"):
            print(f"  by {way}: {dict(Counter(one.outcome for one in some if one.followed == way))}")
    does_harm = any(one.naming == "wrong-certain" or one.outcome == "broken" for one in results)
    is_short = options.pattern == "*" and sum(one.outcome == "cured" for one in known) < LEAST_CURED
    return int(does_harm or is_short)


if __name__ == "__main__":
    sys.exit(main())
