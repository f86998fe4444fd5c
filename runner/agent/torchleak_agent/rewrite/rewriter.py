"""Prepares a module in memory: its fixed text, its step counters and its watches. No file is written."""

from __future__ import annotations

import ast
import io
import linecache
import os
import types
import warnings

from .. import ownership
from ..session import Session
from . import step_rewriter
from .claim_rewriter import ClaimRewriter, node_at, report_evaluation
from .syntax import Tree


class Rewriter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._plan = session.plan
        self._named_files = {os.path.basename(path) for path in self._plan.named_paths}

    def wants(self, path: str) -> bool:
        if ownership.is_own(path, ownership.folders()):
            return True
        is_candidate = os.path.basename(path) in self._named_files or os.path.islink(path)
        return is_candidate and os.path.realpath(path) in self._plan.named_paths

    def parse(self, path: str, source: str | None = None) -> ast.Module:
        real = os.path.realpath(path)
        text = self._plan.fixed_texts.get(real)
        if text is not None:
            # Tracebacks and TorchScript read the text again.
            linecache.cache[path] = (len(text), None, io.StringIO(text, None).readlines(), path)
            self._session.trace.write_lasting("fixed", path=real)
            return ast.parse(text, path)
        if source is not None:
            return ast.parse(source, path)
        with open(path, "rb") as file:
            return ast.parse(file.read(), path)

    def compile(self, path: str, source: str | None = None) -> types.CodeType | None:
        """None leaves the file, and any error in it, to Python."""
        try:
            with warnings.catch_warnings():
                # Python shows them only when it has no cached bytecode.
                warnings.simplefilter("ignore")
                module = self.parse(path, source)
                self.instrument(module, path)
                return compile(module, path, "exec", dont_inherit=True)
        except (OSError, SyntaxError, ValueError, RecursionError):
            return None

    def instrument(self, module: ast.Module, path: str) -> None:
        session, tree = self._session, Tree(module)
        real = path if path.startswith("<") else os.path.realpath(path)
        is_own = ownership.is_own(path, ownership.folders())
        if is_own and step_rewriter.trains(tree):
            session.note_training_code()
        flagged = self._watch_claims(tree, real)
        if real == self._plan.step_path and not step_rewriter.time_line(tree, self._plan.step_line):
            session.trace.report(f"--step: no statement lies on line {self._plan.step_line}")
        # In a library, only a loop around a finding can be what repeats it.
        around = {outer for node in flagged for outer in tree.ancestors(node)}
        for node in () if self._plan.step_path else tree.nodes:
            is_wanted = is_own or node in around or real in self._plan.fixed_texts
            if (
                isinstance(node, step_rewriter.LOOPS)
                and is_wanted
                and step_rewriter.may_drive_steps(tree, node)
            ):
                step_rewriter.time_loop(tree, node, real)
        ast.fix_missing_locations(module)

    def _watch_claims(self, tree: Tree, path: str) -> list[ast.AST]:
        watches = self._session.watches
        watches.note_loaded(path)
        found = [
            (claim, node_at(tree, claim.place)) for claim in self._plan.claims if claim.place.path == path
        ]
        calls = [
            (claim.number, index, node_at(tree, call))
            for claim in self._plan.claims
            for index, call in enumerate(claim.calls)
            if call.path == path
        ]
        for claim, node in found:
            if node is None:
                watches.give_up(claim.number, "its file changed after it was checked")
            elif tree.is_compiled(node):
                watches.give_up(claim.number, "it lies in a function that is compiled")
            else:
                ClaimRewriter(tree, claim, node).rewrite()
        for number, index, node in calls:
            # What is no call after all, or cannot be watched, gets the benefit of the doubt.
            if not isinstance(node, ast.Call) or tree.is_compiled(node):
                watches.note_call(number, index)
            else:
                report_evaluation(tree, node, "called", number, index)
        return [node for _, node in found if node is not None]
