"""Lists the user's files that the process has loaded. Only those can have stored into a holder."""

from __future__ import annotations

import contextlib
import os
import sys
import types
from typing import Any

from .. import ownership, unmocked
from ..heap.references import read

MAX_FILES = 4000


class Sources:
    def __init__(self) -> None:
        # The first is the agent's, and the second another name of `__main__`.
        self._seen = {"sitecustomize", "__mp_main__"}
        self._count = 0

    def new_files(self) -> list[list[Any]]:
        """As `[path, module, size]`. The size shows later whether the file has changed."""
        folders = ownership.folders()
        files = []
        for name, module in list(sys.modules.items()):
            if name in self._seen or type(name) is not str or not issubclass(type(module), types.ModuleType):
                continue
            self._seen.add(name)
            path = read(module, "__file__")
            if type(path) is str and path.endswith(".py") and ownership.is_own(path, folders):
                # Under `python -m`, its relative imports start from its real name.
                known_as = read(read(module, "__spec__"), "name") if name == "__main__" else None
                with contextlib.suppress(OSError, ValueError):
                    size = unmocked.stat(path).st_size
                    files.append([os.path.abspath(path), known_as if type(known_as) is str else name, size])
        files = files[: MAX_FILES - self._count]
        self._count += len(files)
        return files
