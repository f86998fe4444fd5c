"""Measures the layers of torch.nn, with the arguments of torch's own tests where it has some."""

import inspect
from typing import Any

import torch
from torch import nn
from torch.testing._internal.common_modules import module_db

from modelling.entries import Measurements, Model
from modelling.layers import build, first_run, measure_layer, required_options
from modelling.operations import Sample
from modelling.tensors import N, floats, indices
from modelling.torch_api import subclasses

INFOS = {info.module_cls: info for info in module_db}
REQUIRED = {
    "cutoffs": [2],
    "decoder_layer": nn.TransformerDecoderLayer(N, 2),
    "dim": 1,
    "downscale_factor": 2,
    "kernel_size": 2,
    "output_size": 4,
    "unflattened_size": (2, 4),
    "upscale_factor": 2,
}
# They cannot run with their defaults.
RESIZERS = (nn.Upsample, nn.UpsamplingBilinear2d, nn.UpsamplingNearest2d)
INPUTS = {
    nn.Fold: [floats(1, 4, 9)],
    nn.MaxUnpool1d: [floats(1, N, N), indices(1, N, N)],
    nn.MaxUnpool2d: [floats(1, N, N), indices(1, N, N)],
    nn.MaxUnpool3d: [floats(1, N, N, N), indices(1, N, N, N)],
    nn.AdaptiveLogSoftmaxWithLoss: [floats(), indices()],
}


def measure_by_recipe(kind: Any) -> Model | None:
    options = {"scale_factor": 2} if kind in RESIZERS else required_options(kind, REQUIRED)
    forward = first_run(build(kind, options), [Sample(INPUTS[kind])]) if kind in INPUTS else None
    return measure_layer(kind, options, forward)


def measure_by_info(kind: Any) -> Model | None:
    info = INFOS[kind]
    torch.manual_seed(0)
    for example in info.module_inputs_func(info, "cpu", torch.float32, requires_grad=True, training=True):
        made, given = example.constructor_input, example.forward_input
        layer = kind(*made.args, **made.kwargs)
        forward = first_run(layer, [Sample(list(given.args), dict(given.kwargs))])
        if forward is None or forward.size <= 1:
            continue
        # The recurrent layers take `*args`.
        owner = nn.RNN if issubclass(kind, nn.RNNBase) else kind
        options = dict(zip(list(inspect.signature(owner.__init__).parameters)[1:], made.args, strict=False))
        if owner is nn.RNN:
            options = {"input_size": N, "hidden_size": N}
        options |= made.kwargs
        options.pop("_random_samples", None)
        defaults = {keyword: value for keyword, value in options.items() if not isinstance(value, bool)}
        return measure_layer(kind, defaults, forward)
    return None


def measure_layers() -> Measurements:
    return {
        name: measure_by_info(kind) if kind in INFOS else measure_by_recipe(kind)
        for name, kind in subclasses("torch.nn", nn.Module)
    }
