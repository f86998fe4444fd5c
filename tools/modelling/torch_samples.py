"""Sample arguments for torch's operations: those of its own tests, or else a recipe's."""

import itertools
import random
from collections import defaultdict
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import ReductionOpInfo

from modelling.entries import Name
from modelling.operations import Sample
from modelling.recipes import RECIPES
from modelling.tensors import floats, tensors_in

SAMPLES_DRAWN = 120
SAMPLES_RUN = 16
DTYPES = [torch.float32, torch.int64, torch.complex64, torch.bool]

INFOS: dict[str, list[Any]] = defaultdict(list)
for each in op_db:
    for spelling in [each, *each.aliases]:
        INFOS[spelling.name].append(each)


def infos_for(name: Name) -> list[Any]:
    """An in-place operation takes the arguments of its twin, and so may `torch.relu` those of `F.relu`."""
    text = name.text.removeprefix("torch.").removesuffix("_")
    last = text.rpartition(".")[2]
    spellings = [text, last, f"nn.functional.{last}", f"linalg.{last}", last.removesuffix("_copy")]
    if text.startswith("nn.init."):
        return []
    return next((INFOS[spelling] for spelling in spellings if spelling in INFOS), [])


def is_ordinary(sample: Sample) -> bool:
    """The analysis reads `dtype` and `out` for every operation, and an empty tensor shows nothing."""
    is_cast = sample.keywords.get("dtype") not in (None, torch.float32, torch.float64)
    is_empty = any(tensor.numel() == 0 for tensor in tensors_in(sample.positional[:1]))
    return not is_cast and not is_empty and "out" not in sample.keywords


def samples_of(info: Any) -> list[Sample]:
    dtype = next((each for each in DTYPES if each in info.supported_dtypes("cpu")), None)
    if dtype is None:
        return []
    torch.manual_seed(0)
    wants_graph = info.supports_autograd and (dtype.is_floating_point or dtype.is_complex)
    drawn = itertools.islice(info.sample_inputs("cpu", dtype, wants_graph, set_seed=False), SAMPLES_DRAWN)
    samples = [Sample([each.input, *each.args], dict(each.kwargs)) for each in drawn]
    samples = list(filter(is_ordinary, samples))
    return random.Random(0).sample(samples, min(len(samples), SAMPLES_RUN))


def samples_for(name: Name) -> list[Sample]:
    torch.manual_seed(0)
    for key in (str(name), name.last, name.last.removesuffix("_")):
        if key in RECIPES:
            return [Sample(RECIPES[key]())]
    samples = [sample for info in infos_for(name) for sample in samples_of(info)]
    # Calling an unknown function on a guess could change the state of the process.
    return samples or ([Sample([floats()])] if name.receiver else [])


def reduces(name: Name) -> bool:
    return any(isinstance(info, ReductionOpInfo) for info in infos_for(name))
