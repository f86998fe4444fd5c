"""Words for who holds what now. The native program words growth."""

from __future__ import annotations

import os
import re

from ._agent import chains, leftovers, notebook, survey
from ._notebook import cells

MAX_ROWS = 12
UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
INSTALLED = re.compile(r".*/(site|dist)-packages/")

Row = tuple[int, str]


def bytes_text(size: float) -> str:
    unit = 0
    while size >= 1023.5 and unit + 1 < len(UNITS):
        size, unit = size / 1024, unit + 1
    return f"{size:.{0 if unit == 0 or size >= 99.95 else 1}f} {UNITS[unit]}"


def shown_path(path: str) -> str:
    return cells.labels().get(path) or INSTALLED.sub("", path).removeprefix(os.path.join(os.getcwd(), ""))


def origin_of(chain: chains.Chain) -> str:
    file = shown_path(chain.path)
    if chain.root == "cycle":
        return "in a reference cycle that waits for the garbage collector"
    if chain.root == "native":
        return "kept by native code, such as a hook"
    if chain.root == "exception":
        return f"in {chain.function}, {file}, kept by the last traceback"
    if chain.function:
        return f"in {chain.function}, {file}"
    return "" if chain.path == notebook.NAME or chain.path in cells.labels() else f"a global of {file}"


def row_of(held: survey.Held, *remarks: str) -> Row:
    side = f"{bytes_text(held.on_device)} on the GPU" if held.on_device < held.size else "on the GPU"
    details = [
        origin_of(held.chain),
        held.main_part and f"mostly {held.main_part}",
        side if held.on_device else "",
        *remarks,
    ]
    return held.size, f"{held.chain.text}  {'; '.join(filter(None, details))}".rstrip()


def rows_of(size: int, held: list[survey.Held]) -> list[Row]:
    """With a last row for what the holders leave of that size."""
    rest = size - sum(one.size for one in held)
    unheld = [(rest, "(only the autograd graph or native code holds these)")] if 10 * rest > size else []
    return [*map(row_of, held), *unheld]


def table(heading: str, rows: list[Row]) -> str:
    """It begins with an empty line. Without rows it is nothing."""
    if len(rows) > MAX_ROWS:
        others = rows[MAX_ROWS - 1 :]
        rows = [*rows[: MAX_ROWS - 1], (sum(size for size, _ in others), f"({len(others)} smaller ones)")]
    width = max((len(bytes_text(size)) for size, _ in rows), default=0)
    lines = [f"    {bytes_text(size):>{width}}  {printable(text)}" for size, text in rows]
    return "\n".join(["\n", f"  {heading}", *lines]) if rows else ""


def printable(text: str) -> str:
    """A key or a file's name can hold a terminal's escape codes."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def balance(rise: int, kept: int, found: list[leftovers.Leftover]) -> str:
    rows = [row for one in found for row in rows_of(one.size, one.held)]
    sentence = (
        f"Tensors rose by at most {bytes_text(rise)}, and {bytes_text(kept)} of new ones are still live."
    )
    return f"\n\n  {sentence}{table('Still held', rows)}"
