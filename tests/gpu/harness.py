"""The base of the suite's tests: it runs commands, and keeps what they leave as fixtures."""

import functools
import json
import os
import shlex
import signal
import subprocess
import time
import unittest
from pathlib import Path

import toolkit
from fixtures import RUNS

from build import PROGRAMS, REPOSITORY

KIB = 1 << 10
MIB = 1 << 20
# The suite has 10 minutes, and must be left with time to pack its fixtures.
DEADLINE = time.monotonic() + float(os.environ.get("TORCHLEAK_GPU_SECONDS", 8.5 * 60))
COMMAND_SECONDS = 150
# Those that torch has besides its default.
ALLOCATORS = {
    "async": {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"},
    "expandable": {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"},
    "uncached": {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"},
}


def torchleak():
    if given := os.environ.get("TORCHLEAK"):
        return Path(given).resolve()
    bundled = REPOSITORY / "build/bundle/bin/torchleak"
    return bundled if bundled.exists() else REPOSITORY / "build/bin/torchleak"


def line_of(source, comment):
    lines = enumerate((PROGRAMS / source).read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if line.endswith(comment))
    return number


def is_near(value, wanted):
    return abs(value - wanted) <= 0.1 * wanted


class for_each:
    """Makes one test of a method for each value, so that they run in parallel."""

    def __init__(self, *values):
        self.values = values

    def __call__(self, method):
        self.method = method
        return self

    def __set_name__(self, owner, name):
        delattr(owner, name)
        for value in self.values:
            label = value.removesuffix(".py").replace("/", "-")
            setattr(owner, f"{name}-{label}", functools.partialmethod(self.method, value))


class GpuTest(unittest.TestCase):
    def setUp(self):
        self.folder = RUNS / self.name()
        self.folder.mkdir(parents=True)

    def name(self):
        return f"{type(self).__name__}-{self._testMethodName.removeprefix('test_')}"

    def execute(self, command, env=None, cwd=PROGRAMS, **options):
        """The finished process. Its output is also added to the test's log.txt."""
        seconds = min(COMMAND_SECONDS, DEADLINE - time.monotonic())
        assert seconds > 0, "the suite ran out of time"
        # Programs without torch have loaded no libcupti, and the toolkit may lack it. On the library path,
        # its folder would replace the libraries that torch brings.
        env = {**os.environ, "OMP_NUM_THREADS": "1", "TORCHLEAK_CUPTI": str(toolkit.cupti()), **(env or {})}
        words = [str(word) for word in command]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            words, env=env, cwd=cwd, errors="replace", start_new_session=True, **pipes, **options
        ) as process:
            try:
                output, errors = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                output, errors = process.communicate()
                errors += f"\nkilled after {seconds:.0f} seconds"
        with (self.folder / "log.txt").open("a") as log:
            log.write(f"$ {shlex.join(words)}\n{errors}{output}\nexit status {process.returncode}\n")
        return subprocess.CompletedProcess(words, process.returncode, output, errors)

    def report(self, arguments, command, traces="traces", exit_status=0, **options):
        """torchleak's JSON report on a command that must end with that status."""
        keeping = ["--format", "json", "--quiet", "--trace-dir", self.folder / traces]
        done = self.execute([torchleak(), *arguments, *keeping, "--", *command], **options)
        assert done.stdout, done.stderr[-2000:]
        report = json.loads(done.stdout)
        assert report["command"]["exit_status"] == exit_status, f"{report['command']}\n{done.stderr[-2000:]}"
        return report

    def process(self, command, *arguments, **options):
        """What `run` says of the command's one process."""
        (process,) = self.report(["run", *arguments], command, **options)["processes"]
        return process

    def measured(self, command, *arguments, **options):
        """The same, where nothing may stand in the way of measuring the GPU."""
        process = self.process(command, *arguments, **options)
        assert process["gpu"], process
        assert process["gpu"]["problem"] is None, process
        return process

    def verdicts(self, source, command, *arguments, **options):
        """What `verify` says of the findings in one file, by rule and line."""
        checking = ["verify", "--severity", "note", "--root", ".", *arguments, source]
        findings = self.report(checking, command, **options)["findings"]
        return {(finding["rule"], finding["line"]): finding["verdict"] for finding in findings}

    def need_lines(self):
        if b"libdw.so" not in torchleak().read_bytes():
            self.skipTest("lines of native code were not checked, since torchleak was built without libdw")

    def assert_allocated_at(self, process, source, comment):
        """Call it last: without libdw it ends the test."""
        self.need_lines()
        sites = [(site["path"], site["line"]) for site in process["allocations"]]
        assert sites == [(source, line_of(source, comment))], process


def assert_confirmed_by_site(verdict):
    assert (verdict["status"], verdict["tie"]) == ("confirmed", "allocation-site"), verdict
