"""Checks pinned releases of real libraries, and compares the findings with bench/judged.tsv.

Prints each warning or error that the table lacks (+) and each row that is no longer reported (-), then
the share of true findings for each rule. Exits with 1 if they differ, if under 90% of the findings are
true, or if an error is false.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections import Counter
from dataclasses import astuple, dataclass
from pathlib import Path

from releases import Release, pinned, unpacked

BENCH = Path(__file__).resolve().parent
TORCH_VERSION = "2.13"
LEAST_TRUE_SHARE = 0.9


@dataclass(frozen=True, order=True)
class Finding:
    package: str
    location: str
    rule: str
    severity: str


def read_verdicts(table: Path) -> dict[Finding, bool]:
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows:
        if row["verdict"] not in ("true", "false") or not row["reason"]:
            sys.exit(f"{table}: {row['location']} needs a verdict, true or false, and a reason")
    return {
        Finding(row["package"], row["location"], row["rule"], row["severity"]): row["verdict"] == "true"
        for row in rows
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


def print_shares(verdicts: dict[Finding, bool]) -> None:
    reported = Counter(finding.rule for finding in verdicts)
    true = Counter(finding.rule for finding, is_true in verdicts.items() if is_true)
    for rule in sorted(reported):
        print(f"{rule:32}{true[rule]:3} true of {reported[rule]:3}")
    print(f"{'all':32}{true.total():3} true of {reported.total():3}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    build = BENCH.parent / "build"
    parser.add_argument("packages", nargs="*", help="names from bench/packages.txt; all by default")
    parser.add_argument("--torchleak", type=Path, default=build / "bin" / "torchleak")
    parser.add_argument("--store", type=Path, default=build / "releases", help="where downloads are kept")
    parser.add_argument("--table", type=Path, default=BENCH / "judged.tsv")
    arguments = parser.parse_args()
    if unknown := set(arguments.packages) - {release.name for release in pinned()}:
        parser.error(f"not in bench/packages.txt: {' '.join(sorted(unknown))}")
    if not arguments.torchleak.is_file():
        parser.error(f"{arguments.torchleak} is not built")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    releases = [release for release in pinned() if release.name in (arguments.packages or [release.name])]
    names = {release.name for release in releases}
    judged = {row: verdict for row, verdict in read_verdicts(arguments.table).items() if row.package in names}
    found: dict[Finding, str] = {}
    for release in releases:
        found |= check(arguments.torchleak.resolve(), release, unpacked(release, arguments.store))

    for finding in sorted(found.keys() - judged.keys()):
        print("+", *astuple(finding), found[finding], sep="\t")
    for finding in sorted(judged.keys() - found.keys()):
        print("-", *astuple(finding), "was true" if judged[finding] else "was false", sep="\t")
    verdicts = {finding: verdict for finding, verdict in judged.items() if finding in found}
    print_shares(verdicts)
    false_errors = sum(finding.severity == "error" and not is_true for finding, is_true in verdicts.items())
    print(f"false errors: {false_errors}")
    is_precise = sum(verdicts.values()) >= LEAST_TRUE_SHARE * len(verdicts) and false_errors == 0
    return 0 if is_precise and found.keys() == judged.keys() else 1


if __name__ == "__main__":
    sys.exit(main())
