"""The fixture through which tests drive the built program."""

import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
EXECUTABLE = Path(os.environ.get("TORCHLEAK", REPOSITORY / "build/bin/torchleak")).resolve()

collect_ignore = ["rules"]


class Project:
    """A scratch folder that torchleak is run in."""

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

    def run(self, *arguments, env=None, cwd="."):
        inherited = {name: value for name, value in os.environ.items() if not name.endswith("_COLOR")}
        return subprocess.run(
            [EXECUTABLE, *arguments],
            cwd=self.root / cwd,
            env={**inherited, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
            check=False,
        )

    def report(self, *arguments, torch="2.13", severity="note"):
        """The JSON report, with the folder as the project's root."""
        options = ["--format", "json", "--root", ".", "--severity", severity, "--torch-version", torch]
        result = self.run("check", *options, *arguments)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    def findings(self, *arguments, **options):
        return self.report(*arguments, **options)["findings"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve())
