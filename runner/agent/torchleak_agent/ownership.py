"""Tells the user's own files from installed packages, and both from torch and the standard library."""

from __future__ import annotations

import enum
import os
import sys

AGENT_FOLDER = os.path.dirname(__file__) + os.sep
START_FOLDER = os.path.join(os.environ.get("PWD", ""), "")
PACKAGE_FOLDERS = ("site-packages", "dist-packages")


class Owner(enum.IntEnum):
    USER = 0
    LIBRARY = 1
    RUNTIME = 2


def compiled_code_prefix() -> str:
    """Where torch.compile writes its Python files, unless the user's own may lie there too."""
    usual = os.path.join(os.environ.get("TMPDIR") or "/tmp", "torchinductor_")
    chosen = os.path.join(os.environ.get("TORCHINDUCTOR_CACHE_DIR") or "", "")
    return chosen if os.path.isabs(chosen) and not START_FOLDER.startswith(chosen) else usual


def folders() -> list[tuple[str, Owner]]:
    """The first prefix that matches decides. A file under none is the user's."""
    runtimes = [getattr(sys.modules.get(name), "__file__", None) for name in ("torch", "torchleak")]
    libraries = [folder for folder in sys.path if str(folder).endswith(PACKAGE_FOLDERS)]
    return [
        ("<string>", Owner.USER),
        *((prompt, Owner.USER) for prompt in ("<stdin", "<python-input-", "<ipython-input-", "<doctest ")),
        ("<", Owner.RUNTIME),
        (AGENT_FOLDER, Owner.RUNTIME),
        (compiled_code_prefix(), Owner.RUNTIME),
        *((os.path.dirname(file) + os.sep, Owner.RUNTIME) for file in runtimes if file),
        *((os.path.join(folder, ""), Owner.LIBRARY) for folder in libraries),
        (os.path.join(sys.prefix, "bin", ""), Owner.LIBRARY),
        (os.path.dirname(os.__file__) + os.sep, Owner.RUNTIME),
    ]


def full_path(path: str) -> str:
    return path if not path or path.startswith("<") else os.path.abspath(path)


def owner_of(path: str, known: list[tuple[str, Owner]]) -> Owner:
    return next((owner for prefix, owner in known if path.startswith(prefix)), Owner.USER)


def is_own(path: str, known: list[tuple[str, Owner]]) -> bool:
    if "/site-packages/" in path or "/dist-packages/" in path:
        return False
    return owner_of(path, known) == Owner.USER


def is_runtime(path: str, known: list[tuple[str, Owner]]) -> bool:
    return owner_of(path, known) == Owner.RUNTIME
