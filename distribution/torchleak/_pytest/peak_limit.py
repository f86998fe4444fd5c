"""`@pytest.mark.limit_peak`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pytest

from .. import _tables
from .._agent import chains, trace
from .._errors import Error
from .._measurement import Measurement
from .fixtures import variables_of

SIZE = re.compile(r"\s*(\d+(?:\.\d*)?|\.\d+)\s*(?:([kmgt])(i?))?b\s*", re.IGNORECASE)


class Limit(NamedTuple):
    given: object
    size: int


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


def limit_of(marker: pytest.Mark) -> Limit:
    sizes = [*marker.args, *marker.kwargs.values()]
    if len(sizes) != 1 or marker.kwargs.keys() - {"size"}:
        raise ValueError('limit_peak takes one size, as in limit_peak("2 GB")')
    return Limit(sizes[0], bytes_in(sizes[0]))


def explanation(crossing: dict[str, Any]) -> str:
    def place(line: dict[str, Any]) -> str:
        return _tables.shown_path(line["path"] or "outside Python code") + f":{line['line']}" * bool(
            line["line"]
        )

    def holder_row(one: dict[str, Any]) -> _tables.Row:
        chain = chains.Chain(one["chain"], one["root"], one["function"], one["path"])
        return one["bytes"], f"{chain.text}  {_tables.origin_of(chain)}"

    lines = [(one["bytes"], place(one)) for one in crossing["allocations"] if one["path"] != trace.EARLIER]
    size = _tables.bytes_text(crossing["requested_bytes"])
    return (
        f"\n\n  It passed the limit with {size} at {place(crossing)}."
        + _tables.table("Made by the test and live then, by line", lines)
        + _tables.table("By what keeps it", list(map(holder_row, crossing["holders"] or [])))
    )


@contextlib.contextmanager
def enforced(item: pytest.Item, limit: Limit, doubts: list[Error]) -> Iterator[None]:
    """The test runs in any case. What kept it from being measured is added to `doubts`."""
    # With a place for steps and no step, nothing is sampled, and no collection lowers the peak.
    measurement = Measurement("the marker limit_peak", (str(item.path), 0))
    with contextlib.ExitStack() as measuring:
        try:
            recorded = measuring.enter_context(measurement.running())
            recorded.lend_variables(*variables_of(item))
            recorded.limit_rise(limit.size)
        except Error as error:
            doubts.append(error)
        yield
        try:
            measuring.close()
        except Error as error:
            doubts.append(error)
    if doubts:
        return
    report = measurement.report
    if report.peak_bytes > limit.size:
        crossings = [one["out_of_memory"] for one in report.json["processes"] if one["out_of_memory"]]
        rise, allowed = map(_tables.bytes_text, (report.peak_bytes, limit.size))
        message = f"tensors rose by {rise} at their peak, above the limit of {limit.given} ({allowed})"
        pytest.fail(message + "".join(map(explanation, crossings[:1])), pytrace=False)
    if recorded.blindness:
        doubts.append(Error(recorded.blindness))
