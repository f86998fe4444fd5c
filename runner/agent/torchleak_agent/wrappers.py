"""Keeps the agent's wrappers of library functions out of the places that warnings are reported at."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any, TypeVar

from .ownership import AGENT_FOLDER

Function = TypeVar("Function", bound=Callable[..., Any])

# A warning's `stacklevel` does not count frames whose file is named like that of the import system.
FILE = AGENT_FOLDER + "<importlib._bootstrap>"

# By the code that each was made from, since a process can wrap the same function again and again.
codes: dict[types.CodeType, types.CodeType] = {}


def unseen_by_warnings(wrapper: Function) -> Function:
    wrapper.__code__ = codes.setdefault(wrapper.__code__, wrapper.__code__.replace(co_filename=FILE))
    return wrapper
