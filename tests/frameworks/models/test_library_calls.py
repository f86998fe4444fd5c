"""`check` says what the real library does about whether a result has a graph."""

import peft
import pytest
import torch
import transformers
from expressions import is_reported, keeps_a_graph, program
from modelling.entries import Name
from modelling.model_files import ModelFiles

pytestmark = pytest.mark.filterwarnings("ignore")

IMAGE = "torch.rand(2, 3, 64, 64)"
TOKENS = "labels[None]"
GPT = "transformers.GPT2Config(vocab_size=8, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)"
LANGUAGE_MODEL = f"transformers.AutoModelForCausalLM.from_config({GPT})"
LORA = "peft.LoraConfig(r=2, target_modules=['c_attn'])"

# What makes `it`, and an expression.
CALLS = [
    ("torchvision.models.squeezenet1_1()", f"it({IMAGE})"),
    ("torchvision.models.resnet.resnet18()", f"it({IMAGE})"),
    ("torchvision.models.get_model('mobilenet_v3_small')", f"it({IMAGE})"),
    ("torchvision.models.resnet18().requires_grad_(False)", f"it({IMAGE})"),
    (
        "torchvision.models.feature_extraction.create_feature_extractor("
        "torchvision.models.resnet18(), ['layer1'])",
        f"it({IMAGE})['layer1']",
    ),
    ("torchvision.transforms.Resize(4)", "it(out[None])"),
    ("torchvision.transforms.Resize(4)", "it(x[None])"),
    ("torchvision.transforms.ToPILImage()", "it(out)"),
    ("torchvision.transforms.v2.ToPILImage()", "it(out)"),
    ("torchvision.transforms.functional", "it.hflip(out)"),
    ("torchvision.ops", "it.box_iou(out[:, :4], x[:, :4])"),
    ("torchvision.ops", "it.nms(out[:, :4], out[:, 0], 0.5)"),
    ("timm.create_model('resnet10t')", f"it({IMAGE})"),
    ("timm.models.create_model('resnet10t')", f"it.forward_features({IMAGE})"),
    ("timm.create_model('resnet10t')", "it.forward_head(torch.rand(2, 512, 2, 2))"),
    ("timm.create_model('resnet10t').requires_grad_(False)", f"it.forward_features({IMAGE})"),
    ("timm.layers.DropPath(0.1)", "it(x)"),
    ("timm.layers.Mlp(8)", "it(x)"),
    ("timm.loss.LabelSmoothingCrossEntropy()", "it(out, labels)"),
    ("torchmetrics.MeanSquaredError()", "it(out, x)"),
    ("torchmetrics.MeanSquaredError()", "it(x, x)"),
    ("torchmetrics.MeanSquaredError()", "it.update(out, x)\nit.compute()"),
    ("torchmetrics.MeanMetric()", "it(out.tanh().mean())"),
    ("torchmetrics.Accuracy('multiclass', num_classes=8)", "it(out, labels)"),
    ("torchmetrics.classification.MulticlassAccuracy(8)", "it(out, labels)"),
    ("torchmetrics.functional", "it.mean_absolute_error(out, x)"),
    ("torchmetrics.functional", "it.accuracy(out, labels, 'multiclass', num_classes=8)"),
    ("accelerate.Accelerator(cpu=True)", "it.gather(out)"),
    ("accelerate.Accelerator(cpu=True)", "it.gather_for_metrics(out)"),
    ("accelerate.Accelerator(cpu=True)", "it.gather_for_metrics((out, labels))[1]"),
    ("accelerate.Accelerator(cpu=True)", "it.pad_across_processes(out)"),
    ("accelerate.Accelerator(cpu=True)", "it.unwrap_model(it.prepare(model))(x)"),
    (LANGUAGE_MODEL, f"it({TOKENS}).logits"),
    (f"transformers.GPT2LMHeadModel({GPT})", f"it({TOKENS}).logits"),
    (LANGUAGE_MODEL, f"it.generate({TOKENS}, max_new_tokens=1)"),
    (f"peft.get_peft_model({LANGUAGE_MODEL}.requires_grad_(False), {LORA})", f"it({TOKENS}).logits"),
    (f"peft.inject_adapter_in_model({LORA}, {LANGUAGE_MODEL})", f"it({TOKENS}).logits"),
]


def importing(setup):
    packages = ["accelerate", "peft", "timm", "torchmetrics", "torchvision", "transformers"]
    imports = [f"import {package}" for package in packages if f"{package}." in setup]
    return "\n".join(imports + ["import timm.loss"] * ("timm." in setup))


@pytest.mark.parametrize(("made", "expression"), CALLS)
def test_call(project, made, expression):
    imports = importing(made) + "\nimport torchvision.models.feature_extraction, torchvision.transforms.v2"
    source = program(expression, f"it = {made}", imports)
    assert is_reported(project, source) == keeps_a_graph(source)


def test_only_models_match_the_patterns_for_transformers():
    """Importing every class takes minutes, so this goes by the file that defines it."""
    files = ModelFiles.in_folder()
    elsewhere = [name for name, module in transformers._class_to_module.items() if "modeling_" not in module]
    calls = [f"transformers.{name}{method}" for name in elsewhere for method in ("", ".from_pretrained")]
    models = [call for call in calls if (it := files.find(Name("functions", call))) and it.effect == "model"]
    kinds = {getattr(transformers, call.split(".")[1]) for call in models}
    strays = [kind for kind in kinds if not issubclass(kind, torch.nn.Module)]
    assert [
        kind
        for kind in strays
        if hasattr(kind, "from_pretrained") or f"transformers.{kind.__name__}" in models
    ] == []


@pytest.fixture
def adapted():
    return eval(
        f"peft.get_peft_model({LANGUAGE_MODEL}, {LORA})", {"peft": peft, "transformers": transformers}
    )


@pytest.mark.parametrize("option", ["", ", is_trainable=True", ", 'default', True"])
def test_saved_adapters(project, adapted, option):
    adapted.save_pretrained(project.root / "adapter")
    made = f"peft.PeftModel.from_pretrained({LANGUAGE_MODEL}, '{project.root / 'adapter'}'{option})"
    source = program(f"it({TOKENS}).logits", f"it = {made}", importing(made))
    assert is_reported(project, source) == keeps_a_graph(source)


def test_the_state_dict_of_adapters_aliases_their_weights(adapted):
    weights = {parameter.data_ptr() for parameter in adapted.parameters()}
    state = peft.get_peft_model_state_dict(adapted)
    assert state
    assert all(torch.is_tensor(tensor) and tensor.data_ptr() in weights for tensor in state.values())
