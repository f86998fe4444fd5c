"""Lists the public names of torch."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

import torch

from modelling.entries import Name

NAMESPACES = [
    "torch",
    "torch.fft",
    "torch.linalg",
    "torch.nn.functional",
    "torch.nn.init",
    "torch.nn.utils",
    "torch.nn.utils.rnn",
    "torch.signal.windows",
    "torch.special",
]


def members(namespace: str, is_wanted: Callable[[Any], bool]) -> Iterator[tuple[Name, Any]]:
    """Without what it imports from other libraries."""
    module = pkgutil.resolve_name(namespace)
    for text in dir(module):
        member = None if text.startswith("_") else getattr(module, text, None)
        if member is None or not is_wanted(member):
            continue
        if (member.__module__ or namespace).partition(".")[0] == namespace.partition(".")[0]:
            yield Name("functions", f"{namespace}.{text}"), member


def subclasses(namespace: str, base: type) -> Iterator[tuple[Name, Any]]:
    return members(namespace, lambda member: inspect.isclass(member) and issubclass(member, base))


def operations() -> Iterator[tuple[Name, Callable[..., Any]]]:
    """Functions, and the methods and attributes of tensors, each with a way to run it."""
    for namespace in NAMESPACES:
        yield from members(namespace, inspect.isroutine)
    for text in dir(torch.Tensor):
        member = getattr(torch.Tensor, text)
        if text.startswith("_"):
            continue
        if callable(member):
            yield Name("methods", text, "tensor"), member
        else:
            yield Name("attributes", text, "tensor"), member.__get__


def is_documented(name: Name) -> bool:
    """`torch` also exposes the kernels of its back ends, which have no docstring."""
    is_top_level = name.kind == "functions" and name.text.count(".") == 1
    return not is_top_level or bool(pkgutil.resolve_name(name.text).__doc__)
