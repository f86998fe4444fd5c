"""`@pytest.mark.limit_peak`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import pytest

from .. import _tables
from .._agent import chains
from .._measurement import Measurement
from .fixtures import variables_of

SIZE = re.compile(r"\s*(\d+(?:\.\d*)?|\.\d+)\s*(?:([kmgt])(i?))?b\s*", re.IGNORECASE)


def bytes_in(size: object) -> int:
    """A GB is 10⁹ bytes, and a GiB 2³⁰."""
    if type(size) is int and size >= 0:
        return size
    if not isinstance(size, str) or not (match := SIZE.fullmatch(size)):
        raise ValueError(
            f'limit_peak takes a size such as "2 GB" or "512 MiB", or a number of bytes, not {size!r}'
        )
    number, prefix, is_binary = match.groups()
    return int(
        float(number) * (1024 if is_binary else 1000) ** ("kmgt".index(prefix.lower()) + 1 if prefix else 0)
    )


def explanation(crossing: dict[str, Any]) -> str:
    def place(line: dict[str, Any]) -> str:
        return _tables.shown_path(line["path"] or "outside Python code") + f":{line['line']}" * bool(
            line["line"]
        )

    def holder_row(one: dict[str, Any]) -> _tables.Row:
        chain = chains.Chain(one["chain"], one["root"], one["function"], one["path"])
        return one["bytes"], f"{chain.text}  {_tables.origin_of(chain)}"

    size = _tables.bytes_text(crossing["requested_bytes"])
    return (
        f"\n\n  It passed the limit with {size} at {place(crossing)}."
        + _tables.table("Live then, by line", [(one["bytes"], place(one)) for one in crossing["allocations"]])
        + _tables.table("Live then, by holder", list(map(holder_row, crossing["holders"] or [])))
    )


@contextlib.contextmanager
def enforced(item: pytest.Item, marker: pytest.Mark) -> Iterator[None]:
    sizes = [*marker.args, *marker.kwargs.values()]
    if len(sizes) != 1 or marker.kwargs.keys() - {"size"}:
        raise ValueError('limit_peak takes one size, as in limit_peak("2 GB")')
    limit = bytes_in(sizes[0])
    # With a place for steps and no step, nothing is sampled, and no collection lowers the peak.
    measurement = Measurement("the marker limit_peak", (str(item.path), 0))
    with measurement.running() as recorded:
        recorded.lend_variables(*variables_of(item))
        recorded.limit_rise(limit)
        yield
    report = measurement.report
    if report.peak_bytes > limit:
        crossings = [one["out_of_memory"] for one in report.json["processes"] if one["out_of_memory"]]
        rise, allowed = map(_tables.bytes_text, (report.peak_bytes, limit))
        message = f"tensors rose by {rise} at their peak, above the limit of {sizes[0]} ({allowed})"
        pytest.fail(message + "".join(map(explanation, crossings[:1])), pytrace=False)
    if recorded.blindness:
        pytest.fail(f"torchleak: the peak could not be measured: {recorded.blindness}", pytrace=False)
