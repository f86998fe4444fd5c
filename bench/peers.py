"""Scores torchleak and its peers on the leaks of bench/fixes.tsv, or samples a peer's warnings.

With --repos, a leak is found if a memory rule's report lies on its lines in the commit before the fix.
A report lies on every line of its span, and on the first steps of its trace. Prints each report that is
on those lines or from a memory rule, then the totals. Exits with 1 if a checker crashed or timed out.

With --unseen, counts the reports of torch-preflight's memory rules on bench/unseen/packages.txt, and
draws the sample whose model-labelled verdicts are in bench/unseen/peers.tsv. Exits with 1 if they differ.
"""

import argparse
import csv
import io
import json
import random
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from precision import BENCH, TORCH_VERSION, Finding, print_counts, read_verdicts
from releases import pinned, unpacked

CONFIGURATION = re.compile(r"(.*/)?(pyproject\.toml|setup\.cfg|requirements[^/]*\.txt)")
TIMEOUT_SECONDS = 300
TRACE_STEPS = 8
SEED = 1
SAMPLE_SIZE = 30
# Its category CRITICAL_OOM. TG010 is silent unless a project names its GPU.
PREFLIGHT_RULES = "TG001,TG002,TG010"
# None is about leaks. These two bear on what autograd keeps: `require_grad`, and reentrant checkpoints.
TORCHFIX_RULES = "TOR002,TOR003"
# Caches, closures and defaults that keep objects, resources left open, and needless memory.
RUFF_RULES = "B006,B019,B023,C419,RUF012,SIM115,SLOT000,SLOT001,SLOT002"
COLUMNS = ("Found", "Found without a trace", "Any rule", "Memory rule in the file", "Crash or timeout")


@dataclass(frozen=True)
class Report:
    rule: str
    span: range
    message: str
    trace: tuple[int, ...] = ()


@dataclass(frozen=True)
class Checker:
    program: Path
    check: Callable[[Path, Path, str], list[Report]]
    memory_rules: str | None  # None stands for all.


def output(command: list[str | Path], root: Path, statuses: tuple[int, ...] = (0, 1)) -> str:
    run = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    if run.returncode not in statuses:
        raise ValueError(f"status {run.returncode}: {run.stderr.strip()[-200:]}")
    return run.stdout


def check_torchleak(program: Path, root: Path, path: str) -> list[Report]:
    options = ["--format", "json", "--no-cache", "--torch-version", TORCH_VERSION, "--root", "."]
    result = json.loads(output([program, "check", *options, path], root))
    if result["summary"]["files_checked"] != 1:
        raise ValueError("the file was skipped")
    return [
        Report(
            found["rule"],
            range(found["line"], found["line"] + (found["path"] == path)),  # Empty in another file.
            found["message"],
            tuple(step["line"] for step in found["trace"][:TRACE_STEPS] if step["path"] == path),
        )
        for found in result["findings"]
    ]


def preflight_diagnostics(program: Path, root: Path, *arguments: str) -> list[dict[str, Any]]:
    result = json.loads(output([program, "check", "--format", "json", "--jobs", "1", *arguments], root))
    if not result["summary"]["files_checked"]:
        raise ValueError(f"nothing was checked: {result['failures']}")
    for failure in result["failures"]:
        print(f"torch-preflight could not check {root.name}/{failure['path']}", file=sys.stderr)
    return list(result["diagnostics"])


# The peers look at one file at a time, so the rest of the project would tell them nothing.
def check_preflight(program: Path, root: Path, path: str) -> list[Report]:
    return [
        Report(found["code"], range(found["line"], found["end_line"] + 1), found["message"])
        for found in preflight_diagnostics(program, root, path)
    ]


def check_torchfix(program: Path, root: Path, path: str) -> list[Report]:
    text = re.sub(r"\x1b\[[\d;]*m", "", output([program, "--jobs", "1", path], root, statuses=(0,)))
    return [
        Report(rule, range(int(line), int(line) + 1), message)
        for line, rule, message in re.findall(r"^\S+:(\d+):\d+: (TOR\d+) (.*)", text, re.MULTILINE)
    ]


def check_ruff(program: Path, root: Path, path: str) -> list[Report]:
    options = ["--isolated", "--no-cache", "--output-format", "json", "--extend-select", RUFF_RULES]
    return [
        Report(
            found["code"], range(found["location"]["row"], found["end_location"]["row"] + 1), found["message"]
        )
        for found in json.loads(output([program, "check", *options, path], root))
    ]


def export(clone: Path, commit: str, root: Path) -> None:
    git: list[str | Path] = ["git", "-C", clone / "repo" if (clone / "repo").is_dir() else clone]
    names = subprocess.check_output([*git, "ls-tree", "-rz", "--name-only", commit], text=True).split("\0")
    archive = subprocess.check_output(
        [*git, "archive", commit, "*.py", *filter(CONFIGURATION.fullmatch, names)]
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(root, [member for member in files if member.isfile()], filter="data")


def outcomes(checker: Checker, root: Path, row: dict[str, str]) -> Iterable[str]:
    """The columns that a leak counts towards."""
    found, found_without_trace, any_rule, in_file, failed = COLUMNS
    place = f"{checker.program.name}\t{row['repo']}@{row['commit'][:10]}\t{row['path']}"
    spans = [[int(number) for number in span.split("-")] for span in row["lines"].split(",")]
    lines = {line for span in spans for line in range(span[0], span[-1] + 1)}
    try:
        reports = checker.check(checker.program, root, row["path"])
    except (ValueError, subprocess.TimeoutExpired) as error:
        print("failed", place, error, sep="\t", flush=True)
        return [failed]
    columns: set[str] = set()
    for report in reports:
        is_memory = checker.memory_rules is None or report.rule in checker.memory_rules.split(",")
        is_on_lines = not lines.isdisjoint([*report.span, *report.trace])
        holds = {
            found: is_memory and is_on_lines,
            found_without_trace: is_memory and not lines.isdisjoint(report.span),
            any_rule: is_on_lines,
            in_file: is_memory and bool(report.span),
        }
        columns |= {column for column in holds if holds[column]}
        if holds[in_file] or is_on_lines:
            word = "found" if holds[found] else "other rule" if is_on_lines else "elsewhere"
            line = (report.span or report.trace)[0]
            print(word, f"{place}:{line}", report.rule, report.message, sep="\t", flush=True)
    return columns


def score_fixes(checkers: list[Checker], repos: Path) -> int:
    with (BENCH / "fixes.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    clones = {row["repo"]: repos / row["repo"].replace("/", "+") for row in rows}
    if absent := [clone.name for clone in clones.values() if not clone.is_dir()]:
        sys.exit(f"{repos} lacks these clones: {' '.join(absent)}")
    totals = {checker: Counter[str]() for checker in checkers}
    for row in rows:
        with tempfile.TemporaryDirectory() as scratch:
            export(clones[row["repo"]], row["commit"], Path(scratch))
            for checker, total in totals.items():
                total.update(outcomes(checker, Path(scratch), row))
    print(f"\n| Of {len(rows)} leaks | {' | '.join(COLUMNS)} |\n|---|{'---|' * len(COLUMNS)}")
    for checker, total in totals.items():
        print(f"| {checker.program.name} | {' | '.join(str(total[column]) for column in COLUMNS)} |")
    return int(any(total[COLUMNS[-1]] for total in totals.values()))


def sample_unseen(preflight: Path, store: Path) -> int:
    found: dict[Finding, str] = {}
    for release in pinned(BENCH / "unseen/packages.txt"):
        folder = unpacked(release, store)
        for one in preflight_diagnostics(preflight, folder, "--select", PREFLIGHT_RULES, "."):
            location = f"{one['path']}:{one['line']}:{one['column']}"
            found[Finding(release.name, location, one["code"], one["severity"])] = one["message"]
    sample = set(random.Random(SEED).sample(sorted(found), min(SAMPLE_SIZE, len(found))))
    judged = read_verdicts(BENCH / "unseen/peers.tsv")
    for finding in sorted(sample - judged.keys()):
        print("+", *astuple(finding), found[finding], sep="\t")
    for finding in sorted(judged.keys() - sample):
        print("-", *astuple(finding), f"was {judged[finding]}", sep="\t")
    for kind, count in sorted(Counter((finding.rule, finding.severity) for finding in found).items()):
        verdicts = (judged[one] for one in sample & judged.keys() if (one.rule, one.severity) == kind)
        print_counts(f"{' '.join(kind)}: sample of {count}", verdicts)
    print_counts(f"all: sample of {len(found)}", (judged[one] for one in sample & judged.keys()))
    return int(sample != judged.keys())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    build = BENCH.parent / "build"
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--repos", type=Path, help="the folder of clones, named OWNER+NAME")
    mode.add_argument("--unseen", action="store_true", help="sample torch-preflight's reports")
    parser.add_argument("--torchleak", type=Path, default=build / "bin/torchleak")
    parser.add_argument("--peers", type=Path, default=build / "bench/bin", help="has requirements/bench.txt")
    parser.add_argument("--store", type=Path, default=build / "releases", help="where downloads are kept")
    arguments = parser.parse_args()
    peers = arguments.peers.resolve()
    preflight = Checker(peers / "torch-preflight", check_preflight, PREFLIGHT_RULES)
    checkers = [
        Checker(arguments.torchleak.resolve(), check_torchleak, None),
        preflight,
        Checker(peers / "torchfix", check_torchfix, TORCHFIX_RULES),
        Checker(peers / "ruff", check_ruff, RUFF_RULES),
    ]
    for checker in [preflight] if arguments.unseen else checkers:
        if not checker.program.is_file():
            parser.error(f"{checker.program} does not exist")
    if arguments.unseen:
        return sample_unseen(preflight.program, arguments.store)
    return score_fixes(checkers, arguments.repos)


if __name__ == "__main__":
    sys.exit(main())
