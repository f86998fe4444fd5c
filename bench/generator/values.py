"""The value that a step keeps: where it is taken from, what is done to it, and how that code is called."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from generator.draft import Draft, Snippet, code, fill
from generator.sources import Source
from generator.tasks import Backward, Task


class Kind(Enum):
    """What Python operations a value supports. It says nothing about a graph."""

    TENSOR = auto()
    NUMBER = auto()
    ARRAY = auto()


@dataclass(frozen=True)
class Value:
    expression: str
    is_scalar: bool
    kind: Kind = Kind.TENSOR


OUTPUT_TAPS = {
    "output": Value("out", False),
    "mean output": Value("out.mean()", True),
    "softmax": Value("F.softmax(out, dim=-1)", False),
    "row": Value("out[0]", False),
    "transposed": Value("out.t()", False),
    "flattened": Value("out.reshape(-1)", False),
    "largest values": Value("out.max(dim=1).values", False),
    "largest indices": Value("out.max(dim=1)[1].float()", False),
    "topk values": Value("out.topk(2)[0]", False),
    "norm": Value("torch.linalg.norm(out)", True),
    "einsum": Value('torch.einsum("bi,bj->ij", out, out)', False),
    "entropy": Value("Categorical(logits=out).entropy().mean()", True),
    "sample": Value("Normal(out, 1.0).sample()", False),
    "rsample": Value("Normal(out, 1.0).rsample()", False),
}
STEP_TAPS = {
    "side metric": Value("(out - y).abs().mean()", True),
    "cosine": Value("F.cosine_similarity(out, y)", False),
    "log_prob": Value("Normal(out, 1.0).log_prob(y).sum()", True),
    "accuracy": Value("(out.argmax(dim=1) == y.argmax(dim=1)).float().mean()", True),
    "masked": Value("torch.where(y > 0.5, out, torch.zeros_like(out))", False),
    "targets": Value("y.type_as(out)", False),
}
LOSS_TAPS = {"loss": Value("loss", True), "weighted loss": Value("(loss * x.size(0))", True)}

# Each takes and gives a floating-point tensor of any shape.
OPERATIONS = {
    "none": "VALUE",
    "scale": "(VALUE * 0.5)",
    "negate": "(-VALUE)",
    "abs": "VALUE.abs()",
    "clamp": "VALUE.clamp(-10, 10)",
    "sigmoid": "torch.sigmoid(VALUE)",
    "softplus": "F.softplus(VALUE)",
    "nan_to_num": "torch.nan_to_num(VALUE)",
    "round": "VALUE.round()",
    "clone": "VALUE.clone()",
    "cpu": "VALUE.cpu()",
    "to a device": 'VALUE.to("cpu", non_blocking=True)',
    "float": "VALUE.float()",
    "through double": "VALUE.to(torch.float64).to(torch.float32)",
    "contiguous": "VALUE.contiguous()",
    "squeeze": "VALUE.unsqueeze(0).squeeze(0)",
    "as_tensor": "torch.as_tensor(VALUE)",
    "in place": "VALUE.clone().mul_(2)",
    "plus a detached copy": "(VALUE + VALUE.detach())",
}

# The code for a scalar, the code for any other shape, and what comes out.
ENDINGS = {
    "none": ("VALUE", "VALUE", Kind.TENSOR),
    "detach": ("VALUE.detach()", "VALUE.detach()", Kind.TENSOR),
    "detach and cpu": ("VALUE.detach().cpu()", "VALUE.detach().cpu()", Kind.TENSOR),
    "clone and detach": ("VALUE.clone().detach()", "VALUE.clone().detach()", Kind.TENSOR),
    "data": ("VALUE.data", "VALUE.data", Kind.TENSOR),
    "comparison": ("(VALUE > 0).float()", "(VALUE > 0).float()", Kind.TENSOR),
    "integer cast": ("VALUE.long().float()", "VALUE.to(torch.uint8).float()", Kind.TENSOR),
    "new tensor": ("torch.tensor(VALUE.item())", "torch.tensor(VALUE.tolist())", Kind.TENSOR),
    "item": ("VALUE.item()", "VALUE.mean().item()", Kind.NUMBER),
    "float()": ("float(VALUE)", "float(VALUE.sum())", Kind.NUMBER),
    "rounded item": ("round(VALUE.item(), 4)", "VALUE.argmax().item()", Kind.NUMBER),
    "numel": ("VALUE.numel()", "VALUE.shape[0]", Kind.NUMBER),
    "tolist": ("VALUE.tolist()", "VALUE.tolist()", Kind.ARRAY),
    "numpy": ("VALUE.detach().cpu().numpy()", "VALUE.detach().cpu().numpy()", Kind.ARRAY),
}

MEASURE = "def measure(INPUTS):\n    return VALUE"
METRIC = "class Metric:\n    def __call__(self, INPUTS):\n        return VALUE"
MATCH = code("""
    def measure(kind, INPUTS):
        match kind:
            case "value":
                return VALUE
            case _:
                raise ValueError(kind)
""")
VALUE_CALLS = {
    "inline": Snippet("VALUE"),
    "helper": Snippet("measure(INPUTS)", MEASURE),
    "callable object": Snippet("$metric(INPUTS)", METRIC, "$metric = Metric()"),
    "static method": Snippet(
        "Metrics.compute(INPUTS)",
        "class Metrics:\n    @staticmethod\n    def compute(INPUTS):\n        return VALUE",
    ),
    "lambda": Snippet("$metric(INPUTS)", setup="$metric = lambda INPUTS: VALUE"),
    "table of functions": Snippet('$metrics["main"](INPUTS)', MEASURE, '$metrics = {"main": measure}'),
    "tuple result": Snippet("measure(INPUTS)[0]", 'def measure(INPUTS):\n    return VALUE, "main"'),
    "generator": Snippet('dict(measures(INPUTS))["main"]', 'def measures(INPUTS):\n    yield "main", VALUE'),
    "match": Snippet('measure("value", INPUTS)', MATCH),
}


def step_taps(task: Task, source: Source) -> dict[str, Value]:
    taps = (LOSS_TAPS if task.has_loss else {}) | OUTPUT_TAPS | STEP_TAPS
    if source.weight:
        taps["weight norm"] = Value(f"{source.weight}.norm()", True)
    if task.backward is Backward.EACH_STEP:
        taps["clipped gradient norm"] = Value(f"nn.utils.clip_grad_norm_({source.parameters}, 1.0)", True)
    return taps


def choose_value(draft: Draft, taps: dict[str, Value], needs_tensor: bool) -> Value:
    tap = draft.choices.part("value", taps, 0.35)
    expression = tap.expression
    for slot, share in (("first operation", 0.5), ("second operation", 0.8)):
        expression = fill(draft.choices.part(slot, OPERATIONS, share), VALUE=expression)

    endings = {
        name: ending for name, ending in ENDINGS.items() if ending[2] is Kind.TENSOR or not needs_tensor
    }
    for_scalar, for_others, kind = draft.choices.part("ending", endings, 0.78)
    expression = fill(for_scalar if tap.is_scalar else for_others, VALUE=expression)

    # A helper cannot see the state.
    if "$" not in expression:
        inputs = ", ".join(dict.fromkeys(re.findall(r"\b(?:out|loss|x|y)\b", expression)))
        call = draft.choices.part("value call", VALUE_CALLS, 0.6)
        expression = draft.use(call, VALUE=expression, INPUTS=inputs)
    return Value(expression, tap.is_scalar or kind is Kind.NUMBER, kind)
