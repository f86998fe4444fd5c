"""Measures all of torch."""

from modelling import torch_api, torch_samples
from modelling.entries import Measurements, Name
from modelling.operations import measure
from modelling.torch_distributions import measure_distributions
from modelling.torch_layers import measure_layers


def is_public(name: Name) -> bool:
    return torch_api.is_documented(name) or name.last in torch_samples.INFOS


def measure_all() -> Measurements:
    operations = {
        name: measure(function, torch_samples.samples_for(name), reduces=torch_samples.reduces(name))
        for name, function in torch_api.operations()
    }
    return {**operations, **measure_layers(), **measure_distributions()}
