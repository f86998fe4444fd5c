"""Keeps what a real driver said, for tests that have no GPU."""

import json
import os
import shutil
import tarfile
from pathlib import Path

from build import REPOSITORY

FOLDER = Path(os.environ.get("TORCHLEAK_GPU_FIXTURES", REPOSITORY / "build/gpu-fixtures")).resolve()
# One folder for each test, with its traces, raw logs and output.
RUNS = FOLDER / "runs"
ANSWERS = FOLDER / "answers.json"
ARCHIVE = FOLDER.with_name(f"{FOLDER.name}.tar.xz")
MAX_ARCHIVE_BYTES = 16 << 20

# What was observed, by test.
answers = {}


def clear():
    shutil.rmtree(RUNS, ignore_errors=True)
    RUNS.mkdir(parents=True)


def pack():
    """Whether the archive is small enough."""
    ANSWERS.write_text(json.dumps(dict(sorted(answers.items())), indent=2) + "\n")
    with tarfile.open(ARCHIVE, "w:xz", preset=3) as archive:
        for path in (ANSWERS, RUNS):
            archive.add(path, path.relative_to(FOLDER.parent))
    return ARCHIVE.stat().st_size < MAX_ARCHIVE_BYTES
