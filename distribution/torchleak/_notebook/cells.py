"""Lets the native program read a notebook's cells, which are no files, and has reports call them `In[3]`."""

from __future__ import annotations

import json
import linecache
import re
import sys
from pathlib import Path

FOLDER = "cells"


def labels() -> dict[str, str]:
    """By the name of the file that IPython has compiled each cell as."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    numbers = getattr(getattr(shell, "compile", None), "_filename_map", {})
    return {path: f"In[{number}]" for path, number in numbers.items()}


def copy_into(folder: Path) -> None:
    """Points the traces in the folder to copies of the cells that they name."""
    cells = labels()
    for trace in list(folder.glob("*.jsonl")) if cells else []:
        text = trace.read_text(encoding="utf-8")
        for path, label in cells.items():
            if (quoted := json.dumps(path, ensure_ascii=False)) in text:
                copy = folder / FOLDER / f"{label}.py"
                copy.parent.mkdir(exist_ok=True)
                copy.write_text("".join(linecache.getlines(path)), encoding="utf-8")
                text = text.replace(quoted, json.dumps(str(copy), ensure_ascii=False))
        trace.write_text(text, encoding="utf-8")


def without_copies(report: str, folder: Path) -> str:
    """The folder may be shown whole, or from the working directory."""
    return re.sub(rf'[^\s"`(]*{re.escape(folder.name)}/{FOLDER}/(In\[\d+\])\.py', r"\1", report)
