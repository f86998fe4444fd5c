"""Renames variables, methods, fields, functions and classes."""

import ast
import collections
import io
import re

from .inference import Inference
from .syntax import FUNCTIONS, Outline, bound_name

# What torch calls on a subclass, or what a subclass overrides.
LIBRARY_METHODS = {
    *["forward", "backward", "setup_context", "jvp", "vjp", "vmap", "apply", "_apply", "train", "eval", "to"],
    *["state_dict", "load_state_dict", "_load_from_state_dict", "_save_to_state_dict", "get_extra_state"],
    *["set_extra_state", "parameters", "named_parameters", "children", "modules", "zero_grad", "extra_repr"],
    *["reset_parameters", "training_step", "validation_step", "test_step", "predict_step"],
}
# What a receiver of unknown class may have from a library.
LIBRARY_ATTRIBUTES = {
    *["step", "data", "grad", "weight", "bias", "mean", "var", "std", "sum", "log", "norm", "shape", "size"],
    *["device", "dtype", "item", "detach", "clone", "cpu", "cuda", "view", "put", "submit", "start", "wait"],
    *(name for kind in (dict, list, set, str, collections.deque, io.StringIO) for name in dir(kind)),
}
# Words that tempt an analyzer to guess at what a function does.
VERBS = ["record", "update", "log", "add", "process", "handle", "run", "reset", "collect", "track", "visit"]
NOUNS = ["items", "cache", "history", "state", "buffer", "last", "values", "entry", "pending"]


def variable_spellings(tree):
    """A meaningless name for each variable and parameter that can take one."""
    nodes = list(ast.walk(tree))
    names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    names |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    # A name that is also spelled in another role, such as a keyword or an attribute, has to stay.
    for node in nodes:
        if not isinstance(node, ast.Name | ast.arg):
            for _, value in ast.iter_fields(node):
                words = value if isinstance(value, list) else [value]
                names -= {word for word in words if isinstance(word, str)}
        # Before Python 3.12, positions inside f-strings are unreliable.
        if isinstance(node, ast.JoinedStr):
            names -= {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    return {name: f"v{index}_" for index, name in enumerate(sorted(names - {"self", "cls"}))}


def variables_in(tree):
    """Each node that spells a variable or a parameter, with the field that holds the name."""
    fields = {ast.Name: "id", ast.arg: "arg"}
    return [(node, fields[type(node)]) for node in ast.walk(tree) if type(node) in fields]


def with_variables_renamed(source):
    """Gives variables and parameters meaningless names, and keeps every line where it is."""
    tree = ast.parse(source)
    spellings = variable_spellings(tree)
    lines = source.encode().splitlines(keepends=True)
    for node, field in sorted(variables_in(tree), key=lambda use: -use[0].col_offset):
        if (name := getattr(node, field)) in spellings:
            line, start = lines[node.lineno - 1], node.col_offset
            lines[node.lineno - 1] = (
                line[:start] + spellings[name].encode() + line[start + len(name.encode()) :]
            )
    return b"".join(lines).decode()


def rename_variables(program, random):
    spellings = variable_spellings(program.tree)
    for node, field in variables_in(program.tree):
        setattr(node, field, spellings.get(getattr(node, field), getattr(node, field)))
    return bool(spellings)


def new_name(program, random, words=VERBS, prefix=None):
    """One word or two, with or without a leading underscore."""
    suffix = random.choice(["", "", f"_{random.choice(NOUNS)}"])
    prefix = random.choice(["", "", "_"]) if prefix is None else prefix
    return program.fresh(prefix + random.choice(words) + suffix)


def quoted_words(outline):
    """Keywords count, since they can become attributes."""
    texts = [node.value for node in outline.all(ast.Constant) if isinstance(node.value, str)]
    keywords = {node.arg for node in outline.all(ast.keyword)}
    return keywords | set(re.findall(r"\w+", " ".join(text for text in texts if " " not in text)))


def renamable_members(outline, candidates):
    """Each of these names that only the program's own classes have, with the attributes that spell it."""
    for name in sorted(set(candidates) - LIBRARY_METHODS - quoted_words(outline)):
        uses = [node for node in outline.all(ast.Attribute) if node.attr == name]
        receivers = [outline.class_of(use.value) for use in uses]
        owners = [scope for scope, bound in outline.bindings if bound == name and type(scope) is ast.ClassDef]
        if name.startswith("__") or any(outline.imported_name(use) for use in uses):
            continue
        if not all(outline.is_plain(each) for each in [*filter(None, receivers), *(o.name for o in owners)]):
            continue
        if any(outline.uses_of(owner, name) for owner in owners):
            continue
        if all(receivers) or name not in LIBRARY_ATTRIBUTES:
            yield name, uses


def rename_methods(program, random):
    outline = Inference(program.tree)
    methods = [node for node in outline.all(FUNCTIONS) if isinstance(outline.parent[node], ast.ClassDef)]
    chosen = list(renamable_members(outline, [method.name for method in methods]))
    for name, uses in chosen:
        # Where nothing calls a method, only the underscore says whether other code may.
        prefix = None if uses else "_" * name.startswith("_")
        spelling = new_name(program, random, prefix=prefix)
        for use in uses:
            use.attr = spelling
        for method in methods:
            method.name = spelling if method.name == name else method.name
    return bool(chosen)


def rename_fields(program, random):
    outline = Inference(program.tree)
    stores = [node for node in outline.all(ast.Attribute) if isinstance(node.ctx, ast.Store)]
    fields = {node.attr for node in stores if outline.class_of(node.value) in outline.classes}
    # A module's fields name its parameters, which code that walks over them can see.
    if {"named_parameters", "named_modules", "named_children", "state_dict"} & program.words:
        fields -= {node.attr for node in stores if outline.bases_of(outline.class_of(node.value) or "")}
    methods = {node.name for node in outline.all(FUNCTIONS)}
    chosen = list(renamable_members(outline, fields - methods - {"training"}))
    for _, uses in chosen:
        spelling = new_name(program, random, NOUNS)
        for use in uses:
            use.attr = spelling
    return bool(chosen)


def rename_definitions(program, random):
    """Functions at any depth, and classes."""
    outline = Outline(program.tree)
    fixed = quoted_words(outline) | outline.shared_names
    chosen = []
    for node in outline.all(FUNCTIONS | ast.ClassDef):
        scope, name = outline.scope_of(node), bound_name(node)
        if isinstance(scope, ast.ClassDef) or name in fixed:
            continue
        is_only_binding = not any(
            each is not node and not isinstance(getattr(each, "ctx", None), ast.Del)
            for each in outline.bindings[scope, name]
        )
        if is_only_binding and (uses := outline.uses_of(scope, name)):
            chosen.append((node, uses))
    for node, uses in chosen:
        is_class = isinstance(node, ast.ClassDef)
        node.name = program.fresh(random.choice(NOUNS).title()) if is_class else new_name(program, random)
        for use in uses:
            use.id = node.name
    return bool(chosen)
