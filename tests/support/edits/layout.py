"""Moves code to other files and into packages."""

import ast
import re

from .program import ENTRY
from .syntax import (
    FUNCTIONS,
    Outline,
    bound_name,
    find,
    is_literal,
    names_in,
    parse_expression,
    parse_statements,
    quoted_annotations,
    sole_target,
)

NEW_NAMES = {"module": "parts", "package": "toolkit", "alias": "shared"}
# The file that gets the code, the text of `{package}/__init__.py`, the import, and a name's new spelling.
IMPORT_STYLES = [
    ("{module}.py", None, "from {module} import {names}", "{name}"),
    ("{module}.py", None, "from {module} import {aliases}", "{name}_{alias}"),
    ("{module}.py", None, "from {module} import *", "{name}"),
    ("{module}.py", None, "import {module}", "{module}.{name}"),
    ("{module}.py", None, "import {module} as {alias}", "{alias}.{name}"),
    ("{package}/__init__.py", None, "from {package} import {names}", "{name}"),
    ("{package}/__init__.py", None, "import {package}", "{package}.{name}"),
    ("{package}/{module}.py", "", "from {package}.{module} import {names}", "{name}"),
    ("{package}/{module}.py", "", "from {package} import {module}", "{module}.{name}"),
    ("{package}/{module}.py", "", "import {package}.{module}", "{package}.{module}.{name}"),
    ("{package}/{module}.py", "from .{module} import {names}", "from {package} import {names}", "{name}"),
]


def module_of(text):
    return ast.Module(parse_statements(text), [])


def runs_nothing(statement):
    """Whether it may run earlier, at an import. Decorators are taken to only wrap."""
    if isinstance(statement, ast.ClassDef):
        return all(map(runs_nothing, statement.body))
    return not find(ast.Call, statement.args if isinstance(statement, FUNCTIONS) else statement)


def movable_definitions(outline):
    """By name: functions, classes, and variables that are bound once, to a literal."""
    found = {}
    for statement in outline.tree.body:
        target = sole_target(statement)
        is_constant = isinstance(target, ast.Name) and is_literal(statement.value)
        name = target.id if is_constant else bound_name(statement)
        is_fixed = name and len(outline.bindings[outline.tree, name]) == 1 and not name.startswith("__")
        if is_fixed and name not in outline.shared_names and runs_nothing(statement):
            found[name] = statement
    return found


def globals_needed(outline, statement):
    names = {name.id for name in find(ast.Name, statement) if outline.owner_of(name) in (outline.tree, None)}
    names.update(word for node in quoted_annotations(statement) for word in re.findall(r"\w+", node.value))
    return names | {name for node in find(ast.Global, statement) for name in node.names}


def with_dependencies(name, needs, immovable):
    """The definitions that have to move with this one, or nothing if one of them cannot."""
    group = [name]
    for member in group:
        if needs[member] & immovable:
            return set()
        group += sorted(needs[member] & needs.keys() - set(group))
    return set(group)


def move_definitions_to_module(program, random):
    tree, outline = program.tree, Outline(program.tree)
    definitions = movable_definitions(outline)
    imports = [statement for statement in tree.body if isinstance(statement, ast.Import | ast.ImportFrom)]
    imported = {bound_name(alias) for statement in imports for alias in statement.names}
    needs = {name: globals_needed(outline, statement) for name, statement in definitions.items()}
    own = {name for scope, name in outline.bindings if scope is tree}
    immovable = (own - imported - set(definitions)) | {"__name__", "__file__", "globals"}
    groups = [group for name in definitions if (group := with_dependencies(name, needs, immovable))]
    if not groups:
        return False
    moved = set().union(*random.sample(groups, random.randint(1, len(groups))))
    statements = [statement for name, statement in definitions.items() if name in moved]
    needed = {"*", "annotations"}.union(*(needs[name] for name in moved))
    header = [ast.unparse(each) for each in imports if needed & set(map(bound_name, each.names))]

    tree.body = [statement for statement in tree.body if statement not in statements]
    used = sorted(moved & set().union(*(globals_needed(outline, each) for each in tree.body))) or sorted(
        moved
    )
    is_private = any(name.startswith("_") for name in used)
    path, package_text, statement, spelling = random.choice(
        [style for style in IMPORT_STYLES if not (is_private and style[2].endswith("*"))]
    )
    words = {role: program.fresh(name) for role, name in NEW_NAMES.items()}
    words["names"] = ", ".join(used)
    words["aliases"] = ", ".join(f"{name} as {name}_{words['alias']}" for name in used)
    program.modules[path.format(**words)] = ast.Module(parse_statements("\n".join(header)) + statements, [])
    if package_text is not None:
        program.modules[f"{words['package']}/__init__.py"] = module_of(package_text.format(**words))
    respell(outline, {name: spelling.format(name=name, **words) for name in used})
    program.add_to_top(*parse_statements(statement.format(**words)))
    return True


def respell(outline, spellings):
    for name in find(ast.Name, outline.tree):
        if name.id in spellings and outline.owner_of(name) is outline.tree:
            outline.replace(name, parse_expression(spellings[name.id]))
    for annotation in quoted_annotations(outline.tree):
        annotation.value = re.sub(r"\w+", lambda word: spellings.get(word[0], word[0]), annotation.value)


def take_modules_along(program, package):
    """Moves the other files at the root into the package, and makes their imports relative."""
    names = {path.removesuffix(".py") for path in program.modules if "/" not in path}
    # Another package may import them by their present names.
    if len(names) < len(program.modules):
        return
    for tree in [program.tree, *(program.modules[f"{name}.py"] for name in names)]:
        for index, statement in enumerate(tree.body):
            match statement:
                case ast.ImportFrom(module, aliases, 0) if module in names:
                    tree.body[index] = ast.ImportFrom(module, aliases, 1)
                case ast.Import([ast.alias(module)] as aliases) if module in names:
                    tree.body[index] = ast.ImportFrom(None, aliases, 1)
    for name in sorted(names):
        program.modules[f"{package}/{name}.py"] = program.modules.pop(f"{name}.py")


def move_into_package(program, random):
    if "__file__" in program.words:
        return False
    package = program.fresh("project")
    module = random.choice([package, f"{package}.{program.fresh('training')}"])
    path = f"{package}/__init__.py" if module == package else module.replace(".", "/") + ".py"
    del program.modules[ENTRY]
    # Code that asks whether it is the script has to stay the script, and a script has no relative imports.
    if "__name__" in names_in(program.tree):
        program.entry = path
    else:
        if random.random() < 0.7:
            take_modules_along(program, package)
        program.modules[ENTRY] = module_of(f"import {module}")
    program.modules[f"{package}/__init__.py"] = module_of("")
    program.modules[path] = program.tree
    return True
