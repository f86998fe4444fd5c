"""Runs an operation on sample arguments, and finds the model that describes all the runs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from modelling.entries import Model, Switch
from modelling.tensors import can_have_graph, copied, map_tensors, nodes_behind, storage_of, tensors_in

PLAIN_TYPES = (type(None), int, float, complex, str, torch.dtype, torch.device, torch.layout, torch.qscheme)

Key = int | str


@dataclass
class Sample:
    positional: list[Any]
    keywords: dict[str, Any] = field(default_factory=dict)

    def by_key(self) -> dict[Key, Any]:
        return dict([*enumerate(self.positional), *self.keywords.items()])

    def copy(self, gets_graph: Callable[[Key, Any], bool]) -> "Sample":
        def of(key: Key, value: Any) -> Any:
            return map_tensors(lambda tensor: copied(tensor, with_graph=gets_graph(key, tensor)), value)

        positional = [of(position, value) for position, value in enumerate(self.positional)]
        return Sample(positional, {keyword: of(keyword, value) for keyword, value in self.keywords.items()})


@dataclass
class Run:
    """One call, and what it did."""

    sample: Sample
    result: Any
    # The graph nodes that each argument had before the call.
    nodes: dict[Key, set[Any]]
    saved_sizes: list[int]

    def __post_init__(self) -> None:
        self.outputs = list(tensors_in(self.result))
        self.inputs = list(tensors_in(self.sample.by_key()))
        self.subjects = list(tensors_in(self.sample.positional[:1]))
        self.size = (self.inputs or self.outputs or [torch.empty(0)])[0].numel()

    def passed_on(self) -> set[Key]:
        reached = set().union(*map(nodes_behind, self.outputs))
        return {key for key, nodes in self.nodes.items() if nodes & reached}

    def shares_storage(self, tensors: list[Any]) -> bool:
        return storage_of(self.outputs[0]) in map(storage_of, tensors)

    def has_default_shape(self) -> bool:
        """No option keeps a dimension that the operation would otherwise reduce."""
        options = [value for value in self.sample.by_key().values() if not torch.is_tensor(value)]
        return "mean" in options or all(option is None for option in options)

    def flags(self) -> set[str]:
        return {keyword for keyword, value in self.sample.keywords.items() if value is True}

    def owns_a_buffer(self) -> bool:
        output = self.outputs[0]
        return bool(output.untyped_storage().nbytes() > output.numel() * output.element_size())


def call(function: Callable[..., Any], sample: Sample) -> Run:
    nodes = {
        key: {tensor.grad_fn for tensor in tensors_in(value) if tensor.grad_fn}
        for key, value in sample.by_key().items()
    }
    saved_sizes = []

    def note_saved(tensor: Any) -> Any:
        saved_sizes.append(tensor.numel() if can_have_graph(tensor) else 0)
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note_saved, lambda tensor: tensor):
        result = function(*sample.positional, **sample.keywords)
    return Run(sample, result, {key: found for key, found in nodes.items() if found}, saved_sizes)


def run(function: Callable[..., Any], sample: Sample) -> Run | None:
    """Gives a graph to as many of the arguments as the function accepts one for."""
    is_marked = any(tensor.requires_grad for tensor in tensors_in(sample.by_key()))
    choices: list[Callable[[Key, Any], bool]] = [
        lambda key, tensor: True,
        lambda key, tensor: tensor.requires_grad or not is_marked,
        lambda key, tensor: key == 0,
        lambda key, tensor: False,
    ]
    for gets_graph in choices:
        try:
            return call(function, sample.copy(gets_graph))
        except Exception:
            continue
    return None


def is_plain(value: Any) -> bool:
    return all(map(is_plain, value)) if isinstance(value, tuple | list) else isinstance(value, PLAIN_TYPES)


def arguments_without_graph(runs: list[Run]) -> tuple[Key, ...]:
    given = {key for each in runs for key in each.nodes}
    return tuple(sorted(given - {key for each in runs for key in each.passed_on()}, key=str))


def model_without_graph(runs: list[Run]) -> Model | None:
    if all(each.shares_storage(each.subjects) for each in runs):
        return Model("detach", "tensor")
    takes_a_tensor = any(each.subjects for each in runs)
    is_discrete = takes_a_tensor and not all(can_have_graph(each.outputs[-1]) for each in runs)
    return Model("discrete" if is_discrete and not runs[0].outputs[0].is_quantized else "create", "tensor")


def model_with_graph(runs: list[Run], *, reduces: bool) -> Model | None:
    several = [each for each in runs if len(each.outputs) > 1]
    if all(each.shares_storage(each.inputs) for each in runs):
        # Views of several arguments each have a graph of their own.
        if any(len(each.passed_on()) > 1 or len(each.subjects) > 1 for each in runs):
            return None
        return Model("view", "tensor")
    if not all(each.outputs[0].requires_grad for each in several):
        return None
    later_outputs = {output.requires_grad for each in several for output in each.outputs[1:]}
    if len(later_outputs) > 1:
        return None
    single = [each for each in runs if len(each.outputs) == 1 and each.outputs[0].ndim > 0]
    if single and later_outputs == {False}:
        usual = model_with_graph(single, reduces=reduces)
        flags = set.intersection(*map(Run.flags, several)) - set().union(*map(Run.flags, single))
        switches = tuple(Switch(flag, None, True, "with-indices") for flag in sorted(flags))
        return usual and replace(usual, switches=switches)
    large = [each for each in runs if each.size > 1] or runs
    effect, traits = "compute", []
    if later_outputs == {False}:
        effect = "with-indices"
        if not reduces and all(each.outputs[0].numel() >= each.size for each in large):
            traits.append("large")
    elif several:
        traits.append("several")
    plain_calls = [each for each in large if each.has_default_shape()]
    gives_scalars = bool(plain_calls) and all(each.outputs[0].ndim == 0 for each in plain_calls)
    if effect == "compute" and (reduces or gives_scalars):
        effect = "reduce-keeping-buffer" if any(map(Run.owns_a_buffer, plain_calls)) else "reduce"
    # What is saved can depend on a mode, or on which arguments are tensors.
    saving = [each for each in large if max(each.saved_sizes, default=0) >= each.size]
    saves = 3 * len(saving) >= len(large)
    varies = 0 < len(saving) < len(large)
    return Model(effect, "tensor", saves, tuple(traits), arguments_without_graph(runs), saving_varies=varies)


def measure(
    function: Callable[..., Any], samples: Iterable[Sample], *, reduces: bool = False
) -> Model | None:
    torch.manual_seed(0)
    runs = [each for sample in samples if (each := run(function, sample))]
    if runs and all(is_plain(each.result) for each in runs):
        return Model("plain", "tensor")
    runs = [each for each in runs if each.outputs and each.outputs[0].numel() > 0]
    # A packed sequence has a `data` that, unlike a tensor's, keeps the graph.
    if not runs or isinstance(runs[0].result, torch.nn.utils.rnn.PackedSequence):
        return None
    returns_subject = all(each.result is subject for each in runs for subject in each.subjects or [None])
    if returns_subject and re.search(r"[^_]_$", getattr(function, "__name__", "")):
        return Model("in-place", "tensor", without_graph=tuple(filter(None, arguments_without_graph(runs))))
    attached = [each for each in runs if each.passed_on()]
    return model_with_graph(attached, reduces=reduces) if attached else model_without_graph(runs)
