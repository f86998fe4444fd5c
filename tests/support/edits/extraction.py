"""Moves a statement or an expression into a new function or method.

The new function takes the variables that the code reads. The caller holds these anyway, so nothing lives
longer, and the code's temporaries die where they did.
"""

import ast

from .annotations import annotation_for
from .inference import Inference
from .program import choose_statement, inherit
from .renaming import new_name
from .syntax import (
    COMPREHENSIONS,
    FUNCTIONS,
    always_evaluated,
    depends_on_place,
    find,
    names_in,
    parse_expression,
    parse_statement,
    targets_of,
    words_in,
)

# These capture variables, suspend or bind in their frame, or may skip a variable that is not bound.
IMMOVABLE = ast.Lambda | ast.GeneratorExp | ast.Yield | ast.YieldFrom | ast.Await | ast.NamedExpr
IMMOVABLE |= ast.IfExp | ast.BoolOp


def code_under_handlers(outline):
    """What may run while a handler waits. A new frame there would be held by the exception."""
    guarded = [statement for node in outline.all(ast.Try) if node.handlers for statement in node.body]
    guarded += [node for node in outline.all(ast.With) if "suppress" in words_in(*node.items)]
    if not guarded:
        return set()
    called_by_name = {
        function
        for function in outline.tree.body
        if isinstance(function, FUNCTIONS)
        and all(map(outline.is_called, outline.uses_of(outline.tree, function.name)))
    }
    guarded += [function for function in outline.all(FUNCTIONS) if function not in called_by_name]
    while reached := {function for function in called_by_name if function.name in names_in(*guarded)}:
        guarded += reached
        called_by_name -= reached
    return set(find(ast.stmt, *guarded))


def movable_statements(outline):
    guarded = code_under_handlers(outline)
    return [statement for statement in outline.simple_statements() if statement not in guarded]


def can_move(outline, code):
    # In `[x for x in x]` one name is two variables.
    if any(names_in(each.target) & names_in(each.iter) for each in find(ast.comprehension, code)):
        return False
    return not (find(IMMOVABLE, code) or depends_on_place(code) or names_in(code) & outline.shared_names)


def variables_read(outline, code):
    own_scopes = find(COMPREHENSIONS, code)
    reads = [
        name
        for name in find(ast.Name, code)
        if isinstance(name.ctx, ast.Load) or isinstance(outline.parent[name], ast.AugAssign)
    ]
    return [name for name in reads if outline.is_variable(name) and outline.owner_of(name) not in own_scopes]


def define(program, random, outline, code, body, *, depth=1, returns=None):
    """Defines a function with this body, under `depth - 1` wrappers. Returns the call that runs `code`."""
    reads = variables_read(outline, code)
    parameters = list(dict.fromkeys(name.id for name in reads))
    stored = {name.id for name in find(ast.Name, code) if isinstance(name.ctx, ast.Store)}
    receivers = [
        (name.id, owner)
        for name in reads
        if isinstance(name.ctx, ast.Load)
        and outline.is_plain(owner := outline.class_of(name) or "")
        and name.id not in stored
        and (name.id == "self" or "self" not in parameters)
    ]
    receiver, owner = receivers[0] if receivers and not returns and random.random() < 0.8 else (None, None)
    if receiver:
        parameters.remove(receiver)
        for name in reads:
            name.id = "self" if name.id == receiver else name.id
    arguments, functions = ", ".join(parameters), []
    for _ in range(depth):
        name = program.fresh("make") if returns else new_name(program, random)
        function = parse_statement(f"def {name}({'self, ' if receiver else ''}{arguments}): pass")
        function.body, function.returns = body, returns
        functions.append(function)
        body = [parse_statement(f"return {'self.' if receiver else ''}{name}({arguments})")]
    if receiver:
        outline.classes[owner].body += functions
    else:
        outline.insert_before(outline.top_level_of(code), *functions)
    return parse_expression(f"{f'{receiver}.' if receiver else ''}{name}({arguments})")


def assigned_variables(statement):
    """The names that a statement assigns as text, "" if there are none, or None if it is not that simple."""
    targets = targets_of(statement)
    stored = [name for name in find(ast.Name, *targets) if isinstance(name.ctx, ast.Store)]
    match targets:
        case _ if not stored:
            return ""
        case [ast.Name(name)]:
            return name
        case [ast.Tuple(elements)] if elements == stored:
            return ast.unparse(targets[0])
    return None


def move_statement(program, random, depth):
    outline = Inference(program.tree)
    candidates = [
        statement
        for statement in movable_statements(outline)
        if not isinstance(statement, ast.Return)
        and can_move(outline, statement)
        and assigned_variables(statement) is not None
    ]
    if not candidates:
        return False
    statement = choose_statement(random, candidates)
    assigned = assigned_variables(statement)
    body = [statement, parse_statement(f"return {assigned}")] if assigned else [statement]
    call = ast.unparse(define(program, random, outline, statement, body, depth=depth))
    remainder = parse_statement(f"{assigned} = {call}" if assigned else call)
    # The variable still gets its value here, and a call in a handler still runs under the exception.
    if assigned or outline.enclosing(statement, ast.ExceptHandler):
        inherit(remainder, statement)
    outline.replace(statement, remainder)
    return True


def move_expression(program, random, *, depth=1, is_factory=False):
    outline = Inference(program.tree)

    def suits(node):
        if isinstance(node, ast.Call):
            return outline.constructed_class(node) or not is_factory
        return isinstance(node, ast.BinOp) and not is_factory and depth == 1

    candidates = {}
    for statement in movable_statements(outline):
        # A call whose result is dropped is a statement to move.
        nodes = list(always_evaluated(statement.value))[isinstance(statement, ast.Expr) :]
        if found := [node for node in nodes if suits(node) and can_move(outline, node)]:
            candidates[statement] = found
    if not candidates:
        return False
    statement = choose_statement(random, list(candidates))
    expression = random.choice(candidates[statement])
    result, returns = ast.Return(expression), None
    if expression is statement.value:
        inherit(result, statement)
    elif hasattr(expression, "span"):
        result.parts = {expression.span}
    if is_factory:
        returns = annotation_for(program, random, outline, outline.constructed_class(expression), statement)
    call = define(program, random, outline, expression, [result], depth=depth, returns=returns)
    outline.replace(expression, call)
    return True


def extract_statements(program, random):
    return sum(move_statement(program, random, depth=1) for _ in range(random.randint(1, 3))) > 0


def extract_expressions(program, random):
    return sum(move_expression(program, random) for _ in range(random.randint(1, 3))) > 0


def build_in_factories(program, random):
    return sum(move_expression(program, random, is_factory=True) for _ in range(random.randint(1, 3))) > 0


def nest_in_wrappers(program, random):
    move = random.choice([move_statement, move_expression])
    return move(program, random, depth=random.randint(21, 26))
