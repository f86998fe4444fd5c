"""Runs the corpus's bounded leaks and their clean twins under `run --peak`, and scores what it says.

bench/peaks.tsv has a part of the chain that must be named. The exit status is 1 if a target is missed.
"""

import argparse
import csv
import fnmatch
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from corpus_runs import REPOSITORY, Program, report_of

MIB = 1 << 20
LEAST_SHARE_NAMED = 0.8
MOST_ERROR = 0.2
# A smaller difference is none.
NOISE = 64 << 10
LARGE_SHARE = 0.1


class Result(NamedTuple):
    name: str
    peak: int
    # The list that names the holder, or nothing.
    named_in: str
    predicted: int
    measured: int
    large_in_twin: list[str]

    def is_predicted(self) -> bool:
        return abs(self.predicted - self.measured) <= max(NOISE, MOST_ERROR * self.measured)


def peak_of(options: argparse.Namespace, name: str) -> Any:
    (process,) = report_of(options, Program(name, "2.13", "bounded"), "run", "--peak")["processes"]
    return process["peak"]


def measure(options: argparse.Namespace, name: str, holder: str) -> Result:
    leaky, twin = peak_of(options, name), peak_of(options, str(Path(name).with_name("clean.py")))
    pattern = re.compile(rf"\b{re.escape(holder)}\b")
    named = [
        (key, entry)
        for key in ("unused", "unused_elsewhere")
        for entry in leaky[key]
        if pattern.search(entry["chain"])
    ]
    return Result(
        name,
        leaky["bytes"],
        named[0][0] if named else "",
        named[0][1]["saving_bytes"] if named else 0,
        leaky["bytes"] - twin["bytes"],
        [entry["chain"] for entry in twin["unused"] if entry["bytes"] >= LARGE_SHARE * twin["bytes"]],
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torchleak", default=str(REPOSITORY / "build/bin/torchleak"))
    parser.add_argument("--only", default="*", metavar="GLOB", help="such as 'founding/*'")
    parser.set_defaults(device="cpu")
    options = parser.parse_args()
    with (REPOSITORY / "bench/peaks.tsv").open(newline="") as table:
        rows = [
            row
            for row in csv.DictReader(table, delimiter="\t")
            if fnmatch.fnmatch(row["program"], options.only)
        ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda row: measure(options, row["program"], row["holder"]), rows))
    print(
        "| Program | Peak, MiB | Named in | Predicted | Measured | Large in the twin |\n" + "|---" * 6 + "|"
    )
    for one in results:
        mark = "" if one.is_predicted() else " **off**"
        print(
            f"| {one.name} | {one.peak / MIB:.1f} | {one.named_in or '**none**'} | {one.predicted / MIB:.2f}"
            f" | {one.measured / MIB:.2f}{mark} | {'; '.join(one.large_in_twin)} |"
        )
    at_peak = [one for one in results if one.named_in == "unused"]
    raising = [one for one in results if one.measured > NOISE]
    named = sum(bool(one.named_in) for one in results)
    predicted = sum(one.is_predicted() for one in results)
    quiet = sum(not one.large_in_twin for one in results)
    print(f"\n{named} of {len(results)} holders named, {len(at_peak)} at the peak")
    print(f"{sum(one in at_peak for one in raising)} of the {len(raising)} that raise the peak named there")
    print(f"{predicted} savings within {MOST_ERROR:.0%}\n{quiet} twins with no large unused entry")
    return int(named < LEAST_SHARE_NAMED * len(results) or min(predicted, quiet) < len(results))


if __name__ == "__main__":
    sys.exit(main())
