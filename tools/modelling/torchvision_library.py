"""Measures torchvision's models, operators and transforms."""

import inspect
from dataclasses import replace
from typing import Any

import torch
import torchvision

from modelling.entries import Measurements, Model, Name
from modelling.layers import (
    build,
    first_run,
    has_weights,
    measure_layer,
    parameters_of,
    required_options,
    without_downloads,
)
from modelling.operations import Sample, measure
from modelling.tensors import N, floats
from modelling.torch_api import members, subclasses

TRANSFORMS = ["torchvision.transforms", "torchvision.transforms.v2"]
SEEDS = range(60)
IMAGE = floats(2, 3, 2 * N, 2 * N)
BOXES = torch.cat([floats(N, 2), floats(N, 2) + 4], dim=1)
CORNERS = [[0, 0], [N, 0], [N, N], [0, N]]
KNOWN: dict[str, Any] = {
    **dict.fromkeys(["img", "input", "inputs", "targets", "tensor"], IMAGE),
    **dict.fromkeys(["boxes", "boxes1", "boxes2"], BOXES),
    **dict.fromkeys(["h", "i", "j", "left", "top", "v", "w"], 2),
    **dict.fromkeys(["hue_factor", "iou_threshold", "p", "spatial_scale", "threshold"], 0.5),
    **dict.fromkeys(["block_size", "kernel_size"], 3),
    "dims": [0, 2, 3, 1],
    "displacement": floats(1, 2 * N, 2 * N, 2),
    "endpoints": CORNERS,
    "hidden_channels": [N],
    "idxs": torch.zeros(N, dtype=torch.long),
    "in_channels_list": [N],
    "in_fmt": "xyxy",
    "masks": floats(2, N, N),
    "mean": [0.5],
    "mode": "row",
    "num_features": 3,
    "out_fmt": "xywh",
    "output_size": [1, 1],
    "scores": floats(N),
    "shear": [0.0, 0.0],
    "size": (N + 2, N + 2),
    "startpoints": CORNERS,
    "std": [0.5],
    "translate": [1, 1],
}


def build_model(builder: Any) -> Any:
    has_backbone = any(each.name == "weights_backbone" for each in parameters_of(builder))
    options = {"weights_backbone": None} if has_backbone else {}
    with torch.device("meta"):
        model = build(builder, options)
    return build(builder, options) if model is None else model


def measure_models() -> Measurements:
    measured: Measurements = {}
    for builder in map(torchvision.models.get_model_builder, torchvision.models.list_models()):
        package = builder.__module__.rpartition(".")[0]
        model = build_model(builder)
        is_trainable = model is not None and has_weights(model)
        for text in [builder.__name__, *([type(model).__name__] if is_trainable else [])]:
            measured[Name("functions", f"{package}.{text}")] = Model("model") if is_trainable else None
    return measured


def measure_random_layer(kind: Any, inputs: list[Sample]) -> Model | None:
    """It has no model if chance decides whether the graph is kept."""
    options = required_options(kind, KNOWN)
    runs = [first_run(build(kind, options), inputs, seed) for seed in SEEDS]
    if len({each and bool(each.passed_on()) for each in runs}) > 1:
        return None
    saving_most = max(runs, key=lambda each: sum(each.saved_sizes) if each else 0)
    return measure_layer(kind, options, saving_most)


def measure_function(function: Any) -> Model | None:
    options = required_options(function, KNOWN)
    if "input" in options and "boxes" in options:
        options["boxes"] = [BOXES, BOXES]
    return measure(function, [Sample(list(options.values()))])


@without_downloads
def measure_all() -> Measurements:
    measured = measure_models()
    for name, kind in subclasses("torchvision.ops", torch.nn.Module):
        measured[name] = measure_random_layer(kind, [Sample([IMAGE]), Sample([IMAGE, [BOXES, BOXES]])])
    for name, function in members("torchvision.ops", inspect.isfunction):
        measured[name] = measure_function(function)
    # Transforms take PIL images too, and then return one.
    for namespace in TRANSFORMS:
        for name, kind in subclasses(namespace, torch.nn.Module):
            takes_a_tensor = first_run(build(kind, required_options(kind, KNOWN)), [Sample([IMAGE])])
            model = measure_random_layer(kind, [Sample([IMAGE])]) if takes_a_tensor else None
            measured[name] = model and replace(model, traits=(*model.traits, "any-input"))
    for name, function in members("torchvision.transforms.functional", inspect.isfunction):
        model = measure_function(function)
        measured[name] = model and replace(model, on="other")
    return measured
