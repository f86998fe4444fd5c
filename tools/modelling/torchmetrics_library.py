"""Measures which metrics return a value with a graph. Their `is_differentiable` does not always tell."""

import inspect
from dataclasses import replace
from typing import Any

import torch
import torchmetrics

from modelling.entries import Measurements, Model, Name
from modelling.layers import build, first_run, measure_layer, parameters_of, without_downloads
from modelling.operations import Sample, measure
from modelling.tensors import N, floats
from modelling.torch_api import members, subclasses

DOMAINS = ["classification", "image", "regression"]
# They download a network, or are given one.
WITH_A_NETWORK = ("arniqa", "inception", "perceptual", "structureandtexture")
KNOWN = {
    **dict.fromkeys(["min_precision", "min_recall", "min_sensitivity", "min_specificity", "threshold"], 0.5),
    **dict.fromkeys(["num_classes", "num_labels"], 3),
    **dict.fromkeys(["beta", "data_range", "p"], 2.0),
    "num_groups": 2,
    "task": "binary",
}


def inputs() -> list[Sample]:
    torch.manual_seed(0)
    labels = torch.arange(N) % 2
    return [
        Sample([floats(N), labels]),
        Sample([floats(N, 3).softmax(1), labels]),
        Sample([floats(N, 3), labels[:, None].repeat(1, 3)]),
        Sample([floats(N), floats(N)]),
        Sample([floats(N, 3), floats(N, 3)]),
        Sample([floats(1, 3, 192, 192), floats(1, 3, 192, 192)]),
        Sample([floats(1, 3, N, N)]),
    ]


def options_of(function: Any) -> dict[str, Any]:
    needed = [each.name for each in parameters_of(function) if each.default is each.empty]
    if "task" not in needed:
        needed += [each.name for each in parameters_of(function) if each.name == "num_classes"]
    # In a divergence, `p` is the first input.
    return {name: KNOWN[name] for name in needed if name in KNOWN and "q" not in needed}


def measure_metric(kind: Any) -> Model | None:
    options = options_of(kind.__new__ if "__new__" in vars(kind) else kind)
    forward = next(filter(None, (first_run(build(kind, options), [each]) for each in inputs())), None)
    return measure_layer(kind, options, forward) if forward else None


def measure_function(function: Any) -> Model | None:
    samples = [Sample(each.positional, options_of(function)) for each in inputs()]
    model = next(filter(None, (measure(function, [each], reduces=True) for each in samples)), None)
    # A metric is small.
    return replace(model, effect="discrete") if model and model.effect == "create" else model


def needs_a_network(name: Name) -> bool:
    return any(word in name.last.lower().replace("_", "") for word in WITH_A_NETWORK)


@without_downloads
def measure_all() -> Measurements:
    measured: Measurements = {}
    for domain in ["aggregation", *DOMAINS]:
        for name, kind in subclasses(f"torchmetrics.{domain}", torchmetrics.Metric):
            measured[name] = None if needs_a_network(name) else measure_metric(kind)
    for domain in DOMAINS:
        for name, function in members(f"torchmetrics.functional.{domain}", inspect.isfunction):
            measured[name] = None if needs_a_network(name) else measure_function(function)
    return measured
