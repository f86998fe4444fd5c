"""The fixture through which tests drive the built program."""

import json
import os
import subprocess
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from small_programs import ERROR, NOTE, WARNING

REPOSITORY = Path(__file__).resolve().parent.parent
EXECUTABLE = Path(os.environ.get("TORCHLEAK", REPOSITORY / "build/bin/torchleak")).resolve()

collect_ignore = ["rules", "stored"]


class Project:
    """A scratch folder that torchleak is run in."""

    executable = EXECUTABLE
    worker = Path(
        os.environ.get("TORCHLEAK_WORKER") or EXECUTABLE.parent.parent / "libexec/torchleak/torchleak-clang"
    ).resolve()

    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        """Text is dedented; bytes are written as they are."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
        )
        return path

    @staticmethod
    def environment(env=None):
        inherited = {name: value for name, value in os.environ.items() if not name.endswith("_COLOR")}
        return {**inherited, **(env or {})}

    def run(self, *arguments, env=None, cwd=".", stdin="", timeout=120):
        return subprocess.run(
            [EXECUTABLE, *arguments],
            cwd=self.root / cwd,
            env=self.environment(env),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen([EXECUTABLE, *arguments], cwd=self.root, env=self.environment(env), **options)

    def report(self, *arguments, torch="2.13", severity="note"):
        """The JSON report, with the folder as the project's root."""
        options = ["--format", "json", "--root", ".", "--severity", severity, "--torch-version", torch]
        result = self.run("check", *options, *arguments)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    def findings(self, *arguments, **options):
        return self.report(*arguments, **options)["findings"]


class Jobs:
    """Runs commands under torchleak, with one of the environments in build/ first on PATH."""

    executable = EXECUTABLE

    def __init__(self, project, environment):
        self.project = project
        self.bin = REPOSITORY / "build" / environment / "bin"
        assert self.bin.exists(), f"`./dev test full` installs build/{environment}"
        self.env = {"PATH": f"{self.bin}:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}

    def run(self, *arguments, env=None, **options):
        return self.project.run(*arguments, env={**self.env, **(env or {})}, timeout=900, **options)

    def report(self, subcommand, *options, command="python train.py", **settings):
        """The JSON report, with the finished process added as `result`."""
        words = command.split() if isinstance(command, str) else command
        result = self.run(subcommand, "--format", "json", *options, "--", *words, **settings)
        assert result.stdout, result.stderr
        return {**json.loads(result.stdout), "result": result}

    def process(self, *options, **settings):
        """What `run` says of a command that succeeds and has one process to judge."""
        report = self.report("run", *options, **settings)
        assert report["command"]["exit_status"] == 0, report["result"].stderr
        (process,) = report["processes"]
        assert report["result"].returncode == ["no-growth", "growth", "inconclusive"].index(process["status"])
        return process

    def verdicts(self, *options, **settings):
        """What `verify` says of a command that succeeds, by the line of each finding."""
        report = self.report("verify", "--severity", "note", *options, **settings)
        assert report["command"]["exit_status"] == 0, report["result"].stderr
        return {finding["line"]: finding["verdict"] for finding in report["findings"]}


class CudaDouble:
    """The test double of the driver, in tests/cuda/double. CUPTI's real iterator reads its records."""

    folder = EXECUTABLE.parent.parent / "cuda-double"

    def environment(self, major=13, faults="", has_runtime=False):
        owner = {12: "test", 13: "torch"}[major]
        real = next(REPOSITORY.glob(f"build/{owner}/lib/*/site-packages/nvidia/*/lib/libcupti.so.{major}"))
        runtime = [self.folder / "libcudart.so.double"] if has_runtime else []
        return {
            "LD_LIBRARY_PATH": str(self.folder),
            "LD_PRELOAD": ":".join(map(str, [*runtime, self.folder / f"cupti{major}/libcupti.so.{major}"])),
            "CUDA_DOUBLE_REAL_CUPTI": str(real),
            "CUDA_DOUBLE_FAULT": faults,
        }

    def compile(self, source, output, *flags):
        includes = [f"-isystem{folder}" for folder in (self.folder / "headers.txt").read_text().split("\n")]
        libraries = [f"-L{self.folder}", "-lcuda", "-ldl", "-pthread"]
        command = ["c++", "-std=c++17", "-g", *includes, *flags, source, "-o", output, *libraries]
        subprocess.run(command, check=True)


@pytest.fixture
def samples():
    return SimpleNamespace(error=ERROR, warning=WARNING, note=NOTE, clean="answer = 42\n")


@pytest.fixture
def cuda():
    return CudaDouble()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve())


@pytest.fixture
def jobs_in(project):
    return lambda environment: Jobs(project, environment)


@pytest.fixture
def jobs(jobs_in):
    """TORCHLEAK_TEST_TORCH names another environment in build/."""
    return jobs_in(os.environ.get("TORCHLEAK_TEST_TORCH", "torch"))
