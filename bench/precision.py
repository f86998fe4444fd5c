"""Checks the releases in a set's packages.txt, and compares the findings with its judged.tsv.

Prints each warning or error that the table lacks (+) and each row that is no longer reported (-), then
the verdicts for each rule. Exits with 1 if they differ, if too few of the findings are true, if over
5% are false, or if an error is false.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

from releases import PINS, Release, pinned, unpacked

BENCH = Path(__file__).resolve().parent
TORCH_VERSION = "2.13"
MOST_FALSE_SHARE = 0.05
VERDICTS = ("true", "trivial", "false")


@dataclass(frozen=True, order=True)
class Finding:
    package: str
    location: str
    rule: str
    severity: str


def read_verdicts(table: Path) -> dict[Finding, str]:
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows:
        if row["verdict"] not in VERDICTS or not row["reason"]:
            sys.exit(f"{table}: {row['location']} needs a reason and a verdict: {', '.join(VERDICTS)}")
    return {
        Finding(row["package"], row["location"], row["rule"], row["severity"]): row["verdict"] for row in rows
    }


def check(program: Path, release: Release, folder: Path) -> dict[Finding, str]:
    """Each warning and error, with its message."""
    options = ["--format", "json", "--no-cache", "--torch-version", TORCH_VERSION, "--root", "."]
    run = subprocess.run([program, "check", *options, "."], cwd=folder, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        sys.exit(f"torchleak ended with status {run.returncode} on {release.name}: {run.stderr}")
    return {
        Finding(
            release.name,
            f"{found['path']}:{found['line']}:{found['column']}",
            found["rule"],
            found["severity"],
        ): found["message"]
        for found in json.loads(run.stdout)["findings"]
    }


def print_counts(title: str, verdicts: Iterable[str]) -> None:
    counts = Counter(verdicts)
    print(f"{title:32}", *(f"{counts[verdict]:3} {verdict}" for verdict in VERDICTS))


def meets_targets(verdicts: dict[Finding, str], least_true_share: float) -> bool:
    false = [finding for finding, verdict in verdicts.items() if verdict == "false"]
    return (
        Counter(verdicts.values())["true"] >= least_true_share * len(verdicts)
        and len(false) <= MOST_FALSE_SHARE * len(verdicts)
        and not any(finding.severity == "error" for finding in false)
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    build = BENCH.parent / "build"
    parser.add_argument("packages", nargs="*", help="names from packages.txt; all by default")
    parser.add_argument("--torchleak", type=Path, default=build / "bin" / "torchleak")
    parser.add_argument("--store", type=Path, default=build / "releases", help="where downloads are kept")
    parser.add_argument("--set", type=Path, default=BENCH, help="the folder of packages.txt and judged.tsv")
    parser.add_argument("--least-true", type=float, default=0.9, help="the share that must be true")
    arguments = parser.parse_args()
    pins = arguments.set / PINS.name
    if not pins.is_file():
        parser.error(f"{pins} does not exist")
    if unknown := set(arguments.packages) - {release.name for release in pinned(pins)}:
        parser.error(f"not in {pins}: {' '.join(sorted(unknown))}")
    if not arguments.torchleak.is_file():
        parser.error(f"{arguments.torchleak} is not built")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    releases = pinned(arguments.set / PINS.name)
    releases = [release for release in releases if release.name in (arguments.packages or [release.name])]
    names = {release.name for release in releases}
    table = read_verdicts(arguments.set / "judged.tsv")
    judged = {row: verdict for row, verdict in table.items() if row.package in names}
    found: dict[Finding, str] = {}
    for release in releases:
        found |= check(arguments.torchleak.resolve(), release, unpacked(release, arguments.store))

    for finding in sorted(found.keys() - judged.keys()):
        print("+", *astuple(finding), found[finding], sep="\t")
    for finding in sorted(judged.keys() - found.keys()):
        print("-", *astuple(finding), f"was {judged[finding]}", sep="\t")
    verdicts = {finding: verdict for finding, verdict in judged.items() if finding in found}
    for rule in sorted({finding.rule for finding in verdicts}):
        print_counts(rule, (verdict for finding, verdict in verdicts.items() if finding.rule == rule))
    print_counts("all", verdicts.values())
    print_counts("errors", (verdict for finding, verdict in verdicts.items() if finding.severity == "error"))
    is_precise = meets_targets(verdicts, arguments.least_true)
    return 0 if is_precise and found.keys() == judged.keys() else 1


if __name__ == "__main__":
    sys.exit(main())
