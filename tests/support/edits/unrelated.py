"""Adds code that holds no tensor and shares nothing with the program but names."""

import ast

from .syntax import FUNCTIONS, Outline, parse_statement, parse_statements


def public(names):
    return sorted(name for name in set(names) if not name.startswith("__"))


def add_class(program, random, outline, members, uses):
    """Adds it to this file or another. It may stay unused, or `uses` run on an instance in every step."""
    kind, instance = program.fresh("Catalog"), program.fresh("catalog")
    definition = parse_statement(f"class {kind}:\n" + "\n".join(f" {member}" for member in members))
    loops = outline.outermost_loops() if random.random() < 0.6 else []
    if random.random() < 0.5:
        program.add_to_top(definition)
    else:
        module = program.fresh("inventory")
        program.modules[f"{module}.py"] = ast.Module([definition], [])
        if loops:
            program.add_to_top(parse_statement(f"from {module} import {kind}"))
    if loops:
        loop = random.choice(loops)
        outline.insert_before(loop, parse_statement(f"{instance} = {kind}()"))
        loop.body += [parse_statement(f"{instance}.{use}") for use in uses]


def add_class_with_same_methods(program, random):
    outline = Outline(program.tree)
    own = public(node.name for node in outline.all(FUNCTIONS) if type(outline.parent[node]) is ast.ClassDef)
    called = public(node.attr for node in outline.all(ast.Attribute) if outline.is_called(node))
    names = public(random.sample(own, min(len(own), 6)) + random.sample(called, min(len(called), 3)))
    if not names:
        return False
    count = program.fresh("calls")
    members = [f"def __init__(self): self.{count} = 0"]
    members += [f"def {name}(self, label=None): self.{count} += 1" for name in names]
    add_class(program, random, outline, members, [f"{name}()" for name in names])
    return True


def reset_same_fields_elsewhere(program, random):
    outline = Outline(program.tree)
    stored = [node.attr for node in outline.all(ast.Attribute) if isinstance(node.ctx, ast.Store)]
    in_classes = [
        name
        for (scope, name), bindings in outline.bindings.items()
        if isinstance(scope, ast.ClassDef) and isinstance(bindings[0], ast.Name)
    ]
    if not (fields := public(stored + in_classes)):
        return False
    reset = program.fresh(random.choice(["reset", "flush", "on_epoch_end"]))
    way = random.choice([" = []", ".clear()", " = None"])
    members = [
        "def __init__(self): " + "; ".join(f"self.{field} = []" for field in fields),
        f"def {reset}(self): " + "; ".join(f"self.{field}{way}" for field in fields),
    ]
    uses = random.choice([[f"{reset}()"], [f"{field} = None" for field in fields]])
    add_class(program, random, outline, members, uses)
    return True


def reuse_names_elsewhere(program, random):
    """The program's variables become the locals of another function, and its functions get namesakes."""
    outline = Outline(program.tree)
    variables = public(node.id for node in outline.all(ast.Name) if isinstance(node.ctx, ast.Store))
    if not variables:
        return False
    ways = ["{0} = []; {0}.clear()", "{0} = None", "{0} = 0; del {0}"]
    body = "\n".join(" " + random.choice(ways).format(name) for name in variables)
    functions = [node.name for node in program.tree.body if isinstance(node, FUNCTIONS)][-3:]
    namesakes = "".join(f"def {name}():\n{body}\n" for name in functions or ["main"])
    program.modules[f"{program.fresh('chores')}.py"] = ast.Module(parse_statements(namesakes), [])
    program.add_to_top(parse_statement(f"def {program.fresh('tidy')}():\n{body}"))
    return True
