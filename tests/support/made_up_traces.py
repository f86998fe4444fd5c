"""Traces of imagined jobs, in which holders keep what the test says."""

import json
from typing import NamedTuple

KIB, MIB = 2**10, 2**20


class Kept(NamedTuple):
    """`blocks(step)` is how many blocks of `size` bytes the holder has after that step."""

    chain: str
    line: int
    size: int
    blocks: object = lambda step: step
    nodes: int = 0


def records_of(
    *kept, steps=40, rank=0, world=None, folder="/job", clock="optimizer", extra=(), end=True, **options
):
    """The options are `run`, `pid`, the `level` of other tensors, and each step's `work` and `heap`."""
    level, work = options.get("level", 8 * MIB), options.get("work", lambda step: 4 * MIB)
    heap = options.get("heap", lambda step: 0)
    path = f"{folder}/train.py"
    header = {
        "version": 1,
        "run": options.get("run", "run"),
        "host": "node",
        "pid": options.get("pid", 7 + rank),
    }
    sites = [{"path": path, "line": one.line, "own_path": path, "own_line": one.line} for one in kept]
    yield {"type": "torchleak-trace", **header, "rank": rank, "world_size": world}
    yield {"type": "torch", "version": "2.13.0"}
    yield {
        "type": "clock",
        "clock": 0,
        "kind": clock,
        **({"path": path, "line": 3} if clock == "loop" else {}),
    }
    yield {"type": "sites", "first": 0, "sites": sites}
    allocated = held = 0
    for step in range(1, steps + 1):
        rows = [[site, one.size * one.blocks(step), one.blocks(step), 0] for site, one in enumerate(kept)]
        earlier, held = held, sum(row[1] for row in rows)
        allocated += work(step) + max(0, held - earlier)
        figures = {"clock": 0, "step": step, "live": level + held, "sites": rows}
        yield {"type": "step", **figures, "peak": level + held + work(step), "allocated": allocated}
        holders = [
            {"text": one.chain, "root": "variable", "path": path, "bytes": size, "nodes": one.nodes * blocks}
            for one, (_, size, blocks, _) in zip(kept, rows, strict=True)
        ]
        nodes = sum(holder["nodes"] for holder in holders)
        if step > 1:
            yield {"type": "sample", **figures, "holders": holders, "nodes": nodes, "other": heap(step)}
    yield from extra
    if end:
        yield {"type": "end", "steps": [steps], "allocated": allocated}


def trace_of(*kept, **options):
    records = records_of(*kept, **options)
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()
