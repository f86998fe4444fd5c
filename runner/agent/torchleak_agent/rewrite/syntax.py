"""Helpers for adding calls of the agent to a syntax tree, without moving any line."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any, TypeVar, Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
Node = TypeVar("Node", bound=Union[ast.stmt, ast.expr])
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# These compile a function from its bytecode or its text, and would refuse or drop a call of the agent.
COMPILERS = re.compile(
    r"\b(n?jit(_\w+)?|script(_method|_if_tracing)?|numba|kernel|(gu)?vectorize|cfunc|prim_func)\b"
)


def builtin_name(function: str) -> str:
    """The functions of reports.py become builtins, so the program's own namespaces stay as they are."""
    return f"__torchleak_{function}__"


def agent_call(at: ast.AST, name: str, *arguments: Any) -> ast.expr:
    function = ast.Name(builtin_name(name), ast.Load())
    values = [value if isinstance(value, ast.expr) else ast.Constant(value) for value in arguments]
    return ast.copy_location(ast.Call(function, values, []), at)


def agent_statement(at: ast.AST, name: str, *arguments: Any) -> ast.stmt:
    """It does nothing in a finalizer that runs after Python has reset the builtins."""
    absent = ast.ExceptHandler(ast.Name("NameError", ast.Load()), None, [ast.Pass()])
    return ast.copy_location(ast.Try([ast.Expr(agent_call(at, name, *arguments))], [absent], [], []), at)


def has_compiler(function: ast.AST) -> bool:
    decorators = function.decorator_list if isinstance(function, FUNCTIONS) else []
    names = (ast.unparse(each.func if isinstance(each, ast.Call) else each) for each in decorators)
    return any(COMPILERS.search(name) for name in names)


def first_action(body: list[ast.stmt]) -> int:
    """The index after a docstring."""
    first = body[0]
    return int(isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant))


class Tree:
    """A module whose nodes know their parents."""

    def __init__(self, module: ast.Module) -> None:
        self.module = module
        self.nodes = list(ast.walk(module))
        self._parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """From the node itself outwards."""
        while node is not self.module:
            yield node
            node = self._parents[node]

    def nodes_like(self, node: Node) -> list[Node]:
        """Those of its type, in the order of the text."""
        alike = [each for each in self.nodes if isinstance(each, type(node))]
        return sorted(alike, key=lambda each: (each.lineno, each.col_offset))

    def is_compiled(self, node: ast.AST) -> bool:
        return any(map(has_compiler, self.ancestors(node)))

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(outer for outer in self.ancestors(node) if isinstance(outer, ast.stmt))

    def insert(self, beside: ast.stmt, added: ast.stmt, offset: int = 0) -> None:
        for _, block in ast.iter_fields(self._parents[beside]):
            if isinstance(block, list) and beside in block:
                block.insert(block.index(beside) + offset, added)

    def replace(self, old: ast.expr, new: ast.expr) -> None:
        """`new` contains `old`."""
        parent = self._parents[old]
        for field, value in ast.iter_fields(parent):
            if value is old:
                setattr(parent, field, new)
            elif isinstance(value, list) and old in value:
                value[value.index(old)] = new
        self._parents[new], self._parents[old] = parent, new

    def wrap(
        self, expression: ast.expr, name: str, before: tuple[Any, ...], after: tuple[Any, ...] = ()
    ) -> None:
        if not isinstance(expression, ast.Starred):
            self.replace(expression, agent_call(expression, name, *before, expression, *after))
