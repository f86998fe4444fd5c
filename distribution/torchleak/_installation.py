"""Finds the native parts that were installed with this package."""

from __future__ import annotations

from pathlib import Path

from ._errors import Error


def find_prefix() -> Path:
    # In every scheme that pip has, the prefix is above the package.
    for prefix in Path(__file__).absolute().parents:
        if (prefix / "bin/torchleak").is_file() and (prefix / "libexec/torchleak").is_dir():
            return prefix
    raise Error(f"no bin/torchleak in any folder above {Path(__file__).parent}; install torchleak again")
