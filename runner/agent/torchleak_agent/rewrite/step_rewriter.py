"""Makes the line that --step names report to the agent."""

from __future__ import annotations

import ast

from .syntax import FUNCTIONS, Tree, agent_statement, first_action

LOOPS = (ast.For, ast.AsyncFor, ast.While)


def statement_on(tree: Tree, line: int) -> ast.stmt | None:
    statements = [node for node in tree.nodes if isinstance(node, ast.stmt)]
    starting = [node for node in statements if node.lineno == line]
    spanning = [
        node
        for node in statements
        if node.lineno < line <= (node.end_lineno or 0) and not hasattr(node, "body")
    ]
    return next(iter(starting or spanning), None)


def count_steps(tree: Tree, statement: ast.stmt) -> None:
    """A step ends whenever the statement is reached, or the body of its loop or function."""
    call = agent_statement(statement, "step")
    if isinstance(statement, (*LOOPS, *FUNCTIONS)):
        statement.body.insert(first_action(statement.body), call)
    else:
        tree.insert(statement, call)
