"""Where an argument decides whether a result has a graph, `check` says what torch does."""

import pytest
from expressions import is_reported, keeps_a_graph, program

pytestmark = pytest.mark.filterwarnings("ignore")

EXPRESSIONS = [
    "torch.where(out.relu())[0]",
    "torch.where(x > 0, out, x)",
    "torch.where(x > 0, input=out, other=x)",
    "out.where(x > 0, x)",
    "torch.max(x, out)[1]",
    "out.max(1)[0]",
    "out.max(1)[1]",
    "out.sort().indices",
    "out.sort().values",
    "F.max_pool1d(out, 2)[1]",
    "F.max_pool1d(out, 2, return_indices=True)[1]",
    "torch.std_mean(out)[1]",
    "torch.linalg.svd(out).S",
    "out.to(torch.uint8)",
    "out.to(torch.int16)",
    "out.to(torch.float16)",
    "out.to('cpu', torch.long)",
    "out.to('cpu', torch.float64)",
    "out.to(device='cpu', dtype=torch.int8)",
    "out.to(int)",
    "out.to(bool)",
    "out.to(float)",
    "out.to(labels)",
    "out.to(labels.dtype)",
    "out.to(labels.device)",
    "out.type(torch.LongTensor)",
    "out.type(torch.ByteTensor)",
    "out.type(torch.DoubleTensor)",
    "out.type('torch.IntTensor')",
    "out.type(dtype=torch.bool)",
    "out.type()",
    "out.type_as(labels)",
    "out.type_as(x)",
    "out.view(torch.int32)",
    "out.byte()",
    "out.sum(dtype=torch.float64)",
    "x.type_as(out)",
    "x.to(out)",
    "x.view_as(out)",
    "x.expand_as(out)",
    "x.reshape_as(out)",
    "torch.zeros_like(out)",
    "torch.randn_like(out)",
    "out.new_ones(8)",
    "x.logical_and_(out)",
    "x.copy_(out)",
    "F.hinge_embedding_loss(x, out)",
    "F.hinge_embedding_loss(out, x)",
    "torch.autograd.Variable(out)",
    "torch.autograd.Variable(x, requires_grad=True).tanh()",
    "torch.autograd.Variable(x, True).tanh()",
    "torch.asarray(out)",
    "torch.asarray(out, copy=True)",
    "torch.asarray(out, requires_grad=False)",
    "torch.as_tensor(out)",
    "torch.as_tensor(out, dtype=torch.long)",
    "torch.tensor(out)",
    "torch.Tensor(out)",
    "torch.FloatTensor(out)",
    "torch.Tensor([1.0])",
    "with torch.inference_mode():\n    model(x)",
    "with torch.inference_mode(False):\n    model(x)",
    "with torch.no_grad(), torch.inference_mode(mode=False):\n    model(x)",
    "torch.autograd.grad(out.tanh().sum(), model.weight)[0]",
    "torch.autograd.grad(out.tanh().sum(), model.weight, None, True)[0]",
    "torch.autograd.grad(out.tanh().sum(), model.weight, None, True, True)[0]",
    "torch.fft.rfft(out).abs()",
    "torch.special.expit(out)",
    "model.forward(x)",
    "nn.Sequential(nn.ReLU()).forward(x)",
    "nn.Sequential(model).forward(x)",
    "torch.distributions.Normal(out, 1.0).log_prob(x)",
    "torch.distributions.Normal(x, 1.0).log_prob(out)",
    "torch.distributions.Normal(x, 1.0).log_prob(x)",
    "torch.distributions.normal.Normal(out, 1.0).rsample()",
    "torch.distributions.Normal(out, 1.0).sample()",
    "torch.distributions.Normal(out, 1.0).mean",
    "torch.distributions.Categorical(logits=out).entropy()",
    "torch.distributions.Categorical(logits=out).sample()",
    "torch.distributions.Independent(torch.distributions.Normal(out, 1.0), 1).log_prob(x)",
    "from torch.distributions import Normal, kl_divergence\nkl_divergence(Normal(out, 1.0), Normal(x, 1.0))",
]

LAYERS = [
    "nn.ReLU6()",
    "nn.modules.activation.ReLU6()",
    "nn.modules.Linear(8, 8)",
    "nn.PReLU()",
    "nn.BatchNorm1d(8)",
    "nn.BatchNorm1d(8, affine=False)",
    "nn.BatchNorm1d(8, 1e-5, 0.1, False)",
    "nn.InstanceNorm1d(8)",
    "nn.InstanceNorm1d(8, affine=True)",
    "nn.GroupNorm(2, 8, affine=False)",
    "nn.LayerNorm(8)",
    "nn.LayerNorm(8, bias=False)",
    "nn.LayerNorm(8, elementwise_affine=False)",
    "nn.Sequential(nn.ReLU(), nn.Hardswish())",
    "nn.Sequential(nn.ReLU(), nn.Linear(8, 8))",
    "nn.Sequential(nn.ReLU()); layer.append(nn.Linear(8, 8))",
    "copy.deepcopy(nn.Sequential(nn.ReLU(), nn.Tanh()))",
    "nn.utils.spectral_norm(nn.Linear(8, 8))",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(project, expression):
    source = program(expression)
    assert is_reported(project, source) == keeps_a_graph(source)


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("argument", ["x", "out"])
def test_layer(project, layer, argument):
    source = program(f"layer({argument})", f"layer = {layer}", "import copy")
    assert is_reported(project, source) == keeps_a_graph(source)


@pytest.mark.parametrize("option", ["", ", freeze=False", ", False", ", freeze=True"])
def test_pretrained_embedding(project, option):
    source = program("layer(labels)", f"layer = nn.Embedding.from_pretrained(torch.rand(8, 8){option})")
    assert is_reported(project, source) == keeps_a_graph(source)


@pytest.mark.parametrize("layer", ["Linear(8, 8)", "Softsign()"])
def test_star_import(project, layer):
    source = program("layer(x)", f"layer = {layer}", "from torch.nn import *")
    assert is_reported(project, source) == keeps_a_graph(source)
