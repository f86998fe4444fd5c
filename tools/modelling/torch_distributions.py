"""Measures which members of torch's distributions keep the graph of their parameters."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch import distributions

from modelling.entries import Measurements, Model, Name
from modelling.layers import build, parameters_of
from modelling.tensors import floats, nodes_behind
from modelling.torch_api import subclasses

METHODS = ["cdf", "entropy", "icdf", "log_prob", "perplexity", "rsample", "sample"]
ATTRIBUTES = ["loc", "logits", "mean", "probs", "scale", "stddev", "variance"]
TAKE_A_VALUE = {"cdf", "icdf", "log_prob"}


def options_for(kind: Any, source: Any) -> dict[str, Any]:
    """Every parameter that can is computed from `source`."""
    normal = distributions.Normal(source, source)
    known = {
        "base_distribution": normal,
        "component_distribution": normal,
        "covariance_matrix": torch.diag(source),
        "cov_factor": source[:, None],
        "df": source.sum() + 8,
        "dim": 2,
        "high": source + 1,
        "mixture_distribution": distributions.Categorical(source),
        "reinterpreted_batch_ndims": 1,
        "temperature": source.mean(),
        "total_count": 3,
        "transforms": [distributions.ExpTransform()],
    }
    also_needed = ("probs", "covariance_matrix", "concentration", "loc", "scale")
    needed = [each for each in parameters_of(kind) if each.default is each.empty or each.name in also_needed]
    return {each.name: known.get(each.name, source) for each in needed}


def results_of(distribution: Any) -> Iterator[tuple[Name, Any]]:
    for text in METHODS + ATTRIBUTES:
        try:
            member = getattr(distribution, text)
            if text in METHODS:
                member = member(distribution.sample()) if text in TAKE_A_VALUE else member()
        except (AttributeError, NotImplementedError, ValueError, RuntimeError):
            continue
        yield Name("methods" if text in METHODS else "attributes", text, "distribution"), member


def measure_distributions() -> Measurements:
    measured: Measurements = {}
    keeps_graph: dict[Name, set[bool]] = defaultdict(set)
    for name, kind in subclasses("torch.distributions", distributions.Distribution):
        torch.manual_seed(0)
        source = floats(2).requires_grad_().clone()
        distribution = build(kind, options_for(kind, source))
        results = dict(results_of(distribution))
        measured[name] = Model("compute", "distribution") if results else None
        for member, result in results.items():
            # A moment that does not exist is a constant.
            if result.isfinite().all():
                keeps_graph[member].add(source.grad_fn in nodes_behind(result))
    for member, answers in keeps_graph.items():
        effect = "compute" if True in answers else "create"
        measured[member] = Model(effect, "distribution") if len(answers) == 1 else None
    return measured
