"""Spells the path by which a walk reached an object, such as `trainer.history[*] → graph`."""

from __future__ import annotations

import collections
import contextlib
import functools
import re
import types
from typing import Any, NamedTuple

from .references import NODE, TENSOR, keeps_gradient, read
from .scopes import Scope, variables_of
from .walk import Walk

MAX_LENGTH = 160
COLLECTIONS = (list, tuple, set, frozenset, dict, collections.deque)
PLAIN_COLLECTIONS = frozenset(map(id, COLLECTIONS))
NATIVE_FIELDS = [
    "__self__",
    "__defaults__",
    "__traceback__",
    "args",
    "keywords",
    "grad",
    "_base",
    "base",
    "_backward_hooks",
]
# torch.nn.Module presents the entries of these as attributes.
MEMBER_TABLES = ("._modules", "._parameters", "._buffers")
# Wrappers pass attributes on, so the user's own expression goes without these.
WRAPPED = ("._fsdp_wrapped_module", "._checkpoint_wrapped_module", "._orig_mod", "._local_tensor")
ANY_ENTRY = "[*]"
MAX_KEY_LENGTH = 32
MAX_NESTING = 6
# Their number says nothing.
NESTED_ENTRIES = re.compile(r"(\[\*\]){3,}")


class Chain(NamedTuple):
    text: str
    # "variable", "native", "cycle", or "exception" for a variable that only a traceback keeps.
    root: str
    function: str = ""
    path: str = ""


def title_of(thing: Any) -> str:
    if type(thing) is types.MethodType:
        return title_of(thing.__func__)
    if type(thing) is types.BuiltinMethodType:
        return thing.__qualname__
    if type(thing) is functools.partial:
        return f"partial({title_of(thing.func)})"
    if type(thing) is types.FunctionType:
        return thing.__qualname__.replace("<locals>.", "")
    if type(thing) is types.FrameType:
        return f"frame of {thing.f_code.co_name}"
    return thing.__name__ if issubclass(type(thing), type) else type(thing).__name__


def is_bounded_queue(thing: Any) -> bool:
    return issubclass(type(thing), collections.deque) and read(thing, "maxlen") is not None


def name_in(table: Any, thing: Any) -> str | None:
    entries = list(dict.items(table)) if issubclass(type(table), dict) else []
    return next((name for name, value in entries if value is thing and type(name) is str), None)


def fields_of(thing: Any) -> dict[str, Any]:
    """Its slots, and the usual fields of native types. No property is run."""
    fields = {}
    for base in type.__getattribute__(type(thing), "__mro__"):
        members = type.__getattribute__(base, "__dict__")
        for name in members if "__slots__" in members else NATIVE_FIELDS:
            field = members.get(name) if name != "grad" or keeps_gradient(thing) else None
            if type(field) is types.MemberDescriptorType or type(field) is types.GetSetDescriptorType:
                with contextlib.suppress(Exception):
                    fields[name] = field.__get__(thing)
    return fields


def key_in(container: Any, entry: Any) -> str:
    """As the user would write it, or `*`."""
    if issubclass(type(container), dict):
        key = next((key for key, value in list(dict.items(container)) if value is entry), None)
        return repr(key) if type(key) in (str, int) and len(repr(key)) <= MAX_KEY_LENGTH else "*"
    for kind in (list, tuple, collections.deque):
        if issubclass(type(container), kind):
            identities = list(map(id, kind.__iter__(container)))
            return str(identities.index(id(entry))) if id(entry) in identities else "*"
    return "*"


class Chains:
    """Indexes and keys become `[*]`, so the entries of one container share a chain."""

    def __init__(self, walk: Walk, roots: dict[int, str]) -> None:
        self._parents = walk.parents
        self._kind = walk.references.kind
        self._roots = roots
        self._known: dict[int, Chain] = {}
        self._attribute_tables: set[int] = set()
        self._in_graph: set[int] = set()
        # The objects whose last link is an entry of a container.
        self._entries: set[int] = set()
        # For an object behind a deque with a `maxlen`, the first such deque.
        self.queues: dict[int, collections.deque[Any]] = {}

    def to(self, thing: Any) -> Chain:
        pending = []
        while id(thing) not in self._known and id(thing) in self._parents:
            pending.append(thing)
            thing = self._parents[id(thing)]
        chain = self._known.get(id(thing)) or self._start(thing)
        for child in reversed(pending):
            link = self.link(thing, child)
            # Linked objects would spell out their number.
            is_repeated = chain.text.endswith(MAX_NESTING * link if link == ANY_ENTRY else link)
            if not is_repeated and link not in WRAPPED and len(chain.text) < MAX_LENGTH:
                chain = chain._replace(text=chain.text + link)
                self._entries.update([id(child)] if link == ANY_ENTRY else [])
            if id(thing) in self.queues or is_bounded_queue(thing):
                self.queues[id(child)] = self.queues.get(id(thing), thing)
            self._known[id(child)] = chain
            thing = child
        return chain

    def is_container(self, thing: Any) -> bool:
        """Not the dict of an object's attributes. Call `to` first."""
        return issubclass(type(thing), COLLECTIONS) and id(thing) not in self._attribute_tables

    def expression(self, members: list[Any]) -> str:
        """The chain of some objects, with the indexes and keys that a few of them have in common."""
        parts = self.to(members[0]).text.split(ANY_ENTRY)
        few = [*members[:2], members[len(members) // 2], members[-1]] if len(parts) > 1 else []
        keys = [one[0] if len(set(one)) == 1 else "*" for one in zip(*map(self._keys, few))]
        keys += ["*"] * len(parts)
        text = parts[0] + "".join(f"[{key}]{part}" for key, part in zip(keys, parts[1:]))
        return NESTED_ENTRIES.sub(ANY_ENTRY, text)

    def _keys(self, thing: Any) -> list[str]:
        keys = []
        while id(thing) in self._parents:
            parent = self._parents[id(thing)]
            if id(thing) in self._entries:
                key = key_in(parent, thing)
                keys.append(key.strip("'") if id(parent) in self._attribute_tables else key)
            thing = parent
        return keys[::-1]

    def _start(self, root: Any) -> Chain:
        if type(root) is Scope:
            return Chain("", root.root, root.name, root.path)
        code = read(root, "__code__")
        path = code.co_filename if type(code) is types.CodeType else ""
        title = f"graph node {title_of(root)}" if self._kind(root) == NODE else title_of(root)
        return Chain(title, self._roots.get(id(root), "native"), path=path)

    def link(self, parent: Any, child: Any) -> str:
        """Empty for what the user would not write. The links before it must have been asked for."""
        if type(parent) is Scope:
            return name_in(parent.variables, child) or "?"
        is_inside = id(parent) in self._in_graph or self._kind(parent) == NODE
        is_attribute = self._kind(parent) == NODE and name_in(read(parent, "__dict__"), child) is not None
        if self._kind(child) == NODE or (is_inside and self._kind(child) == TENSOR and not is_attribute):
            self._in_graph.add(id(child))
            return "" if is_inside else " → graph"
        link = self._python_link(parent, child)
        if link in MEMBER_TABLES:
            self._attribute_tables.add(id(child))
            return ""
        return " → ctx" + link if self._kind(parent) == NODE else link

    def _python_link(self, parent: Any, child: Any) -> str:
        if id(parent) in self._attribute_tables:
            name = name_in(parent, child)
            return ANY_ENTRY if name is None or name.isdecimal() else f".{name}"
        holder = self._parents.get(id(parent))
        if type(holder) is types.FunctionType and parent is holder.__closure__:
            index = [id(cell) for cell in parent or ()].index(id(child))
            return f" → {holder.__code__.co_freevars[index]}"
        if id(type(parent)) in PLAIN_COLLECTIONS:
            return ANY_ENTRY
        if type(parent) is types.FrameType and (name := name_in(variables_of(parent, False), child)):
            return f" → {name}"
        if type(parent) is types.TracebackType and type(child) is types.TracebackType:
            return ""
        if type(parent) is types.CellType or (
            type(parent) is types.FunctionType and child is parent.__closure__
        ):
            return ""
        attributes = read(parent, "__dict__")
        if child is attributes or (issubclass(type(parent), type) and type(child) is dict):
            self._attribute_tables.add(id(child))
            return ""
        if name := name_in(attributes, child) or name_in(fields_of(parent), child):
            return f".{name}"
        return ANY_ENTRY if issubclass(type(parent), COLLECTIONS) else f" → {title_of(child)}"
