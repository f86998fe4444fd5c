"""Finds a node of a file's text again in the tree that the program's import hooks made of it."""

from __future__ import annotations

import ast

from .syntax import Node, Tree


def counterpart(node: Node, written: Tree, loaded: Tree) -> Node | None:
    """A hook that edits the tree keeps a node's position. One that edits the text keeps its form."""
    if loaded is written:
        return node
    form = ast.dump(node)
    candidates = loaded.nodes_like(node)
    before = [each for each in written.nodes_like(node) if ast.dump(each) == form]
    after = [each for each in candidates if ast.dump(each) == form]
    if len(before) == len(after):
        return after[before.index(node)]
    # Nodes that a hook adds around one take its position.
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    starting = [each for each in candidates if (each.lineno, each.col_offset) == start]
    in_place = [each for each in starting if (each.end_lineno, each.end_col_offset) == end]
    if in_place:
        return next((each for each in in_place if each in after), in_place[-1])
    return starting[0] if len(starting) == 1 else None
