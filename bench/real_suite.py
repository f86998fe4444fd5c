"""Runs a draw of another project's tests plainly, with --torchleak, and with each marked no_leak.

    cd PROJECT && python PATH/bench/real_suite.py [PYTEST'S ARGUMENTS]

That Python has the project and torchleak. This file is also the plugin that draws and marks the tests.
"""

import collections
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

TESTS = 200
MARKS = "TORCHLEAK_MARK_ALL"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    drawn = random.Random(0).sample(range(len(items)), min(TESTS, len(items)))
    items[:] = [items[index] for index in sorted(drawn)]
    for item in items if os.environ.get(MARKS) else []:
        item.add_marker(pytest.mark.no_leak)


def outcomes(options: list[str], marks: bool) -> dict[str, tuple[str, str]]:
    """By test: how it ended, and the message."""
    path = os.pathsep.join([os.environ.get("PYTHONPATH", ""), str(Path(__file__).parent)])
    environment = {**os.environ, "PYTHONPATH": path, MARKS: "1" * marks}
    with tempfile.NamedTemporaryFile(suffix=".xml") as results:
        command = [sys.executable, "-m", "pytest", "-p", Path(__file__).stem, f"--junitxml={results.name}"]
        began = time.monotonic()
        done = subprocess.run(
            [*command, *options], env=environment, capture_output=True, text=True, check=False
        )
        print(done.stdout.partition(" torchleak =")[2].partition("\n")[2].partition("\n=")[0])
        found = {}
        for case in ElementTree.parse(results.name).iter("testcase"):
            ends = [(end.tag, end.text or "") for end in case if end.tag in ("failure", "error", "skipped")]
            found[f"{case.get('classname')}::{case.get('name')}"] = ends[0] if ends else ("passed", "")
    print(
        f"{dict(collections.Counter(end for end, _ in found.values()))} in {time.monotonic() - began:.0f} s"
    )
    return found


def main() -> int:
    plain = outcomes(sys.argv[1:], False)
    differences = []
    for title, marks in (("with --torchleak", False), ("marked no_leak", True)):
        print(f"\n## {title}", flush=True)
        ends = outcomes([*sys.argv[1:], "--torchleak"], marks)
        differences.append([test for test in plain if ends.get(test, ("",))[0] != plain[test][0]])
        for test in differences[-1]:
            print(f"\n{test}: {plain[test][0]}, then", *ends.get(test, ["missing"]), flush=True)
    return int(bool(differences[0]))


if __name__ == "__main__":
    sys.exit(main())
