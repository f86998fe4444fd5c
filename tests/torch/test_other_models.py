"""Checks what the models claim of gradient modes, state dicts, hooks and the like against torch."""

import copy
import io
import pkgutil

import pytest
import torch
from modelling.entries import Name
from modelling.model_files import FOLDER, ModelFiles, is_pattern
from torch import nn

FILES = ModelFiles(FOLDER.glob("torch_*.toml"))


def named(effect):
    in_reach = {Name("functions", f"{it.__name__}.{name}") for it in (nn, torch.optim) for name in dir(it)}
    exact = {name for name in FILES.models if name.text.startswith("torch.") and not is_pattern(name)}
    return sorted(name.text for name in in_reach | exact if (it := FILES.find(name)) and it.effect == effect)


def members(*effects):
    return [name.text for name, it in FILES.models.items() if name.kind == "methods" and it.effect in effects]


def shares_storage(left, right):
    return left.untyped_storage().data_ptr() == right.untyped_storage().data_ptr()


@pytest.fixture
def layer():
    return nn.Linear(4, 4)


@pytest.mark.parametrize(("effect", "base"), [("module", nn.Module), ("optimizer", torch.optim.Optimizer)])
def test_patterns_match_only_their_kind(effect, base):
    classes = [pkgutil.resolve_name(name) for name in named(effect) if not name.endswith(".from_pretrained")]
    assert [kind for kind in classes if not issubclass(kind, base)] == []


@pytest.mark.parametrize("name", named("index-type"))
def test_a_cast_to_an_index_type_drops_the_graph(layer, name):
    assert not layer(torch.ones(4)).to(pkgutil.resolve_name(name)).requires_grad


def test_a_move_to_another_device_keeps_the_graph(layer):
    assert layer(torch.ones(4)).to("meta").grad_fn is not None


def test_an_array_shares_the_storage_and_its_copy_does_not():
    tensor = torch.ones(4)
    assert tensor.numpy().ctypes.data == tensor.data_ptr() != tensor.numpy().copy().ctypes.data


def test_the_distributed_state_dict_aliases_the_weights(layer):
    from torch.distributed.checkpoint.state_dict import get_model_state_dict

    assert shares_storage(get_model_state_dict(layer)["weight"], layer.weight)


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
