"""What the models say of arguments and of libraries. tests/torch and tests/frameworks ask the real ones."""

import pytest
from expressions import is_reported, program

ACME = """
    version = 1

    [[api]]
    effect = "compute"
    functions = ["acme.blend"]
    without_graph = [1, "guide"]
    when = [
      { argument = 2, keyword = "hard", is = "true", effect = "discrete" },
      { keyword = "into", is = "given", effect = "plain" },
    ]

    [[api]]
    effect = "model"
    traits = ["frozen"]
    functions = ["acme.Encoder"]
    when = [{ argument = 0, keyword = "frozen", is = "false", traits = [] }]

    [[reexport]]
    package = "acme"
    modules = ["acme.nets.*"]
"""

TRAINING = """
    import torch
    from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict

    def train(model, optimizer, loader):
        state = get_model_state_dict(model{options})
        torch.save(state, "start.pt")
        for batch in loader:
            optimizer.zero_grad()
            model(batch).sum().backward()
            optimizer.step()
"""


def rules_of(project, source):
    project.write("program.py", source)
    return [finding["rule"] for finding in project.findings()]


@pytest.mark.parametrize(
    ("expression", "leaks"),
    [
        ("acme.blend(out, x)", True),
        ("acme.blend(x, out)", False),
        ("acme.blend(x, guide=out)", False),
        ("acme.blend(out, x, True)", False),
        ("acme.blend(out, x, hard=True)", False),
        ("acme.blend(out, x, hard=False)", True),
        ("acme.blend(out, x, hard=acme.HARD)", True),
        ("acme.blend(out, x, into=x)", False),
        ("acme.Encoder()(x)", False),
        ("acme.Encoder(False)(x)", True),
        ("acme.nets.text.Encoder(frozen=False)(x)", True),
        ("acme.other.Encoder(frozen=False)(x)", False),
    ],
)
def test_conditions_in_a_model_of_ones_own(project, expression, leaks):
    project.write("acme.toml", ACME)
    project.write("program.py", program(expression, imports="import acme"))
    assert bool(project.findings("--models", "acme.toml", severity="warning")) == leaks


def test_a_later_entry_replaces_the_conditions_too(project):
    project.write("mine.toml", 'version = 1\n[[api]]\neffect = "compute"\nfunctions = ["torch.where"]')
    project.write("program.py", program("torch.where(out)"))
    assert not project.findings(severity="warning")
    assert project.findings("--models", "mine.toml", severity="warning")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("when = [{ is = 'true' }]", "a condition needs `argument` or `keyword`"),
        ("when = [{ argument = 1 }]", "this table needs `is`"),
        ("when = [{ argument = 1, is = 'odd' }]", "unknown is `odd`"),
        ("when = [{ argument = 1, is = 'true', saves = false }]", "unknown key `saves`"),
        ("when = 3", "expected `[[when]]` tables"),
        ("positions = [1]", "`positions` must be a table"),
        ("positions = { out = -1 }", "`out` has the wrong type"),
        ("without_graph = [true]", "`without_graph` must be a list"),
        ("[[reexport]]", "this table needs `package`"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, line, message):
    project.write("mine.toml", f"version = 1\n[[api]]\neffect = 'view'\n{line}\n")
    project.write("program.py", "")
    result = project.run("check", "--models", "mine.toml")
    assert result.returncode == 2
    assert f"mine.toml:4: {message}" in result.stderr


@pytest.mark.parametrize(
    ("made", "expression", "leaks"),
    [
        ("torchvision.models.alexnet()", "it(x)", True),
        ("torchvision.models.detection.faster_rcnn.FasterRCNN(x)", "it(x)", True),
        ("torchvision.transforms.Normalize(0, 1)", "it(x)", False),
        ("torchvision.transforms.Normalize(0, 1)", "it(out)", True),
        ("timm.create_model('vit')", "it.forward_features(x)", True),
        ("torchmetrics.MeanSquaredError()", "it(out, x)", True),
        ("torchmetrics.Accuracy('binary')", "it(out, labels)", False),
        ("accelerate.Accelerator()", "it.gather_for_metrics(out)", True),
        ("transformers.AutoModel.from_pretrained('m')", "it.generate(out)", False),
        ("peft.PeftModel.from_pretrained(model, 'a')", "it(x)", False),
        ("peft.PeftModel.from_pretrained(model, 'a', is_trainable=True)", "it(x)", True),
    ],
)
def test_library_call(project, made, expression, leaks):
    source = program(expression, f"it = {made}", f"import {made.partition('.')[0]}")
    assert is_reported(project, source) == leaks


@pytest.mark.parametrize(
    "method", ["cdf", "diff", "fix", "new", "rename", "resize", "sample", "take", "unique"]
)
def test_a_common_name_means_nothing_on_an_unknown_value(project, method):
    assert not is_reported(project, program(f"acme.table().{method}(out)", imports="import acme"))


@pytest.mark.parametrize(
    ("options", "copies"),
    [
        ("", False),
        (", options=StateDictOptions(strict=False)", False),
        (", options=StateDictOptions(full_state_dict=False)", False),
        (", options=StateDictOptions(full_state_dict=True)", True),
        (", options=StateDictOptions(cpu_offload=True)", True),
    ],
)
def test_a_distributed_state_dict_copies_only_on_request(project, options, copies):
    assert bool(rules_of(project, TRAINING.format(options=options))) == copies


@pytest.mark.parametrize(
    ("call", "leaks"),
    [
        ("loss.backward(None, True, True)", True),
        ("loss.backward(None, False, False)", False),
        ("torch.autograd.backward(loss, None, None, True)", True),
    ],
)
def test_create_graph_by_position(project, call, leaks):
    source = program(f"loss = out.tanh().sum()\n{call}\nstep")
    assert bool(rules_of(project, source)) == leaks


@pytest.mark.parametrize("method", ["compute_loss", "prediction_step", "training_step"])
@pytest.mark.parametrize(("kept", "leaks"), [("logits", True), ("logits.argmax(-1)", False)])
def test_a_trainer_is_given_its_model(project, method, kept, leaks):
    source = f"""
        from transformers import Trainer

        class Probe(Trainer):
            def {method}(self, network, inputs):
                outputs = network(**inputs)
                self.seen.append(outputs.{kept})
                return outputs.loss
    """
    assert ("graph-accumulates" in rules_of(project, source)) == leaks


def test_a_kept_distribution_is_not_detached_by_an_edit(project):
    project.write("program.py", program("torch.distributions.Normal(out, 1.0)"))
    (finding,) = project.findings(severity="warning")
    assert finding["fix"]["edits"] == []


def test_log_probabilities_that_are_backpropagated(project):
    source = """
        import torch

        policy = torch.nn.Linear(8, 4)
        for episode in range(100):
            saved = []
            for step in range(100):
                choice = torch.distributions.Categorical(logits=policy(torch.rand(8)))
                saved.append(choice.log_prob(choice.sample()))
            torch.stack(saved).sum().backward()
    """
    assert rules_of(project, source) == []


@pytest.mark.parametrize(("dtype", "is_large"), [("torch.uint8", True), ("torch.long", False)])
def test_a_narrow_cast_is_still_large(project, dtype, is_large):
    source = f"""
        import torch

        model, pixels = torch.nn.Linear(8, 8), []
        with torch.no_grad():
            for step in range(100):
                pixels.append(model(torch.rand(4096, 8)).to({dtype})[0])
    """
    assert ("tensor-view-keeps-base" in rules_of(project, source)) == is_large
