"""Adds bulk, which must not use up what the analysis can spend on the leak."""

import ast

from .program import choose_statement
from .syntax import Outline, always_evaluated, is_docstring, parse_statement, parse_statements, sole_target

SMALL_FUNCTION = """
def {}(size, extra):
    if not isinstance(extra, int) or extra < 0:
        raise ValueError("expected a count, not " + repr(extra))
    width = max(int(size), 1) + min(abs(extra), 8)
    label = str(width).strip().zfill(4)
    return round(width / 8) * 8 + len(label)
"""


def insert_before_loop(random, outline, lines):
    """Usually at the start of the loop's function, before anything shows that it uses torch."""
    loop = random.choice(outline.outermost_loops())
    first = next(statement for statement in outline.scope_of(loop).body if not is_docstring(statement))
    is_early = random.random() < 0.8 and outline.scope_of(loop) is not outline.tree
    outline.insert_before(first if is_early else loop, *parse_statements("\n".join(lines)))


def add_options(program, random):
    outline = Outline(program.tree)
    if not outline.outermost_loops():
        return False
    parser, options = program.fresh("parser"), program.fresh("options")
    lines = [f"{parser} = argparse.ArgumentParser()"]
    lines += [f"{parser}.add_argument('--o{index}', type=int, default=0, help='')" for index in range(300)]
    program.require("argparse")
    if random.random() < 0.3:
        function = program.fresh("build_parser")
        program.add_to_top(parse_statement("\n ".join([f"def {function}():", *lines, f"return {parser}"])))
        lines = [f"{parser} = {function}()"]
    lines.append(f"{options} = {parser}.parse_args([])")
    insert_before_loop(random, outline, lines)
    return True


def add_small_calls(program, random):
    outline = Outline(program.tree)
    if not outline.outermost_loops():
        return False
    count, size = random.randint(36, 48), program.fresh("size")
    functions = [program.fresh("widen") for _ in range(random.choice([1, count]))]
    program.add_to_top(*(parse_statement(SMALL_FUNCTION.format(name)) for name in functions))
    calls = [f"{size} = {functions[index % len(functions)]}({size}, {index})" for index in range(count)]
    insert_before_loop(random, outline, [f"{size} = 0", *calls])
    return True


def pad(program, random, display):
    prefix, count = program.fresh("setting"), random.randint(41, 60)
    index = random.choice([0, len(display.keys)])
    display.keys[index:index] = [ast.Constant(f"{prefix}_{number}") for number in range(count)]
    display.values[index:index] = [ast.Constant(number) for number in range(count)]


def is_only_indexed(outline, display):
    """Then nothing can see further entries, unless it catches a `KeyError`."""
    target = sole_target(outline.parent[display])
    if isinstance(target, ast.Name) and not isinstance(outline.scope_of(target), ast.ClassDef):
        uses = outline.uses_of(outline.owner_of(target), target.id)
    elif isinstance(target, ast.Attribute):
        uses = [node for node in outline.all(ast.Attribute) if node.attr == target.attr]
    else:
        return False
    indexed = {node.value for node in outline.all(ast.Subscript)}
    return not outline.all(ast.ExceptHandler) and all(use is target or use in indexed for use in uses)


def pad_dicts(program, random):
    outline = Outline(program.tree)
    displays = [display for display in outline.all(ast.Dict) if is_only_indexed(outline, display)]
    for display in displays:
        pad(program, random, display)
    return bool(displays)


def pass_through_wide_dict(program, random):
    """`loss` becomes `{..., 'value': loss}['value']`. The dict is gone before the value is used."""
    outline = Outline(program.tree)

    def is_operand(node):
        parent = outline.parent[node]
        is_value = isinstance(parent, ast.stmt | ast.BinOp) or node in getattr(parent, "args", ())
        return isinstance(node, ast.Name) and is_value and outline.is_variable(node)

    operands = {
        statement: found
        for statement in outline.simple_statements()
        if (found := list(filter(is_operand, always_evaluated(statement.value))))
    }
    if not operands:
        return False
    operand = random.choice(operands[choose_statement(random, list(operands))])
    display = ast.Dict([ast.Constant("value")], [operand])
    pad(program, random, display)
    outline.replace(operand, ast.Subscript(display, ast.Constant("value"), ast.Load()))
    return True
