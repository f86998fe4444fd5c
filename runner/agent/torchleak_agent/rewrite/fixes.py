"""Puts a file's fixed text in the place of what was read from it. No file is written."""

from __future__ import annotations

import io
import linecache
import os
import tokenize
from typing import Any

from ..plan import Plan
from ..trace import Trace


def encoding_of(content: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(content).readline)[0]


def lines_of(text: str) -> list[str]:
    return io.StringIO(text, None).readlines()


class Fixes:
    def __init__(self, plan: Plan, trace: Trace) -> None:
        self._texts = plan.fixed_texts
        self._trace = trace

    def text_of(self, path: str) -> str | bytes:
        """The text that the plan's positions refer to."""
        with open(path, "rb") as file:
            return self._texts.get(os.path.realpath(path), file.read())

    def applied(self, path: str, source: Any) -> Any:
        """Anything but the file's own content, such as what an import hook made of it, stays as it is."""
        real = os.path.realpath(path)
        text = self._texts.get(real)
        if text is None or not isinstance(source, (str, bytes)):
            return source
        with open(path, "rb") as file:
            content = file.read()
        encoding = encoding_of(content)
        if source != content and (
            isinstance(source, bytes) or lines_of(source) != lines_of(content.decode(encoding))
        ):
            return source
        # Tracebacks and TorchScript read the text again.
        linecache.cache[path] = (len(text), None, lines_of(text), path)
        self._trace.write_lasting("fixed", path=real)
        return text.encode(encoding) if isinstance(source, bytes) else text
