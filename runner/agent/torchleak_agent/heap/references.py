"""What an object holds, as the collector sees it and through the autograd graph, which it does not see."""

from __future__ import annotations

import contextlib
import gc
import itertools
import sys
import types
from collections.abc import Callable
from typing import Any

from .. import ownership
from ..probe import Block, Probe
from . import listing
from .scopes import Scope, snapshot_ids

# A NATIVE object is an extension's, and may hold memory that Python cannot see.
ATOM, PLAIN, TENSOR, NODE, ARRAY, MODULE, NATIVE = range(7)
ATOMIC_TYPES = (str, bytes, int, float, bool, type(None), type((lambda: None).__code__))
VALUE_TYPES = ("dtype", "device")
MODULE_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
# A sparse tensor is known by the address of its values.
SPARSE_PARTS = {
    "torch.sparse_coo": ("_values", "_indices"),
    **dict.fromkeys(("torch.sparse_csr", "torch.sparse_bsr"), ("values", "crow_indices", "col_indices")),
    **dict.fromkeys(("torch.sparse_csc", "torch.sparse_bsc"), ("values", "ccol_indices", "row_indices")),
}
# Under pytest these lead to the whole session.
IMPORT_FIELDS = ("__loader__", "__spec__")
TENSOR_HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")


def read(thing: Any, name: str) -> Any:
    """None for what is missing or freed. A subclass's `__getattr__` is not run."""
    try:
        return object.__getattribute__(thing, name)
    except Exception:
        return None


def keeps_gradient(tensor: Any) -> bool:
    """torch warns of a look at any other tensor's."""
    return bool(read(tensor, "is_leaf") or read(tensor, "retains_grad"))


def is_node(category: type, torch: Any) -> bool:
    return issubclass(category, torch._C._FunctionBase) or (
        type(category) is type and "next_functions" in vars(category) and "register_hook" in vars(category)
    )


def handle_types(torch: Any) -> list[type]:
    return [
        getattr(torch.cuda, name) for name in ("Event", "Stream", "CUDAGraph") if hasattr(torch.cuda, name)
    ]


def is_native(category: type) -> bool:
    if category.__name__ in VALUE_TYPES or issubclass(category, (tuple, type)):
        return False
    return any(
        base.__name__ in ("PyCapsule", "pybind11_object")
        or (
            type(vars(base).get("__new__")) is types.BuiltinFunctionType
            and is_extension(str(base.__module__).partition(".")[0])
        )
        for base in category.__mro__
    )


def is_extension(package: str) -> bool:
    """NumPy's own objects are scalars."""
    path = read(sys.modules.get(package), "__file__")
    if package in ("torch", "numpy") or type(path) is not str:
        return package == "torch"
    return ownership.owner_of(path, ownership.folders()) != ownership.Owner.RUNTIME


class References:
    """Made anew for each sample, so that it keeps nothing alive."""

    def __init__(
        self,
        torch: Any,
        probe: Probe,
        may_unpack: bool,
        reads_gradients: bool,
        take_back: Callable[[Any], None],
    ) -> None:
        self._reads_gradients = reads_gradients
        self._take_back = take_back
        self._torch = torch
        self._probe = probe
        self._may_unpack = may_unpack
        self._reads_packed = hasattr(getattr(torch._C._autograd, "SavedTensor", None), "data")
        self._array = getattr(sys.modules.get("numpy"), "ndarray", ())
        self._device_array = getattr(sys.modules.get("cupy"), "ndarray", ())
        self._kinds = {id(atomic): ATOM for atomic in ATOMIC_TYPES}
        self._listings: list[list[Any]] = []
        self._saved_names: dict[int, list[str]] = {}

    def all_objects(self, has_tuples: bool = True) -> list[Any]:
        """The objects that the collector tracks, until `release`."""
        snapshots = snapshot_ids()
        objects = listing.without_tuples()
        listing.leave_out(objects, snapshots)
        if has_tuples:
            listing.add_tuples(objects)
        return self._until_release(objects)

    def torch_objects(self) -> list[Any]:
        """The tensors, graph nodes, modules and CUDA handles among them, found much faster."""
        nodes = [base for base in object.__subclasses__() if is_node(base, self._torch)]
        bases = [self._torch.Tensor, self._torch.nn.Module, *nodes, *handle_types(self._torch)]
        return self._until_release(self._probe.instances_of(bases))

    def tensors_among(self, objects: list[Any]) -> list[Any]:
        return listing.instances_among(objects, self._torch.Tensor)

    def _until_release(self, objects: list[Any]) -> list[Any]:
        self._listings.append(objects)
        for tensor in self.tensors_among(objects):
            self._take_back(tensor)
        return objects

    def own_ids(self) -> list[int]:
        return [id(self), id(self._listings), *map(id, self._listings)]

    def release(self) -> None:
        """A listing can contain the very cell that refers to it."""
        for objects in self._listings:
            objects.clear()

    def kind(self, thing: Any) -> int:
        kind = self._kinds.get(id(type(thing)))
        if kind is None:
            kind = self._kinds[id(type(thing))] = self._classify(type(thing))
        return kind

    def _classify(self, category: type) -> int:
        if issubclass(category, self._torch.Tensor):
            return TENSOR
        if issubclass(category, self._torch.nn.Module):
            return MODULE
        if issubclass(category, (self._array, self._device_array)):
            return ARRAY
        if is_node(category, self._torch):
            return NODE
        return NATIVE if is_native(category) else PLAIN

    def select(self, objects: list[Any], *kinds: int) -> list[Any]:
        """Those of the given kinds. No Python code runs per object, as there can be a million."""
        categories = list(map(id, map(type, objects)))
        wanted = {
            category for category, one in dict(zip(categories, objects)).items() if self.kind(one) in kinds
        }
        return list(itertools.compress(objects, map(wanted.__contains__, categories)))

    def children(self, thing: Any) -> list[Any]:
        if type(thing) is Scope:
            return [value for name, value in list(thing.variables.items()) if name not in IMPORT_FIELDS]
        found = gc.get_referents(thing)
        kind = self.kind(thing)
        if kind == TENSOR:
            found += self.graph_links(thing) + [read(thing, name) for name in ("_base", *TENSOR_HOOKS)]
        elif kind == NODE:
            found += [*self.next_nodes(thing), *self._saved(thing), read(thing, "variable")]
        elif kind == ARRAY:
            found.append(read(thing, "base"))
        return found

    def graph_links(self, tensor: Any) -> list[Any]:
        """A tensor's node and its gradient.

        Asking a view of a weight for either would give it a new node if the weight has changed since.
        """
        if read(read(tensor, "_base"), "is_leaf"):
            return []
        return [read(tensor, "grad_fn"), self.gradient_of(tensor)]

    def gradient_of(self, tensor: Any) -> Any:
        return read(tensor, "grad") if self._reads_gradients and keeps_gradient(tensor) else None

    def data_children(self, thing: Any) -> list[Any]:
        """Goes only through tensors, graphs and plain containers."""
        is_data = self.kind(thing) in (TENSOR, NODE, ARRAY) or issubclass(type(thing), (list, tuple, dict))
        return self.children(thing) if is_data else []

    def next_nodes(self, node: Any) -> list[Any]:
        return [following for following, _ in read(node, "next_functions") or () if following is not None]

    def _saved(self, node: Any) -> list[Any]:
        if not self._reads_packed and not self._may_unpack:
            return []
        if id(type(node)) not in self._saved_names:
            prefix = "_raw_saved_" if self._reads_packed else ("_saved_", "saved_tensors")
            self._saved_names[id(type(node))] = [name for name in dir(type(node)) if name.startswith(prefix)]
        found: list[Any] = []
        for name in self._saved_names[id(type(node))]:
            value = read(node, name)
            found += value if isinstance(value, tuple) else [value]
        return [read(saved, "data") for saved in found] if self._reads_packed else found

    def storage(self, thing: Any) -> tuple[int, int]:
        """The address and size of the memory that a tensor or an array owns, else zeros.

        A GPU's padding is left out, or kept scalars would get another verdict than on the host.
        """
        kind = self.kind(thing)
        # Fake and wrapped tensors have no storage to ask for.
        with contextlib.suppress(Exception):
            if kind == ARRAY and isinstance(thing, self._device_array):
                return thing.data.mem.ptr, thing.data.mem.size
            if kind == ARRAY and thing.flags.owndata:
                return thing.__array_interface__["data"][0], thing.nbytes
            if kind == TENSOR and (names := SPARSE_PARTS.get(str(thing.layout))):
                parts = [self.storage(getattr(thing.detach(), name)()) for name in names]
                return parts[0][0], sum(size for _, size in parts)
            if kind == TENSOR:
                storage = thing.untyped_storage() if hasattr(thing, "untyped_storage") else thing.storage()
                if storage.device.type in ("cpu", "cuda"):
                    address = storage.data_ptr()
                    size = self._probe.block(address).size if storage.device.type == "cpu" else 0
                    return address, size or storage.size() * storage.element_size()
        return 0, 0

    def footprint(self, thing: Any) -> tuple[int, int]:
        """The same with the padding, as the probe counts it."""
        address, size = self.storage(thing)
        return address, max(size, self._probe.block(address).size) if address else size

    def block_of(self, thing: Any) -> Block:
        return self._probe.block(self.storage(thing)[0])

    def is_host_array(self, thing: Any) -> bool:
        return issubclass(type(thing), self._array)

    def is_buffer(self, address: int) -> bool:
        """As behind a tensor that was made from an array."""
        return bool(self._probe.site(self._probe.block(address).site).is_buffer)

    def is_parameter(self, thing: Any) -> bool:
        return issubclass(type(thing), self._torch.nn.Parameter)

    def is_optimizer(self, thing: Any) -> bool:
        return issubclass(type(thing), self._torch.optim.Optimizer)

    def is_on_device(self, thing: Any) -> bool:
        return bool(read(thing, "is_cuda")) or issubclass(type(thing), self._device_array)

    def hooks_on(self, thing: Any) -> int:
        names = {TENSOR: TENSOR_HOOKS, MODULE: MODULE_HOOKS}.get(self.kind(thing), ())
        return sum(len(read(thing, name) or ()) for name in names)
