"""Moves variables and functions into classes, and fields from `__init__` into a method that sets them up."""

import ast

from .extraction import code_under_handlers
from .inference import Inference
from .program import inherit
from .syntax import (
    FUNCTIONS,
    LOOPS,
    Outline,
    depends_on_place,
    find,
    is_literal,
    names_in,
    parse_expression,
    parse_statement,
    sole_target,
)


def accumulators(outline):
    """The variables that start as a literal, such as `[]` or `0.0`: the first assignment, and every use."""
    for statement in outline.all(ast.Assign):
        target, scope = sole_target(statement), outline.parent[statement]
        if not isinstance(target, ast.Name) or not isinstance(scope, FUNCTIONS | ast.Module):
            continue
        if not is_literal(statement.value) or target.id in outline.shared_names or target.id.startswith("__"):
            continue
        is_only_assigned = all(
            isinstance(outline.parent[binding], ast.Assign | ast.AugAssign)
            for binding in outline.bindings[scope, target.id]
        )
        is_first = target.id not in names_in(*scope.body[: scope.body.index(statement)])
        if is_only_assigned and is_first and not outline.is_compiled(statement):
            yield statement, outline.uses_of(scope, target.id)


def redirect(outline, uses, text):
    for use in uses:
        replacement = parse_expression(text)
        replacement.ctx = use.ctx
        outline.replace(use, replacement)


def keep_variables_in_objects(program, random):
    """Each object holds one variable, so it lives as long as that did, also when a closure captures it."""
    outline = Outline(program.tree)
    chosen = list(accumulators(outline))
    for statement, uses in chosen:
        field = statement.targets[0].id
        holder, kind = program.fresh("tracker"), program.fresh("Tracker")
        definition = parse_statement(f"class {kind}:\n def __init__(self): self.{field} = None")
        inherit(definition.body[0].body[0], statement).value = statement.value
        outline.insert_before(outline.top_level_of(statement), definition)
        redirect(outline, uses, f"{holder}.{field}")
        outline.replace(statement, inherit(parse_statement(f"{holder} = {kind}()"), statement))
    return bool(chosen)


def keep_variable_in_dict(program, random):
    outline = Outline(program.tree)
    if not (candidates := list(accumulators(outline))):
        return False
    statement, uses = random.choice(candidates)
    key, holder = statement.targets[0].id, program.fresh("progress")
    redirect(outline, uses, f"{holder}[{key!r}]")
    statement.targets = [ast.Name(holder, ast.Store())]
    statement.value = ast.Dict([ast.Constant(key)], [statement.value])
    return True


def make_static_methods(program, random):
    outline = Outline(program.tree)
    functions = [
        function
        for function in program.tree.body
        if isinstance(function, ast.FunctionDef)
        and len(outline.bindings[program.tree, function.name]) == 1
        and function.name not in outline.shared_names
        and not function.name.startswith("__")
        and not depends_on_place(function)
        and not outline.is_compiled(function.body[0])
    ]
    chosen = random.sample(functions, min(len(functions), random.randint(1, 3)))
    for function in chosen:
        kind = program.fresh("Steps")
        redirect(outline, outline.uses_of(program.tree, function.name), f"{kind}.{function.name}")
        function.decorator_list.insert(0, parse_expression("staticmethod"))
        definition = parse_statement(f"class {kind}: pass")
        definition.body = [function]
        outline.replace(function, definition)
    return bool(chosen)


def add_base_classes(program, random):
    """The class overrides every method of its new base, which an annotation can then name."""
    outline, is_changed = Inference(program.tree), False
    for name, definition in outline.classes.items():
        methods = [
            member
            for member in definition.body
            if isinstance(member, ast.FunctionDef) and not member.decorator_list and member.name[:2] != "__"
        ]
        if not methods or definition.bases or not outline.is_plain(name) or depends_on_place(definition):
            continue
        base, body = program.fresh("Base"), random.choice(["pass", "raise NotImplementedError"])
        stubs = "".join(f" def {method.name}(self, *args): {body}\n" for method in methods)
        outline.insert_before(definition, parse_statement(f"class {base}:\n{stubs}"))
        definition.bases = [parse_expression(base)]
        is_changed = True
    return is_changed


def set_field(statement):
    match sole_target(statement):
        case ast.Attribute(ast.Name("self"), field):
            return field
    return None


def can_split(constructor, index):
    head, tail = constructor.body[:index], constructor.body[index:]
    head_locals = {name.id for name in find(ast.Name, *head) if not isinstance(name.ctx, ast.Load)}
    tail_locals = {name.id for name in find(ast.Name, *tail) if not isinstance(name.ctx, ast.Load)}
    parameters = {parameter.arg for parameter in find(ast.arg, constructor.args)}
    return (
        set_field(tail[0])
        and not depends_on_place(*tail)
        and not find(ast.Return | ast.Global | ast.Nonlocal, constructor)
        and not find(FUNCTIONS | ast.ClassDef | ast.alias, *head)
        and not head_locals & names_in(*tail)
        and not tail_locals & (parameters | names_in(*head))
    )


def first_assignments_of_instances(outline, definition, constructor):
    """Every `name = Class()`, if there is no other use, and if no object or argument would die earlier."""
    if len(find(ast.arg, constructor.args)) > 1 or definition.bases:
        return []
    if any(isinstance(name.ctx, ast.Store) for name in find(ast.Name, constructor)):
        return []
    statements = []
    for use in outline.uses_of(outline.tree, definition.name):
        statement = outline.enclosing(use, ast.stmt)
        target = sole_target(statement)
        if not isinstance(target, ast.Name) or getattr(statement.value, "func", None) is not use:
            return []
        if outline.enclosing(statement, LOOPS) or len(outline.bindings_of(target)) > 1:
            return []
        statements.append(statement)
    return statements


def set_fields_in_setup(program, random):
    outline = Inference(program.tree)
    guarded, is_changed = code_under_handlers(outline), False
    for name, definition in outline.classes.items():
        constructor = next(
            (each for each in definition.body if getattr(each, "name", "") == "__init__"), None
        )
        if not constructor or constructor in guarded or not outline.is_plain(name):
            continue
        if not (splits := [index for index in range(len(constructor.body)) if can_split(constructor, index)]):
            continue
        head, tail = constructor.body[: splits[0]], constructor.body[splits[0] :]
        parameters = [each.arg for each in find(ast.arg, constructor.args) if each.arg in names_in(*tail)]
        arguments = ", ".join(parameter for parameter in parameters if parameter != "self")
        method = parse_statement(f"def {program.fresh('setup')}(self, {arguments}): pass")
        method.body = tail
        outline.insert_after(constructor, method)
        # A base class may already have the field.
        if not definition.bases and random.random() < 0.3 and not any(map(set_field, head)):
            head.append(parse_statement(f"self.{set_field(tail[0])} = None"))
        creations = first_assignments_of_instances(outline, definition, constructor)
        if creations and random.random() < 0.7:
            for creation in creations:
                outline.insert_after(creation, parse_statement(f"{sole_target(creation).id}.{method.name}()"))
        else:
            head.append(parse_statement(f"self.{method.name}({arguments})"))
        constructor.body = head or [ast.Pass()]
        is_changed = True
    return is_changed
