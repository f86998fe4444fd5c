"""Counts what grows without a tensor allocation: graph nodes, hooks and shared memory."""

from __future__ import annotations

from typing import Any

from .references import MODULE_HOOKS, NODE, TENSOR, References, Walk, graph_links


def count_graph(torch: Any, references: References) -> dict[str, int]:
    found = references.torch_objects()
    links = [link for tensor in references.select(found, TENSOR) for link in graph_links(tensor)]
    links += [link for gradient in references.select(links, TENSOR) for link in graph_links(gradient)]
    heads = references.select(links + found, NODE)
    everywhere = (getattr(torch.nn.modules.module, f"_global{name}", ()) for name in MODULE_HOOKS)
    return {
        "nodes": len(Walk(references).visit(heads, references.next_nodes).visited),
        "hooks": sum(map(references.hooks_on, found)) + sum(map(len, everywhere)),
    }


def shared_bytes() -> int:
    """Batches from DataLoader workers arrive as mapped files, which the allocator never sees."""
    with open("/proc/self/maps", "rb") as maps:
        spans = [line.split(maxsplit=1)[0].split(b"-") for line in maps if b"/dev/shm/torch_" in line]
    return sum(int(end, 16) - int(start, 16) for start, end in spans)
