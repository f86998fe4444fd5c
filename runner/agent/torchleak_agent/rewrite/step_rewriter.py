"""Makes loops, and the line named by --step, report to the agent."""

from __future__ import annotations

import ast

from .syntax import FUNCTIONS, Tree, agent_statement, first_action

LOOPS = (ast.For, ast.AsyncFor, ast.While)
# Their loops go over layers.
PARTS_OF_A_STEP = ("forward", "backward", "__init__")
TRAINING_CALLS = ("backward", "fit", "train")


def may_drive_steps(tree: Tree, loop: ast.AST) -> bool:
    functions = [node for node in tree.ancestors(loop) if isinstance(node, FUNCTIONS)]
    if tree.is_compiled(loop) or (functions and functions[0].name in PARTS_OF_A_STEP):
        return False
    # A loop that yields feeds another.
    return not any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in ast.walk(loop))


def time_loop(tree: Tree, loop: ast.For | ast.AsyncFor | ast.While, path: str) -> None:
    tree.insert(loop, agent_statement(loop, "enter", path, loop.lineno))
    loop.body.insert(0, agent_statement(loop, "turn", path, loop.lineno))
    loop.orelse.insert(0, agent_statement(loop, "turn", path, loop.lineno))


def time_line(tree: Tree, line: int) -> bool:
    """A step ends whenever the line is reached. False if no statement lies on it."""
    statements = [node for node in tree.nodes if isinstance(node, ast.stmt)]
    starting = [node for node in statements if node.lineno == line]
    spanning = [
        node
        for node in statements
        if node.lineno < line <= (node.end_lineno or 0) and not hasattr(node, "body")
    ]
    if not starting and not spanning:
        return False
    statement = (starting or spanning)[0]
    call = agent_statement(statement, "step")
    if isinstance(statement, (*LOOPS, *FUNCTIONS)):
        statement.body.insert(first_action(statement.body), call)
    else:
        tree.insert(statement, call)
    return True


def trains(tree: Tree) -> bool:
    calls = (node.func for node in tree.nodes if isinstance(node, ast.Call))
    return any(isinstance(function, ast.Attribute) and function.attr in TRAINING_CALLS for function in calls)
