"""A test's fixtures, as the starts of chains."""

from __future__ import annotations

from typing import Any

import pytest


def variables_of(item: pytest.Item) -> tuple[str, str, dict[str, Any]]:
    """The test's function, its file and its arguments."""
    arguments = {
        name: value for name, value in (getattr(item, "funcargs", None) or {}).items() if name != "request"
    }
    if (instance := getattr(item, "instance", None)) is not None:
        arguments["self"] = instance
    return getattr(item, "originalname", item.name), str(item.path), arguments
