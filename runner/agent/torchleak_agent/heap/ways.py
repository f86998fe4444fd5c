"""Describes a chain link by link, so that the statement that stores into it can be found in the source."""

from __future__ import annotations

import itertools
import sys
import types
from typing import Any

from .. import ownership
from .chains import ANY_ENTRY, COLLECTIONS, MAX_KEY_LENGTH, Chains, fields_of, key_in
from .object_sizes import entries_of
from .references import ARRAY, MODULE_HOOKS, NODE, TENSOR, TENSOR_HOOKS, read
from .scopes import Scope
from .walk import Walk

MAX_LINKS = 16
MAX_CLASSES = 8
# A larger container is no record, such as a tuple of one step's results.
MAX_PARTS = 16
# So many entries stand for all.
SAMPLED_ENTRIES = 256
# The type of the table in which a module keeps its numbered layers.
MEMBERS = "members"
HOOK_TABLES = (*MODULE_HOOKS, *TENSOR_HOOKS)
# The usual wrappers of a callable keep it in one of these.
CALLABLE_FIELDS = ("__func__", "func", "hook")
# A tensor that shows less than this part of its storage keeps the rest for nothing.
LEAST_SHARE_SHOWN = 4

Record = dict[str, Any]


def shown_bytes(tensor: Any) -> int:
    try:
        return int(tensor.numel() * tensor.element_size())
    except RuntimeError:
        return 0


def definition_of(code: types.CodeType) -> Record:
    return {"path": ownership.full_path(code.co_filename), "name": code.co_name, "line": code.co_firstlineno}


def code_behind(thing: Any) -> list[Record]:
    for name in (*CALLABLE_FIELDS, *CALLABLE_FIELDS):
        inner = read(thing, name)
        thing = thing if inner is None else inner
    return [definition_of(thing.__code__)] if type(thing) is types.FunctionType else []


def base_of(container: Any) -> Any:
    return next(kind for kind in COLLECTIONS if issubclass(type(container), kind))


def values_of(container: Any) -> Any:
    kind = base_of(container)
    return dict.values(container) if kind is dict else kind.__iter__(container)


def entry_of(container: Any, key: str = "*") -> Record:
    record = {"kind": "entry", "type": base_of(container).__name__, "length": entries_of(container)}
    return record if key == "*" else {**record, "name": key.strip("'")}


def hook_link(table: Any) -> Record:
    newest = next(reversed(dict.values(table)), None) if issubclass(type(table), dict) else None
    return {"kind": "hooks", "owners": code_behind(newest)}


class Ways:
    """For one walk. No code of the program's is run."""

    def __init__(self, walk: Walk, chains: Chains) -> None:
        self._parents = walk.parents
        self._references = walk.references
        self._chains = chains
        self._folders = ownership.folders()

    def to(self, members: list[Any], has_entries: bool) -> Record | None:
        """None for a weight, unless its model is kept in a container."""
        hooked = [member for member in members[:SAMPLED_ENTRIES] if self._references.hooks_on(member)]
        some = [members[-1], members[len(members) // 2], members[0]][: len(members)]
        ways = [
            self._follow(one) for one in ([max(hooked, key=self._references.hooks_on)] if hooked else some)
        ]
        # Of several containers with one chain, the fullest is the likeliest to grow.
        links, holder, end = max(ways, key=lambda way: sum(link.get("length", 0) for link in way[0]))
        # A key tells statements apart only if all members lie behind it.
        for link, *others in zip(links, *(way[0] for way in ways)):
            if link["kind"] == "entry" and any(other.get("name") != link.get("name") for other in others):
                link.pop("name", None)
        if self._references.hooks_on(end):
            table = max((read(end, name) or () for name in HOOK_TABLES), key=len)
            return {"links": [*links, hook_link(table), entry_of(table)]}
        if has_entries and entries_of(end):
            return {"links": [*links, entry_of(end)]}
        if self._references.kind(end) != TENSOR:
            return {"links": links}
        if self._references.is_parameter(end):
            return {"links": links} if any(link.get("type", MEMBERS) != MEMBERS for link in links) else None
        return {"links": links, "tensor": self._tensor(end), **self._neighbours(holder)}

    def _follow(self, member: Any) -> tuple[list[Record], Any, Any]:
        """The links as far as the first tensor, what they end in, and before that what holds it."""
        path = [member]
        while id(path[-1]) in self._parents:
            path.append(self._parents[id(path[-1])])
        path.reverse()
        links: list[Record] = []
        holder, owner = None, path[0]
        for parent, child in zip(path, path[1:]):
            if self._is_end(parent, child) or len(links) == MAX_LINKS:
                break
            text = self._chains.link(parent, child)
            if not text:
                continue
            link = self._link(owner, parent, child, text)
            # Of linked objects, the first is what gets stored.
            if link["kind"] == "attribute" and links and link == links[-1]:
                return links[:-1], None, None
            links.append(link)
            holder, owner = owner, child
        if type(owner) is types.CellType:
            owner = owner.cell_contents
        return links, holder, owner

    def _is_end(self, thing: Any, child: Any) -> bool:
        return self._references.kind(thing) in (TENSOR, NODE, ARRAY) and not issubclass(type(child), dict)

    def _link(self, owner: Any, parent: Any, child: Any, text: str) -> Record:
        if type(parent) is Scope:
            if parent.name and parent.code is not None:
                return {"kind": "variable", "name": text, "owners": [definition_of(parent.code)]}
            return {"kind": "global", "name": text, "owners": [{"path": ownership.full_path(parent.path)}]}
        if text == ANY_ENTRY:
            entry = entry_of(parent, key_in(parent, child))
            return entry if self._chains.is_container(parent) else {**entry, "type": MEMBERS}
        if text[1:] in HOOK_TABLES:
            return hook_link(child)
        if type(owner) is types.FunctionType and (parent is owner.__closure__ or text == ".__defaults__"):
            kind = "variable" if parent is owner.__closure__ else "defaults"
            return {"kind": kind, "name": text.lstrip(" →."), "owners": code_behind(owner)}
        if text.startswith("."):
            is_class = issubclass(type(owner), type)
            classes = self._classes(owner if is_class else type(owner))
            return {
                "kind": "class-attribute" if is_class else "attribute",
                "name": text[1:],
                "owners": classes,
            }
        wrapped = code_behind(read(parent, "__wrapped__"))
        if wrapped:
            return {"kind": "cache", "owners": wrapped}
        module = type.__getattribute__(type(parent), "__module__")
        return {"kind": "other", "name": f"{module}.{type(parent).__name__}" if type(module) is str else ""}

    def _classes(self, category: type) -> list[Record]:
        """Itself and its ancestors, less those of torch and the standard library."""
        found = []
        for base in type.__getattribute__(category, "__mro__"):
            module = type.__getattribute__(base, "__dict__").get("__module__")
            path = read(sys.modules.get(module) if type(module) is str else None, "__file__")
            if module == "__main__" or (type(path) is str and not ownership.is_runtime(path, self._folders)):
                name = type.__getattribute__(base, "__qualname__").replace("<locals>.", "")
                found.append({"path": ownership.full_path(path) if type(path) is str else "", "name": name})
        return found[:MAX_CLASSES]

    def _tensor(self, tensor: Any) -> Record:
        shown = shown_bytes(tensor)
        is_view_of_weight = read(read(tensor, "_base"), "is_leaf")
        return {
            "shown": shown,
            "graph": bool(read(tensor, "requires_grad") and not is_view_of_weight)
            and not read(tensor, "is_leaf"),
            "oversized": self._references.storage(tensor)[1] > LEAST_SHARE_SHOWN * shown,
        }

    def _neighbours(self, holder: Any) -> Record:
        """The tensors beside it, which one statement may have stored together."""
        kind = self._references.kind
        found: Record = {}
        pairs: list[tuple[Any, Any]] = []
        if issubclass(type(holder), COLLECTIONS):
            values = list(itertools.islice(values_of(holder), SAMPLED_ENTRIES))
            found["uniform"] = all(kind(value) == TENSOR for value in values)
            names = dict.keys(holder) if base_of(holder) is dict else read(holder, "_fields") or ()
            pairs = list(itertools.zip_longest(itertools.islice(names, len(values)), values))
        elif holder is not None and type(holder) is not Scope:
            attributes = read(holder, "__dict__")
            pairs = list((attributes if type(attributes) is dict else fields_of(holder)).items())
        if len(pairs) <= MAX_PARTS:
            found["parts"] = [
                {"position": position, "name": short_name(name), **self._tensor(value)}
                for position, (name, value) in enumerate(pairs)
                if kind(value) == TENSOR
            ]
        return found


def short_name(key: Any) -> str:
    return key if type(key) is str and len(key) <= MAX_KEY_LENGTH else ""
