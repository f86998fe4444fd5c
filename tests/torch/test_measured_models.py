"""Runs torch's public API, and holds the models to what it does. `./dev models` brings them up to date."""

import pkgutil
import warnings

import pytest
import torch
from modelling import receivers, torch_library
from modelling.agreement import compare
from modelling.model_files import FOLDER, ModelFiles, is_pattern, names_in

FILES = ModelFiles.in_folder()
TORCH_FILES = ModelFiles(FOLDER.glob("torch_*.toml"))


@pytest.fixture(scope="module")
def measurements():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch_library.measure_all()


def test_no_model_disagrees_with_torch(measurements):
    assert compare(FILES, measurements).disagreements == {}


def test_nearly_all_of_the_api_is_modelled_and_was_run(measurements):
    comparison = compare(FILES, measurements, torch_library.is_public)
    assert comparison.coverage >= 0.95, comparison.unmodelled
    assert len(comparison.compared) >= 0.9 * len(comparison.names)


@pytest.mark.parametrize(
    ("name", "effect"),
    [
        ("torch.argmax", "compute"),
        ("torch.matmul", "discrete"),
        ("torch.transpose", "copy"),
        ("torch.nn.functional.mse_loss", "reduce"),
        ("torch.nn.BatchNorm2d", "module"),
        ("torch.nn.ReLU6", "module"),
    ],
)
def test_a_wrong_model_is_noticed(measurements, tmp_path, name, effect):
    (tmp_path / "wrong.toml").write_text(f'[[api]]\neffect = "{effect}"\nfunctions = ["{name}"]')
    assert list(map(str, compare(ModelFiles.in_folder(tmp_path), measurements).disagreements)) == [name]


def test_every_function_exists():
    for name in TORCH_FILES.models:
        if name.kind == "functions" and name.text.startswith("torch.") and not is_pattern(name):
            pkgutil.resolve_name(name.text)


def test_every_member_exists():
    from torch.distributed.fsdp import FullyShardedDataParallel

    layer, normal = torch.nn.Linear(4, 4), torch.distributions.Normal(0, 1)
    examples = {
        # What counts as a tensor may be an array or a distribution.
        "tensor": [torch.Tensor, torch.ones(1).numpy(), normal],
        "module": [layer, torch.nn.DataParallel(layer), FullyShardedDataParallel],
        "optimizer": [torch.optim.SGD],
        "handle": [torch.utils.hooks.RemovableHandle],
        "context": [torch.autograd.function.BackwardCFunction],
        "node": [torch.autograd.graph.Node],
        "distribution": [normal, torch.distributions.Categorical],
        "other": [torch.autograd.Function, torch.amp.GradScaler],
    }
    members = [name for name in TORCH_FILES.models if name.receiver]
    missing = [name for name in members if not any(name.text in dir(it) for it in examples[name.receiver])]
    # A plug-in adds it.
    assert list(map(str, missing)) == ["tensor.npu"]


def test_no_name_has_two_meanings():
    names = [name for api in TORCH_FILES.apis for name in names_in(api)]
    assert len(names) == len(set(names))


def test_names_shared_with_builtin_types_need_a_known_receiver():
    open_to_any = [api for api in TORCH_FILES.apis if api.get("on") == "tensor" and not api.get("known_only")]
    members = {name.text for api in open_to_any for name in names_in(api) if name.receiver}
    assert members & receivers.BUILT_IN == set()
