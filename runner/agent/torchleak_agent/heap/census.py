"""Counts what grows without a tensor allocation: graph nodes, hooks and the objects of CUDA handles."""

from __future__ import annotations

from typing import Any

from .references import MODULE_HOOKS, NATIVE, NODE, TENSOR, References
from .walk import Walk


def count(torch: Any, references: References) -> dict[str, int]:
    found = references.torch_objects()
    links = [link for tensor in references.select(found, TENSOR) for link in references.graph_links(tensor)]
    links += [
        link for gradient in references.select(links, TENSOR) for link in references.graph_links(gradient)
    ]
    heads = references.select(links + found, NODE)
    everywhere = (getattr(torch.nn.modules.module, f"_global{name}", ()) for name in MODULE_HOOKS)
    return {
        "nodes": len(Walk(references).visit(heads, references.next_nodes).visited),
        "hooks": sum(map(references.hooks_on, found)) + sum(map(len, everywhere)),
        "handles": len(references.select(found, NATIVE)),
    }
