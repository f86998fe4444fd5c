"""Tells the variables of a notebook's user from those that IPython adds to them."""

from __future__ import annotations

import re
from typing import Any

NAME = "<notebook>"
LAST_RESULTS = ("_", "__", "___")
MACHINERY = re.compile(r"In|Out|_[iod]h|_i+|_i?\d+|get_ipython|exit|quit|__builtins?__")

Variables = dict[str, Any]


def is_namespace(variables: Variables) -> bool:
    return "get_ipython" in variables and type(variables.get("_oh")) is dict


def divide(variables: Variables) -> tuple[Variables, Variables, Variables]:
    """The user's own, the results of cells by the expression that gives each, and the rest."""
    outputs = {f"Out[{cell}]": result for cell, result in list(variables["_oh"].items())}
    outputs |= {name: variables[name] for name in LAST_RESULTS if name in variables}
    rest = {name: value for name, value in list(variables.items()) if name not in outputs}
    machinery = {
        name: rest.pop(name) for name in list(rest) if type(name) is str and MACHINERY.fullmatch(name)
    }
    return rest, outputs, machinery
