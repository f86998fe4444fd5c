"""Annotates parameters, variables and results with their true class or one of its bases."""

import ast

from .inference import SCALAR, TENSOR, Inference
from .program import inherit
from .renaming import LIBRARY_ATTRIBUTES, LIBRARY_METHODS
from .syntax import FUNCTIONS, parse_expression


def annotation_for(program, random, outline, name, place):
    """`place` is the node that the annotation goes into, or just before."""
    name = TENSOR if name == SCALAR else name
    usable = [base for base in outline.bases_of(name) if base in outline.classes or base.startswith("torch.")]
    name = random.choice([name, *usable])
    if name.startswith("torch."):
        program.require("torch")
    if name in outline.classes:
        body = program.tree.body
        if body.index(outline.classes[name]) >= body.index(outline.top_level_of(place)):
            return ast.Constant(name)
    return parse_expression(name)


def can_be_annotated(outline, node):
    match node:
        case ast.arg(annotation=None):
            return node.arg != "self"
        case ast.FunctionDef(returns=None):
            return True
        case ast.Assign(targets=[ast.Name(name)]):
            # In a class, an annotation can declare a field.
            return name not in outline.shared_names and not isinstance(outline.scope_of(node), ast.ClassDef)
        case ast.Assign(targets=[ast.Attribute(ast.Name("self"))]):
            return True
    return False


def class_by_methods(outline, parameter):
    """Of a parameter that no code fills: the one class that has the methods that are called on it."""
    function = outline.scope_of(parameter)
    if function not in outline.tree.body or outline.uses_of(outline.tree, function.name):
        return None
    parents = [outline.parent[use] for use in outline.uses_of(function, parameter.arg)]
    called = {each.attr for each in parents if isinstance(each, ast.Attribute) and outline.is_called(each)}
    owners = [
        name
        for name, definition in outline.classes.items()
        if called <= {member.name for member in definition.body if isinstance(member, FUNCTIONS)}
    ]
    leaves = set(owners).difference(*map(outline.bases_of, owners))
    return leaves.pop() if called - LIBRARY_METHODS - LIBRARY_ATTRIBUTES and len(leaves) == 1 else None


def annotate(program, random):
    outline = Inference(program.tree)

    def class_of(node):
        if isinstance(node, ast.arg):
            return outline.class_of(node) or class_by_methods(outline, node)
        if isinstance(node, ast.FunctionDef):
            return outline.class_of(node)
        # The annotation has to hold for every value that the variable or field gets.
        (target,) = node.targets
        if isinstance(target, ast.Name):
            stores = outline.bindings_of(target)
            is_uniform = len({outline.class_of(each) for each in stores}) == 1
        else:
            stores = [each for each in outline.all(ast.Attribute) if each.attr == target.attr]
            is_uniform = sum(isinstance(each.ctx, ast.Store) for each in stores) == 1
        return is_uniform and outline.class_of(node.value)

    places = [node for node in outline.nodes if can_be_annotated(outline, node)]
    known = [(node, name) for node in places if not outline.is_compiled(node) and (name := class_of(node))]
    for node, name in random.sample(known, (len(known) * 3 + 3) // 4):
        annotation = annotation_for(program, random, outline, name, node)
        if isinstance(node, ast.arg):
            node.annotation = annotation
        elif isinstance(node, ast.FunctionDef):
            node.returns = annotation
        else:
            (target,) = node.targets
            annotated = ast.AnnAssign(target, annotation, node.value, int(isinstance(target, ast.Name)))
            outline.replace(node, inherit(annotated, node))
    return bool(known)
