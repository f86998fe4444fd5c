"""Measures timm's layers and losses."""

import torch

from modelling.entries import Measurements
from modelling.layers import measure_layer, required_options
from modelling.torch_api import subclasses

KNOWN = {"kernel_size": 3, "num_heads": 2}


def measure_all() -> Measurements:
    return {
        name: measure_layer(kind, required_options(kind, KNOWN), None)
        for namespace in ("timm.layers", "timm.loss")
        for name, kind in subclasses(namespace, torch.nn.Module)
    }
