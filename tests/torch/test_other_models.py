"""Checks the models of modules, autograd and distributed training against the real library."""

import copy
import fnmatch
import inspect
import io
import pkgutil
from pathlib import Path

import pytest
import tomllib
import torch
from torch import nn

MODELS = Path(__file__).resolve().parents[2] / "rules/models"
APIS = [
    api
    for path in sorted(MODELS.glob("torch_*.toml"))
    if path.stem != "torch_tensor"
    for api in tomllib.loads(path.read_text())["api"]
]
EFFECTS = {
    name: api["effect"]
    for api in APIS
    for name in (f"{api['in']}.{last}" if "in" in api else last for last in api.get("functions", []))
    if name.startswith("torch.")
}
PATTERNS = sorted((name for name in EFFECTS if "*" in name or "[" in name), key=len, reverse=True)


def effect_of(name):
    """An exact name wins, then the longest pattern."""
    return next((EFFECTS[key] for key in [name, *PATTERNS] if key in EFFECTS and matches(name, key)), None)


def matches(name, pattern):
    return fnmatch.fnmatchcase(name, pattern)


def named(*effects):
    in_reach = {f"{module.__name__}.{name}" for module in (nn, torch.optim) for name in dir(module)}
    return sorted(name for name in in_reach | (EFFECTS.keys() - PATTERNS) if effect_of(name) in effects)


def members(*effects):
    return [name for api in APIS if api["effect"] in effects for name in api.get("methods", [])]


def shares_storage(left, right):
    return left.untyped_storage().data_ptr() == right.untyped_storage().data_ptr()


@pytest.fixture
def layer():
    return nn.Linear(4, 4)


@pytest.mark.parametrize("name", sorted(EFFECTS.keys() - PATTERNS))
def test_function_exists(name):
    assert callable(pkgutil.resolve_name(name))


@pytest.mark.parametrize("receiver", ["tensor", "module", "optimizer", "handle", "context", "node"])
def test_members_exist(layer, receiver):
    from torch.distributed.fsdp import FullyShardedDataParallel

    examples = {
        "tensor": [torch.Tensor],
        "module": [layer, nn.DataParallel(layer), FullyShardedDataParallel],
        "optimizer": [torch.optim.SGD],
        "handle": [torch.utils.hooks.RemovableHandle],
        "context": [torch.autograd.function.BackwardCFunction],
        "node": [torch.autograd.graph.Node],
    }
    apis = [api for api in APIS if api.get("on") == receiver]
    names = {name for api in apis for name in api.get("methods", []) + api.get("attributes", [])}
    assert names
    assert names - {name for example in examples[receiver] for name in dir(example)} == set()


@pytest.mark.parametrize(("effect", "base"), [("module", nn.Module), ("optimizer", torch.optim.Optimizer)])
def test_patterns_match_only_their_kind(effect, base):
    assert [name for name in named(effect) if not issubclass(pkgutil.resolve_name(name), base)] == []


@pytest.mark.parametrize("name", named("stateless-module"))
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_stateless_module_has_no_parameters(name):
    kind = pkgutil.resolve_name(name)
    parameters = inspect.signature(kind).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    options = {name: [2] if name == "cutoffs" else 8 for name in required}
    if "Fractional" in name:
        options["output_size"] = 2
    assert list(kind(**options).parameters()) == []


@pytest.mark.parametrize("name", named("no-grad"))
def test_without_gradients_arithmetic_drops_the_graph_but_a_tensor_keeps_its_own(layer, name):
    mode = pkgutil.resolve_name(name)
    output = layer(torch.ones(4))
    with mode():
        assert (output * 2).grad_fn is None
        assert output.grad_fn is not None
    assert mode()(layer.forward)(torch.ones(4)).grad_fn is None


@pytest.mark.parametrize("name", named("enable-grad"))
def test_enable_grad_overrides_no_grad(layer, name):
    with torch.no_grad(), pkgutil.resolve_name(name)():
        assert layer(torch.ones(4)).grad_fn is not None


@pytest.mark.parametrize("name", named("set-grad"))
def test_set_grad_takes_effect_when_called(layer, name):
    with torch.enable_grad():
        pkgutil.resolve_name(name)(mode=False)
        assert layer(torch.ones(4)).grad_fn is None


def test_eval_keeps_gradients_on_and_freezing_does_not(layer):
    assert layer.eval()(torch.ones(4)).grad_fn is not None
    assert layer.requires_grad_(False)(torch.ones(4)).grad_fn is None


def test_a_module_is_converted_in_place(layer):
    arguments = {"to": [torch.float64], "type": [torch.float32]}
    for name in set(members("identity")) & set(dir(nn.Module)) - {"cuda"}:
        assert getattr(layer, name)(*arguments.get(name, [])) is layer


def test_a_state_dict_aliases_the_weights(layer):
    weight = layer.state_dict()["weight"]
    assert shares_storage(weight, layer.weight)
    assert not weight.requires_grad
    assert layer.state_dict(keep_vars=True)["weight"] is layer.weight


def test_deep_copies_and_loaded_checkpoints_own_their_weights(layer):
    assert not shares_storage(copy.deepcopy(layer).weight, layer.weight)
    assert not shares_storage(copy.deepcopy(layer.state_dict())["weight"], layer.weight)
    file = io.BytesIO()
    torch.save(layer.state_dict(), file)
    loaded = torch.load(io.BytesIO(file.getvalue()))
    layer.load_state_dict(loaded)
    assert not shares_storage(loaded["weight"], layer.weight)


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_gradient_has_a_graph_only_on_request(layer, create_graph):
    loss = layer(torch.ones(4)).square().sum()
    [gradient] = torch.autograd.grad(loss, layer.weight, create_graph=create_graph)
    assert gradient.requires_grad == create_graph
    assert layer.weight.grad is None


@pytest.mark.parametrize("name", members("forward-hook", "forward-pre-hook", "full-backward-hook"))
def test_a_hook_outlives_its_handle_until_it_is_removed(layer, name):
    calls = []
    getattr(layer, name)(lambda *_: calls.append("dropped"))
    getattr(layer, name)(lambda *_: calls.append("removed")).remove()
    layer(torch.ones(4, requires_grad=True)).sum().backward()
    assert calls == ["dropped"]
