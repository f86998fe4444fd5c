"""Prepares a named file in memory, after its loader: its fixed text, its step counter and its watches."""

from __future__ import annotations

import ast
import os
import types
import warnings
from collections.abc import Callable
from typing import Any

from ..plan import Span
from ..session import Session
from .claim_rewriter import ClaimRewriter, node_at, report_evaluation
from .compilation import Compilation, observing
from .counterparts import counterpart
from .fixes import Fixes
from .plain_code import PlainCode
from .step_rewriter import count_steps, statement_on
from .syntax import Tree

HOOKED = "an import hook rewrote this code, so torchleak cannot find the line in it"
UNFOLLOWED = "its file was loaded in a way that torchleak cannot follow"


class Rewriter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._plan = plan = session.plan
        self._named_files = {os.path.basename(path) for path in plan.named_paths}
        spans = (span for claim in plan.claims for span in (claim.place, *claim.calls))
        self._watched_paths = {plan.step_path, *(span.path for span in spans)}
        self._plain_code = PlainCode(self._note_copy)
        self.fixes = Fixes(plan, session.trace)

    def wants(self, path: str) -> bool:
        is_candidate = os.path.basename(path) in self._named_files or os.path.islink(path)
        return is_candidate and os.path.realpath(path) in self._plan.named_paths

    def load(self, path: str, get_code: Callable[[], Any]) -> Any:
        """`get_code` is the program's own way to the file's code. What it raises is the program's too."""
        with observing(Compilation(path, self.fixes)) as compilation:
            plain = get_code()
        real = os.path.realpath(path)
        if real not in self._watched_paths:
            return plain
        self._session.watches.note_loaded(real)
        altered = None if compilation.code is None else self._altered(compilation, real)
        if altered is not None and plain is not compilation.code:
            # A hook edits the bytecode, which cannot be altered afterwards. So it gets the altered one too.
            with observing(Compilation(path, self.fixes, altered)) as compilation:
                altered = get_code()
        if altered is None or compilation.code is None:
            self._give_up(lambda span: span.path == real, UNFOLLOWED)
            if real == self._plan.step_path:
                self._session.trace.report(f"--step: {UNFOLLOWED}")
            return plain
        self._plain_code.add(altered, plain, real)
        return altered

    def _altered(self, compilation: Compilation, path: str) -> types.CodeType | None:
        try:
            with warnings.catch_warnings():
                # The loader's own compilation has shown them.
                warnings.simplefilter("ignore")
                text = self.fixes.text_of(path)
                loaded = Tree(compilation.tree())
                is_as_written = type(compilation.source) is type(text) and compilation.source == text
                self._instrument(loaded if is_as_written else Tree(ast.parse(text, path)), loaded, path)
                code: types.CodeType = compilation.compile(ast.fix_missing_locations(loaded.module))
                return code
        except (OSError, SyntaxError, ValueError, RecursionError):
            return None

    def _instrument(self, written: Tree, loaded: Tree, path: str) -> None:
        def find(span: Span) -> ast.stmt | ast.expr | None:
            node = node_at(written, span)
            return node and counterpart(node, written, loaded)

        # All are found first, since each alteration changes the form of what lies around it.
        claims, watches = self._plan.claims, self._session.watches
        flagged = [(claim, find(claim.place)) for claim in claims if claim.place.path == path]
        calls = [
            (claim.number, index, find(call))
            for claim in claims
            for index, call in enumerate(claim.calls)
            if call.path == path
        ]
        step = self._step_statement(written, loaded) if path == self._plan.step_path else None
        for claim, node in flagged:
            if node is None:
                is_gone = node_at(written, claim.place) is None
                watches.give_up(claim.number, "its file changed after it was checked" if is_gone else HOOKED)
            elif loaded.is_compiled(node):
                watches.give_up(
                    claim.number, "it lies in a function that is compiled; turn compilation off to verify it"
                )
            else:
                ClaimRewriter(loaded, claim, node).rewrite()
        for number, index, node in calls:
            # What is no call after all, or cannot be watched, gets the benefit of the doubt.
            if not isinstance(node, ast.Call) or loaded.is_compiled(node):
                watches.note_call(number, index)
            else:
                report_evaluation(loaded, node, "called", number, index)
        if step is not None:
            count_steps(loaded, step)

    def _step_statement(self, written: Tree, loaded: Tree) -> ast.stmt | None:
        line = self._plan.step_line
        named = statement_on(written, line)
        statement = named and counterpart(named, written, loaded)
        if named is None:
            self._session.trace.report(f"--step: no statement lies on line {line}")
        elif statement is None:
            self._session.trace.report(f"--step: line {line}: {HOOKED}")
        return statement

    def _note_copy(self, path: str, lines: set[int], reader: str) -> None:
        def is_inside(span: Span) -> bool:
            return span.path == path and not lines.isdisjoint(range(span.start[0], span.end[0] + 1))

        self._give_up(is_inside, f"its function was handed to {reader}, whose copy cannot be watched")

    def _give_up(self, is_meant: Callable[[Span], bool], reason: str) -> None:
        for claim in self._plan.claims:
            if is_meant(claim.place):
                self._session.watches.give_up(claim.number, reason)
            for index, call in enumerate(claim.calls):
                if is_meant(call):
                    self._session.watches.note_call(claim.number, index)
