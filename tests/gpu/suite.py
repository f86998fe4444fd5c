"""Runs the tests that need a GPU, in parallel. It installs nothing and uses no network."""

import argparse
import os
import shutil
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor, as_completed

import fixtures
import harness
import toolkit

import build

# Each test has a CUDA context of its own, which takes about 1 GB with torch.
MAX_JOBS = 16


def flattened(suite):
    for entry in suite:
        yield from flattened(entry) if isinstance(entry, unittest.TestSuite) else [entry]


def run_one(test):
    started = time.monotonic()
    result = test.run(unittest.TestResult())
    outcome, remarks = ("skipped", result.skipped) if result.skipped else ("passed", [])
    if not result.wasSuccessful():
        outcome, remarks = "FAILED", result.errors + result.failures
    heading = f"{outcome:7} {test.name()} ({time.monotonic() - started:.0f} s)"
    return test.name(), outcome, "\n".join([heading, *(remark for _, remark in remarks)])


def run_all(tests, jobs):
    outcomes = {}
    with ThreadPoolExecutor(jobs) as pool:
        for task in as_completed([pool.submit(run_one, test) for test in tests]):
            name, outcomes[name], text = task.result()
            print(text, flush=True)
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the tests whose names have one of these")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count(), MAX_JOBS))
    parser.add_argument("--no-build", action="store_true", help="use the programs that are in build/gpu")
    options = parser.parse_args()
    if reason := toolkit.why_no_gpu():
        print(f"The GPU tests were skipped: {reason}.")
        return 0
    if not __debug__:
        return "The GPU tests are assertions, which -O and PYTHONOPTIMIZE turn off."
    if not shutil.which("nvcc") or not toolkit.torch_folder():
        return f"The GPU tests need nvcc on PATH, and PyTorch in {sys.executable}."
    if not harness.torchleak().exists():
        return f"There is no {harness.torchleak()}. `./dev bundle` makes one that can be copied here."
    started = time.monotonic()
    if not options.no_build and not build.build("-arch=native"):
        return "The GPU tests' programs did not compile."

    loader = unittest.TestLoader()
    tests = list(flattened(loader.discover(str(build.SUITE))))
    if loader.errors:
        return "\n".join(loader.errors)
    tests = [test for test in tests if any(word in test.name() for word in options.words or [""])]
    if not tests:
        return "No GPU test has such a name."
    fixtures.clear()
    outcomes = fixtures.answers["outcomes"] = dict(sorted(run_all(tests, options.jobs).items()))
    is_small = fixtures.pack()

    failed = [name for name, outcome in outcomes.items() if outcome == "FAILED"]
    skipped = list(outcomes.values()).count("skipped")
    print(*(f"FAILED  {name}" for name in failed), sep="\n")
    print(
        f"{len(tests) - len(failed) - skipped} passed, {len(failed)} failed and {skipped} were skipped "
        f"in {time.monotonic() - started:.0f} s. Fixtures: {fixtures.FOLDER} and {fixtures.ARCHIVE}"
    )
    return int(bool(failed)) if is_small else "The archive of fixtures is over 16 MiB."


if __name__ == "__main__":
    sys.exit(main())
