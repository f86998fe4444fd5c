"""Runs torchleak on many programs at once, each a project of its own."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from generator.layout import Files

BATCH_SIZE = 250


@dataclass(frozen=True)
class Finding:
    """A warning or an error."""

    rule: str
    severity: str
    impact: str
    message: str
    place: str
    has_edits: bool

    def __str__(self) -> str:
        return f"{self.place}: {self.severity} {self.rule}: {self.message}"


def write_files(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


@dataclass(frozen=True)
class Checker:
    executable: Path

    def check(self, programs: list[Files]) -> list[list[Finding]]:
        return [findings for findings, _ in self._run(programs)]

    def fix(self, programs: list[Files]) -> list[Files]:
        return [files for _, files in self._run(programs, "--fix", "--unsafe-fixes")]

    def _run(self, programs: list[Files], *options: str) -> Iterator[tuple[list[Finding], Files]]:
        for start in range(0, len(programs), BATCH_SIZE):
            batch = {str(index): files for index, files in enumerate(programs[start : start + BATCH_SIZE])}
            with tempfile.TemporaryDirectory() as scratch:
                for folder, files in batch.items():
                    write_files(Path(scratch, folder), files)
                    # This makes the folder a root, so that no program is another's context.
                    Path(scratch, folder, ".git").mkdir()
                findings = self._findings(scratch, list(batch), options)
                for folder, files in batch.items():
                    yield findings[folder], {name: Path(scratch, folder, name).read_text() for name in files}

    def _findings(
        self, scratch: str, folders: list[str], options: tuple[str, ...]
    ) -> dict[str, list[Finding]]:
        command = [str(self.executable.absolute()), "check", "--format", "json", "--no-cache", "--jobs", "1"]
        result = subprocess.run([*command, *options, *folders], cwd=scratch, capture_output=True, text=True)
        if result.returncode not in (0, 1):
            raise RuntimeError(f"torchleak ended with status {result.returncode}: {result.stderr}")
        findings: dict[str, list[Finding]] = {folder: [] for folder in folders}
        for found in json.loads(result.stdout)["findings"]:
            folder, name = found["path"].split("/")
            rule, severity, impact, message = (
                found[key] for key in ("rule", "severity", "impact", "message")
            )
            place = f"{name}:{found['line']}"
            findings[folder].append(
                Finding(rule, severity, impact, message, place, bool(found["fix"]["edits"]))
            )
        return findings
