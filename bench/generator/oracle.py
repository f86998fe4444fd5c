"""Asks the observer's process for torch's verdicts, and remembers them by the program's text."""

import hashlib
import json
import os
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from generator.layout import Files

PACKAGE = Path(__file__).resolve().parent
TORCH_VERSION = "import importlib.metadata as metadata; print(metadata.version('torch'))"


@dataclass(frozen=True)
class Observation:
    verdict: Literal["leak", "clean", "data", "raises"]
    reason: str
    # A digest of the parameters that an optimizer trained.
    weights: str = ""


class Oracle(ExitStack):
    def __init__(self, python: Path, cache_folder: Path) -> None:
        super().__init__()
        self._python = python.absolute()
        self._pipes: tuple[IO[str], IO[str]] | None = None
        # Another torch or another observer may give other verdicts.
        judge = (
            subprocess.check_output([python, "-c", TORCH_VERSION]) + (PACKAGE / "observer.py").read_bytes()
        )
        cache_folder.mkdir(parents=True, exist_ok=True)
        path = cache_folder / f"{hashlib.sha256(judge).hexdigest()[:16]}.jsonl"
        self._cache = self.enter_context(path.open("a+", buffering=1))
        self._cache.seek(0)
        self._known = {key: Observation(**seen) for key, seen in map(json.loads, self._cache)}

    def observe(self, files: Files) -> Observation:
        request = json.dumps(files)
        key = hashlib.sha256(request.encode()).hexdigest()
        if key not in self._known:
            seen = self._ask(request)
            self._cache.write(f'["{key}", {seen}]\n')
            self._known[key] = Observation(**json.loads(seen))
        return self._known[key]

    def _ask(self, request: str) -> str:
        self._pipes = self._pipes or self._start()
        requests, answers = self._pipes
        print(request, file=requests, flush=True)
        if answer := answers.readline().strip():
            return answer
        raise RuntimeError(f"the observer ended while it ran {request}")

    def _start(self) -> tuple[IO[str], IO[str]]:
        process = subprocess.Popen(
            [self._python, "-m", "generator.observer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # Some programs save their results.
            cwd=self.enter_context(tempfile.TemporaryDirectory()),
            env=os.environ
            | {"PYTHONPATH": str(PACKAGE.parent), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""},
        )
        self.enter_context(process)
        assert process.stdin
        assert process.stdout
        return process.stdin, process.stdout
