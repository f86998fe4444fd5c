"""Builds syntax trees, and answers questions about their scopes and names."""

import ast
import re
from collections import defaultdict

FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
SCOPES = FUNCTIONS | COMPREHENSIONS | ast.Lambda | ast.ClassDef | ast.Module
LOOPS = ast.For | ast.While
SIMPLE_STATEMENTS = ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr | ast.Return
# These behave differently in another frame, or look names up by their spelling.
FRAME_READERS = {"super", "locals", "vars", "globals", "eval", "exec", "_getframe", "currentframe"}


def parse_statements(text):
    return ast.parse(text).body


def parse_statement(text):
    (statement,) = parse_statements(text)
    return statement


def parse_expression(text):
    return ast.parse(text, mode="eval").body


def statements_in(node):
    """Outer statements come before those in them."""
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        for child in getattr(node, field, ()):
            if isinstance(child, ast.stmt):
                yield child
            yield from statements_in(child)


def find(kind, *roots):
    return [node for root in roots for node in ast.walk(root) if isinstance(node, kind)]


def names_in(*roots):
    return {node.id for node in find(ast.Name, *roots)}


def words_in(*roots):
    """The names and the attributes."""
    return names_in(*roots) | {node.attr for node in find(ast.Attribute, *roots)}


def depends_on_place(*roots):
    """Whether the code means something else in another function or class. `__x` is spelled by its class."""
    return any(word in FRAME_READERS or re.fullmatch(r"__\w*[^_]", word) for word in words_in(*roots))


def is_docstring(statement):
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def is_literal(expression):
    try:
        ast.literal_eval(expression)
    except (ValueError, TypeError):
        return False
    return True


def targets_of(statement):
    if isinstance(statement, ast.Assign):
        return statement.targets
    return [statement.target] if isinstance(statement, ast.AnnAssign | ast.AugAssign) else []


def sole_target(statement):
    """The target of `target = value`, with or without an annotation."""
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        target, *others = targets_of(statement)
        return None if others else target
    return None


def always_evaluated(node):
    """The nodes that run whenever `node` does, and in its scope."""
    yield node
    if not isinstance(node, ast.Lambda | COMPREHENSIONS | ast.IfExp | ast.BoolOp | ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from always_evaluated(child)


def quoted_annotations(*roots):
    holders = find(ast.arg | ast.AnnAssign | FUNCTIONS, *roots)
    annotations = [getattr(node, "annotation", None) or getattr(node, "returns", None) for node in holders]
    return [node for node in find(ast.Constant, *filter(None, annotations)) if isinstance(node.value, str)]


def bound_name(node):
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return node.id
        case ast.arg():
            return node.arg
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            return node.name
    return None


class Outline:
    """The structure of a module as it was when the outline was made."""

    def __init__(self, tree):
        self.tree = tree
        self.nodes, self.parent = [tree], {}
        for node in self.nodes:
            for child in ast.iter_child_nodes(node):
                self.parent[child] = node
                self.nodes.append(child)
        self.bindings = defaultdict(list)
        for node in self.nodes:
            if name := bound_name(node):
                self.bindings[self.scope_of(node), name].append(node)
        self.shared_names = {name for node in self.all(ast.Global | ast.Nonlocal) for name in node.names}

    def all(self, kind):
        return [node for node in self.nodes if isinstance(node, kind)]

    def ancestors(self, node):
        while node := self.parent.get(node):
            yield node

    def enclosing(self, node, kind):
        return next((each for each in self.ancestors(node) if isinstance(each, kind)), None)

    def scope_of(self, node):
        return self.enclosing(node, SCOPES)

    def top_level_of(self, node):
        return [node, *self.ancestors(node)][-2]

    def owner_of(self, name):
        """The scope that binds a `Name`, or None for a builtin."""
        scopes = [each for each in self.ancestors(name) if isinstance(each, SCOPES)]
        visible = scopes[:1] + [scope for scope in scopes[1:] if not isinstance(scope, ast.ClassDef)]
        return next((scope for scope in visible if (scope, name.id) in self.bindings), None)

    def bindings_of(self, name):
        return self.bindings.get((self.owner_of(name), name.id), [])

    def uses_of(self, scope, name):
        return [node for node in self.all(ast.Name) if node.id == name and self.owner_of(node) is scope]

    def is_variable(self, name):
        """Whether a `Name` is anything but a builtin, or the module's own import or definition."""
        fixed = ast.alias | FUNCTIONS | ast.ClassDef if self.owner_of(name) is self.tree else ()
        return any(not isinstance(binding, fixed) for binding in self.bindings_of(name))

    def imported_name(self, expression):
        """`torch.nn.Linear` for `nn.Linear`, or "" for what does not start at an import."""
        if isinstance(expression, ast.Attribute):
            base = self.imported_name(expression.value)
            return base and f"{base}.{expression.attr}"
        bindings = self.bindings_of(expression) if isinstance(expression, ast.Name) else []
        if not bindings or not all(isinstance(binding, ast.alias) for binding in bindings):
            return ""
        alias, statement = bindings[0], self.parent[bindings[0]]
        if isinstance(statement, ast.ImportFrom):
            return f"{statement.module}.{alias.name}"
        return alias.name if alias.asname else expression.id

    def is_called(self, node):
        return isinstance(self.parent[node], ast.Call) and self.parent[node].func is node

    def is_compiled(self, node):
        """TorchScript and `torch.compile` accept less than Python does."""
        decorators = [each for outer in self.ancestors(node) for each in getattr(outer, "decorator_list", ())]
        return bool(words_in(*decorators) & {"jit", "script", "compile"})

    def simple_statements(self):
        """Those in functions and at the top level that compute something."""
        return [
            statement
            for statement in self.all(SIMPLE_STATEMENTS)
            if statement.value
            and not is_docstring(statement)
            and not isinstance(self.scope_of(statement), ast.ClassDef)
            and not self.is_compiled(statement)
        ]

    def outermost_loops(self):
        """The loops that no loop is around, in functions that no function or class is around."""
        return [
            loop
            for loop in self.all(LOOPS)
            if not self.enclosing(loop, LOOPS)
            and self.scope_of(loop) in (self.tree, self.top_level_of(loop))
            and not isinstance(self.scope_of(loop), ast.ClassDef)
            and not self.is_compiled(loop)
        ]

    def replace(self, node, *replacements):
        parent = self.parent[node]
        for field, value in ast.iter_fields(parent):
            if value is node:
                setattr(parent, field, *replacements)
            elif isinstance(value, list) and node in value:
                index = value.index(node)
                value[index : index + 1] = replacements
        self.parent.update(dict.fromkeys(replacements, parent))

    def insert_before(self, statement, *statements):
        self.replace(statement, *statements, statement)

    def insert_after(self, statement, *statements):
        self.replace(statement, statement, *statements)
