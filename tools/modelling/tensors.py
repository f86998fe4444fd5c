"""Tensors to call with, and questions about those that come back."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

N = 8


def floats(*shape: int) -> Any:
    """In a range that every operation accepts."""
    return torch.rand(shape or (N, N)) * 0.8 + 0.1


def indices(*shape: int) -> Any:
    return torch.randint(2, shape or (N,))


def tensors_in(value: Any) -> Iterator[Any]:
    if torch.is_tensor(value):
        yield value
    elif isinstance(value, dict):
        yield from tensors_in(list(value.values()))
    elif isinstance(value, tuple | list):
        for item in value:
            yield from tensors_in(item)


def map_tensors(function: Callable[[Any], Any], value: Any) -> Any:
    if torch.is_tensor(value):
        return function(value)
    if type(value) in (tuple, list):
        return type(value)(map_tensors(function, item) for item in value)
    if isinstance(value, torch.nn.utils.rnn.PackedSequence):
        return value._replace(data=function(value.data))
    return value


def can_have_graph(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def copied(tensor: Any, *, with_graph: bool) -> Any:
    copy = tensor.detach().clone()
    if copy.layout == torch.strided:
        copy = copy.contiguous()
    return copy.requires_grad_().clone() if with_graph and can_have_graph(copy) else copy


def nodes_behind(tensor: Any) -> set[Any]:
    nodes, pending = set(), [tensor.grad_fn]
    while pending:
        if (node := pending.pop()) is not None and node not in nodes:
            nodes.add(node)
            pending += [following for following, _ in node.next_functions]
    return nodes


def storage_of(tensor: Any) -> int:
    if tensor.layout != torch.strided:
        return id(tensor)
    return int(tensor.untyped_storage().data_ptr()) or id(tensor)
