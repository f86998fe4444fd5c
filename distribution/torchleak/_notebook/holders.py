"""Words the answer to `%torchleak holders`."""

from __future__ import annotations

from .. import _tables
from .._agent import notebook, overview, survey

LEAST_BYTES = 1024
LEAST_OBJECT_BYTES = 1 << 20
MAX_NAMES = 4


def other_keepers(held: survey.Held, seen: overview.Overview) -> list[str]:
    """Those that keep most of it too, so that `del` alone would free nothing."""
    itself = overview.TRACEBACK if held.chain.root == "exception" else survey.LINK.split(held.chain.text)[0]
    return [
        name
        for name, addresses in seen.reached_by.items()
        if name != itself and 2 * sum(held.blocks[one] for one in addresses & held.blocks.keys()) > held.size
    ]


def remedies(names: set[str], seen: overview.Overview) -> list[str]:
    found = []
    if any(name.startswith("Out[") or name in notebook.LAST_RESULTS for name in names):
        found.append(
            "A cell's result stays in `Out` and `_`. `%torchleak release` drops them all, and `%xdel x` "
            "deletes one variable from there too."
        )
    # IPython keeps the traceback before it too, if the last error was one of syntax.
    if overview.TRACEBACK in names or any(".InteractiveTB." in name for name in names):
        found.append("The last traceback keeps the failed calls' variables. `%torchleak release` drops it.")
    if any(held.chain.root == "cycle" for held in seen.held):
        found.append("`gc.collect()` frees what only reference cycles keep.")
    if seen.cached:
        found.append(
            f"torch also caches {_tables.bytes_text(seen.cached)} of unused GPU memory, for reuse. "
            "`torch.cuda.empty_cache()` gives that to other processes."
        )
    return found


def text_of(seen: overview.Overview) -> str:
    rows, names = [], set()
    for held in seen.held:
        if held.size >= LEAST_BYTES:
            others = other_keepers(held, seen)
            more = f" and {len(others) - MAX_NAMES} more" if len(others) > MAX_NAMES else ""
            rows.append(
                _tables.row_of(held, f"also kept by {', '.join(others[:MAX_NAMES])}{more}" * bool(others))
            )
            names |= {*others, overview.TRACEBACK if held.chain.root == "exception" else held.chain.text}
    unheld = seen.on_device - sum(held.on_device for held in seen.held)
    if unheld >= LEAST_BYTES:
        rows.append((unheld, "(on the GPU, held by native code, such as cuBLAS's workspace)"))
    objects = sorted(((size, name) for name, size in seen.objects.items()), reverse=True)
    on_host = _tables.bytes_text(sum(held.size - held.on_device for held in seen.held))
    on_device = f", and {_tables.bytes_text(seen.on_device)} on the GPU" if seen.on_device else ""
    return (
        f"Tensors and arrays take {on_host} on the host{on_device}."
        + _tables.table("Held by", sorted(rows, reverse=True))
        + _tables.table("Python's own objects", [row for row in objects if row[0] >= LEAST_OBJECT_BYTES])
        + "".join(f"\n\n  {remedy}" for remedy in remedies(names, seen))
    )
