"""A program under edit, whose statements remember where they came from.

A statement's `origins` are the first lines of the original statements that it stands for. Its `parts` are
the spans of the original expressions that were moved into it.
"""

import ast
import itertools
import re

from .syntax import is_docstring, parse_statement, statements_in

ENTRY = "program.py"


def lines_of(statement):
    first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
    return range(first, statement.end_lineno + 1)


def statements_by_line(tree, reparsed):
    """The innermost statement of `tree` on each line of its unparsed text."""
    pairs = zip(statements_in(tree), statements_in(reparsed), strict=True)
    return {line: statement for statement, placed in pairs for line in lines_of(placed)}


def is_main_block(statement):
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def inherit(statement, source):
    """Makes `statement` a right place for the findings of `source`."""
    for tag in ("origins", "parts", "is_marked"):
        if hasattr(source, tag):
            setattr(statement, tag, getattr(source, tag))
    return statement


def choose_statement(random, statements):
    """Prefers the statements that leak, since an edit elsewhere seldom matters."""
    weights = [8 if getattr(statement, "is_marked", False) else 1 for statement in statements]
    return random.choices(statements, weights)[0]


class Original:
    """A program without its comments and its file's name, which may not be hints.

    As a library it also lacks its `__main__` block, so the analysis has to start from its functions.
    """

    def __init__(self, source, *, as_library=False):
        tree = ast.parse(source)
        if as_library:
            tree.body = [statement for statement in tree.body if not is_main_block(statement)]
        self.text = ast.unparse(tree) + "\n"
        lines, reparsed = source.splitlines(), ast.parse(self.text)
        self.marked_lines = {
            placed.lineno
            for written, placed in zip(statements_in(tree), statements_in(reparsed), strict=True)
            if lines[written.lineno - 1].endswith("# leak")
        }
        self.statements = statements_by_line(reparsed, reparsed)


class Program:
    """`tree` is the module that holds the original code, and `entry` is the file to run."""

    def __init__(self, original):
        self.original = original
        self.tree = ast.parse(original.text)
        self.entry = ENTRY
        self.modules = {ENTRY: self.tree}
        self.words = set(re.findall(r"\w+", original.text))
        for node in ast.walk(self.tree):
            if isinstance(node, ast.stmt):
                node.origins = {node.lineno}
                node.is_marked = node.lineno in original.marked_lines
            elif isinstance(node, ast.expr):
                node.span = (node.lineno, node.col_offset + 1), (node.end_lineno, node.end_col_offset + 1)

    def fresh(self, name):
        """A name like `name` that the program does not use."""
        numbered = (f"{name}{number}" for number in itertools.count(2))
        name = next(each for each in itertools.chain([name], numbered) if each not in self.words)
        self.words.add(name)
        return name

    def add_to_top(self, *statements):
        """Puts them after the imports that open the module."""
        body = self.tree.body
        opening = itertools.takewhile(
            lambda each: is_docstring(each) or isinstance(each, ast.Import | ast.ImportFrom), body
        )
        index = len(list(opening))
        body[index:index] = statements

    def require(self, module):
        statement = parse_statement(f"import {module}")
        self.words.update(module.split("."))
        if ast.dump(statement) not in (ast.dump(each) for each in self.tree.body if type(each) is ast.Import):
            self.add_to_top(statement)

    def files(self):
        return {
            path: ast.unparse(ast.fix_missing_locations(tree)) + "\n" for path, tree in self.modules.items()
        }

    def places_for(self, finding, files):
        """The paths and lines in `files` at which a finding of the original program may now be."""
        origin = self.original.statements[finding["line"]].lineno
        start, end = (finding["line"], finding["column"]), (finding["end_line"], finding["end_column"])
        return {
            (path, line)
            for path, tree in self.modules.items()
            for line, statement in statements_by_line(tree, ast.parse(files[path])).items()
            if origin in getattr(statement, "origins", ())
            or any(first <= start and end <= last for first, last in getattr(statement, "parts", ()))
        }
