"""Builds a module, and finds whether it has weights, what it returns, and which options change that."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any
from unittest import mock

import torch

from modelling.entries import Measurements, Model, Switch
from modelling.operations import Run, Sample, run
from modelling.tensors import N, floats, indices


def without_downloads(measure: Callable[[], Measurements]) -> Callable[[], Measurements]:
    """What needs pretrained weights then fails to run, and is not measured."""
    return mock.patch("torch.hub.download_url_to_file", mock.Mock(side_effect=OSError("no downloads")))(
        measure
    )


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    signature = inspect.signature(function.__init__ if inspect.isclass(function) else function)
    return [each for each in signature.parameters.values() if each.kind in named and each.name != "self"]


def required_options(kind: Callable[..., Any], known: dict[str, Any]) -> dict[str, Any]:
    """What is not known is taken for a size."""
    return {each.name: known.get(each.name, N) for each in parameters_of(kind) if each.default is each.empty}


def build(kind: Callable[..., Any], options: dict[str, Any]) -> Any:
    """None if the options do not fit."""
    try:
        return kind(**options)
    except Exception:
        return None


def has_weights(layer: Any) -> bool:
    return any(parameter.requires_grad for parameter in layer.parameters())


def generic_inputs() -> list[Sample]:
    shapes = [(2, N, N, N), (2, N, N), (N, N), (2, N, N, N, N), (2, 3, N, N)]
    return [
        *(Sample([floats(*shape) for _ in range(count)]) for count in (1, 2, 3) for shape in shapes),
        Sample([floats(), indices()]),
        Sample([indices(N, N)]),
    ]


def first_run(layer: Any, inputs: Iterable[Sample], seed: int = 0) -> Run | None:
    torch.manual_seed(seed)
    return next((each for sample in inputs if (each := run(layer, sample)) and each.outputs), None)


def switches_of(kind: Callable[..., Any], options: dict[str, Any], layer: Any) -> tuple[Switch, ...]:
    """The boolean options that give it weights, or take them away."""
    found = []
    for position, parameter in enumerate(parameters_of(kind)):
        if not isinstance(parameter.default, bool) or parameter.name.startswith("_"):
            continue
        other = build(kind, {**options, parameter.name: not parameter.default})
        if other is not None and has_weights(other) != has_weights(layer) and not is_frozen(other):
            place = None if parameter.kind is parameter.KEYWORD_ONLY else position
            effect = "module" if has_weights(other) else "stateless-module"
            found.append(Switch(parameter.name, place, not parameter.default, effect))
    return tuple(found)


def is_frozen(layer: Any) -> bool:
    return not has_weights(layer) and bool(list(layer.parameters()))


def measure_layer(kind: Callable[..., Any], options: dict[str, Any], forward: Run | None) -> Model | None:
    """`forward` is a call of such a layer, if the generic inputs do not fit it."""
    layer = build(kind, options)
    if not isinstance(layer, torch.nn.Module):
        return None
    forward = forward or first_run(layer, generic_inputs())
    returns_several = forward is not None and not torch.is_tensor(forward.result)
    switches = switches_of(kind, options, layer)
    if has_weights(layer):
        return Model("model" if returns_several else "module", switches=switches)
    if forward is None or is_frozen(layer) or len({each.requires_grad for each in forward.outputs}) > 1:
        return None
    traits = ["several"] * returns_several + ["cuts-graph"] * (not forward.passed_on())
    traits += ["keeps-buffer"] * (forward.outputs[0].dim() == 0 and forward.owns_a_buffer())
    saves = bool(switches) or any(size >= forward.size for size in forward.saved_sizes)
    return Model("stateless-module", saves=saves, traits=tuple(traits), switches=switches)
