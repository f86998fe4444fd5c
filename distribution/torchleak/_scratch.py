"""The folder of one measurement's files. The program may have mocked `tempfile`, `shutil` and `os`."""

from __future__ import annotations

import contextlib
import os
import tempfile

from ._agent import unmocked
from ._errors import Error

PARENT = os.path.realpath(tempfile.gettempdir())


class Scratch:
    """It has no folders inside."""

    def __init__(self) -> None:
        self.name = f"torchleak-{unmocked.urandom(6).hex()}"
        self.path = f"{PARENT}/{self.name}"
        try:
            unmocked.mkdir(self.path, 0o700)
        except OSError as error:
            raise Error(f"there is no room for the trace: {error}") from error

    def traces(self) -> list[str]:
        return [name for name in unmocked.listdir(self.path) if name.endswith(".jsonl")]

    def read(self, name: str) -> str:
        with unmocked.open_file(f"{self.path}/{name}", "rb") as file:
            return bytes(file.read()).decode(errors="replace")

    def write(self, name: str, text: str) -> None:
        with unmocked.open_file(f"{self.path}/{name}", "wb") as file:
            file.write(text.encode(errors="replace"))

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            for name in unmocked.listdir(self.path):
                unmocked.unlink(f"{self.path}/{name}")
            unmocked.rmdir(self.path)
