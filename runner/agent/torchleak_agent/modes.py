"""Keeps the agent's own use of torch from the program's tensor subclasses and modes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def without_modes(torch: Any) -> Iterator[None]:
    switch: Any = getattr(torch._C, "_DisableTorchDispatch", None)
    with (
        torch._C.DisableTorchFunction(),
        switch() if hasattr(switch, "__enter__") else contextlib.nullcontext(),
    ):
        yield
