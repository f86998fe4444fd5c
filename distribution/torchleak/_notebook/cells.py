"""Lets the native program read a notebook's cells, which are no files, and has reports call them `In[3]`."""

from __future__ import annotations

import json
import linecache
import re
import sys

from .._scratch import Scratch


def labels() -> dict[str, str]:
    """By the name of the file that IPython has compiled each cell as."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    numbers = getattr(getattr(shell, "compile", None), "_filename_map", {})
    return {path: f"In[{number}]" for path, number in numbers.items()}


def copy_into(scratch: Scratch) -> None:
    """Points the traces to copies of the cells that they name."""
    cells = labels()
    for trace in scratch.traces() if cells else []:
        text = scratch.read(trace)
        for path, label in cells.items():
            if (quoted := json.dumps(path, ensure_ascii=False)) in text:
                scratch.write(f"{label}.py", "".join(linecache.getlines(path)))
                text = text.replace(quoted, json.dumps(f"{scratch.path}/{label}.py", ensure_ascii=False))
        scratch.write(trace, text)


def without_copies(report: str, scratch: Scratch) -> str:
    """The folder may be shown whole, or from the working directory."""
    return re.sub(rf"({re.escape(scratch.path)}|[^\s\"`(]*{scratch.name})/(In\[\d+\])\.py", r"\2", report)
