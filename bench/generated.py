#!/usr/bin/env python3
"""Checks generated programs, and prints where torchleak disagrees with real PyTorch."""

import argparse
from pathlib import Path

from generator import report
from generator.checker import Checker
from generator.judging import Judge, balanced_sample
from generator.oracle import Oracle
from generator.shrinking import shrunk_groups

BUILD = Path(__file__).resolve().parents[1] / "build"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000, help="how many programs")
    parser.add_argument("--exe", type=Path, default=BUILD / "bin/torchleak", help="the torchleak to measure")
    parser.add_argument("--python", type=Path, default=BUILD / "torch/bin/python", help="a Python with torch")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="a new or empty folder for the shrunk programs"
    )
    parser.add_argument("--fixes", action="store_true", help="also apply the edits, and run the results")
    parser.add_argument("--no-shrink", action="store_true", help="print only the figures")
    arguments = parser.parse_args()
    for program in (arguments.exe, arguments.python):
        if not program.is_file():
            parser.error(f"{program} does not exist")
    if arguments.keep and arguments.no_shrink:
        parser.error("--keep writes shrunk programs, so it cannot go with --no-shrink")
    if arguments.keep and (arguments.keep.is_file() or any(arguments.keep.glob("*"))):
        parser.error(f"{arguments.keep} is not an empty folder")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    with Oracle(arguments.python, BUILD / "generated") as oracle:
        judge = Judge(oracle, Checker(arguments.exe), arguments.fixes)
        outcomes = judge.judge(balanced_sample(oracle, arguments.seed, arguments.count))
        print(report.figures(outcomes), flush=True)
        if arguments.no_shrink:
            return
        groups = shrunk_groups(judge, outcomes)
    print(f"\n{report.listing(groups)}")
    if arguments.keep:
        report.keep(arguments.keep, groups)


if __name__ == "__main__":
    main()
