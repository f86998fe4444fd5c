"""Makes a flagged statement report that it ran, what it stored and where. No call is made twice."""

from __future__ import annotations

import ast
import copy
from typing import Any

from ..plan import Claim, Holder, Span
from .syntax import FUNCTIONS, Function, Tree, agent_call, agent_statement, first_action

STORING_METHODS = ("append", "appendleft", "add", "insert", "extend", "setdefault", "update")
CALLABLE_HOLDERS = (Holder.CALLBACK, Holder.GRADIENT_HOOK, Holder.HOOK_TABLE)
# What can be read a second time without an effect.
PLAIN_READS = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.expr_context)


def contains(node: Any, span: Span) -> bool:
    return bool(
        (node.lineno, node.col_offset) <= span.start and span.end <= (node.end_lineno, node.end_col_offset)
    )


def node_at(tree: Tree, span: Span) -> ast.stmt | ast.expr | None:
    """The innermost statement, or expression that is read, around the span."""
    around = [
        node
        for node in tree.nodes
        if isinstance(node, (ast.stmt, ast.expr))
        and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        and not isinstance(node, (ast.Starred, ast.Slice, ast.Constant, ast.FormattedValue))
        and contains(node, span)
    ]
    return around[-1] if around else None


def report_evaluation(tree: Tree, node: ast.stmt | ast.expr, name: str, *arguments: int) -> None:
    """Calls the agent just before the node is evaluated."""
    if isinstance(node, ast.expr):
        report = agent_call(node, name, *arguments)
        tree.replace(node, ast.copy_location(ast.BoolOp(ast.Or(), [report, node]), node))
    else:
        tree.insert(node, agent_statement(node, name, *arguments))


class ClaimRewriter:
    def __init__(self, tree: Tree, claim: Claim, node: ast.stmt | ast.expr) -> None:
        self._tree = tree
        self._number = claim.number
        self._holder = claim.holder
        self._node = node
        self._statement = tree.statement_of(node)

    def rewrite(self) -> None:
        node, statement = self._node, self._statement
        if isinstance(statement, FUNCTIONS):
            self._watch_definition(statement)
            return
        report_evaluation(self._tree, node, "reach", self._number)
        if self._holder is not Holder.NONE:
            self._watch_holder(node.value if isinstance(node, ast.Expr) else node)

    def _note(self, expression: ast.expr, what: str, *details: Any) -> None:
        self._tree.wrap(expression, "noting", (self._number, what), details)

    def _watch_definition(self, function: Function) -> None:
        """A recursive helper, or a cache that a decorator makes."""
        flagged = [each for each in function.decorator_list if self._node in ast.walk(each)]
        index = function.decorator_list.index(flagged[0]) if flagged else len(function.decorator_list)
        function.decorator_list.insert(
            index, agent_call(flagged[0] if flagged else function, "function", self._number)
        )
        function.body.insert(
            first_action(function.body), agent_statement(function.body[0], "reach", self._number)
        )

    def _watch_holder(self, node: ast.stmt | ast.expr) -> None:
        statement = self._statement
        call = node if isinstance(node, ast.Call) else None
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)] if call else []
        method = call.func if call and isinstance(call.func, ast.Attribute) else None
        if self._holder is Holder.RETURNED_GRADIENT:
            if isinstance(statement, ast.Return) and statement.value is not None:
                self._tree.wrap(statement.value, "measuring", (self._number, "blocks"))
        elif self._holder is Holder.SAVED_WEIGHT:
            for argument in arguments:
                self._tree.wrap(argument, "measuring", (self._number, "blocks"))
        elif method and method.attr in STORING_METHODS:
            self._note(method.value, "container")
            for argument in arguments:
                is_bulk = method.attr in ("extend", "update") and argument in (call.args if call else ())
                self._note(argument, "entries" if is_bulk else "value")
        elif call and self._holder is Holder.GRAPH:
            self._tree.wrap(call, "measuring", (self._number, "graph"))
        elif call and self._holder is Holder.EXCEPTION:
            report_evaluation(self._tree, call, "handling", self._number)
        elif call and self._holder in CALLABLE_HOLDERS:
            for argument in arguments:
                self._note(argument, "callable")
        elif (
            isinstance(statement, (ast.Assign, ast.AugAssign, ast.AnnAssign)) and self._is_what_is_assigned()
        ):
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                self._watch_target(target, statement)

    def _is_what_is_assigned(self) -> bool:
        # The flagged call of `loss = model(x)` is about the graph that it builds, not about `loss`.
        return self._node is self._statement or self._holder is Holder.RESULT

    def _watch_target(self, target: ast.expr, statement: ast.Assign | ast.AugAssign | ast.AnnAssign) -> None:
        if statement.value is None:
            return
        if isinstance(target, (ast.Tuple, ast.List)):
            for element in target.elts:
                self._watch_target(element, statement)
        elif isinstance(target, ast.Name):
            value = ast.Name(target.id, ast.Load())
            self._tree.insert(
                statement, agent_statement(statement, "variable", self._number, target.id, value), 1
            )
        elif isinstance(target, ast.Attribute):
            self._note(target.value, "owner", self._mangled(target))
        elif isinstance(target, ast.Subscript) and not isinstance(statement, ast.AugAssign):
            self._note(target.value, "container")
            self._note(statement.value, "value")
        elif isinstance(target, ast.Subscript) and all(
            isinstance(node, PLAIN_READS) for node in ast.walk(target)
        ):
            container, key = copy.deepcopy(target.value), copy.deepcopy(target.slice)
            self._tree.insert(
                statement, agent_statement(statement, "noting", self._number, "item", container, key), 1
            )

    def _mangled(self, target: ast.Attribute) -> str:
        classes = [node.name for node in self._tree.ancestors(target) if isinstance(node, ast.ClassDef)]
        is_private = classes and target.attr.startswith("__") and not target.attr.endswith("__")
        return f"_{classes[0].lstrip('_')}{target.attr}" if is_private else target.attr
