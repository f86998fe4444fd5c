"""What turns a batch `x` into `out`, and how it is called. Both are rows of 8 numbers."""

from dataclasses import dataclass

from generator.draft import Draft, Snippet, code, fill, lines
from generator.tasks import Task


@dataclass(frozen=True)
class Source:
    setup: str
    definition: str = ""
    # What an optimizer can be given, a layer that can be hooked, and a weight. Empty if there is none.
    parameters: str = "$model.parameters()"
    layer: str = "$model"
    weight: str = ""
    prepare_input: str = ""


MLP = "nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8))"
NET = code("""
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder = nn.Linear(8, 8)
            self.head = nn.Linear(8, 8)

        def forward(self, x):
            return self.head(F.gelu(self.encoder(x)))
""")
RESIDUAL = code("""
    class Residual(nn.Module):
        def __init__(self, depth):
            super().__init__()
            self.layers = nn.ModuleList(nn.Linear(8, 8) for _ in range(depth))
            self.norm = nn.LayerNorm(8)

        def forward(self, x):
            states = []
            for layer in self.layers:
                x = x + torch.tanh(layer(x))
                states.append(x)
            return self.norm(torch.stack(states).mean(dim=0))
""")
SCALE = code("""
    class Scale(nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = nn.Parameter(torch.ones(8))

        def forward(self, x):
            return x * self.gain
""")
STANDARDIZE = code("""
    class Standardize(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("center", torch.zeros(8))

        def forward(self, x):
            return (x - self.center) / 2
""")
FACTORY = f"def build_model(device):\n    return {MLP}.to(device)"
FREEZE = (
    "def freeze(module):\n    for parameter in module.parameters():\n        parameter.requires_grad_(False)"
)
SOURCES = {
    "Linear": Source("$model = nn.Linear(8, 8)", weight="$model.weight"),
    "Sequential": Source(f"$model = {MLP}", layer="$model[0]", weight="$model[0].weight"),
    "custom module": Source("$model = Net()", NET, layer="$model.encoder", weight="$model.head.weight"),
    "ModuleList": Source("$model = Residual(2)", RESIDUAL, layer="$model.norm", weight="$model.norm.weight"),
    "own parameter": Source("$model = Scale()", SCALE, weight="$model.gain"),
    "factory": Source('$model = build_model("cpu")', FACTORY, layer="$model[2]", weight="$model[2].bias"),
    "convolution": Source(
        "$model = nn.Sequential(nn.Unflatten(1, (2, 4)), nn.Conv1d(2, 2, 1), nn.Flatten())",
        weight="$model[1].weight",
    ),
    "BatchNorm": Source("$model = nn.BatchNorm1d(8)", weight="$model.weight"),
    "deepcopy": Source("$model = copy.deepcopy(Net())", NET, layer="$model.head", weight="$model.head.bias"),
    "bare tensor": Source(
        "$weight = torch.rand(8, 8, requires_grad=True)\n"
        "$model = functools.partial(F.linear, weight=$weight)",
        parameters="[$weight]",
        layer="",
        weight="$weight",
    ),
    "frozen encoder": Source(
        "$model = Net()\n$model.encoder.requires_grad_(False)",
        NET,
        parameters="$model.head.parameters()",
        layer="$model.head",
        weight="$model.head.weight",
    ),
    "frozen": Source(f"$model = {MLP}.requires_grad_(False)", parameters=""),
    "frozen in a loop": Source(
        "$model = Net()\nfor parameter in $model.parameters():\n    parameter.requires_grad = False",
        NET,
        parameters="",
    ),
    "frozen by a helper": Source(f"$model = {MLP}\nfreeze($model)", FREEZE, parameters=""),
    "frozen, with input gradients": Source(
        f"$model = {MLP}.requires_grad_(False)", parameters="", prepare_input="x.requires_grad_(True)"
    ),
    "stateless layers": Source("$model = nn.Sequential(nn.ReLU6(), nn.Dropout(0.1))", parameters=""),
    "pooling": Source("$model = nn.AdaptiveAvgPool1d(8)", parameters=""),
    "norm without weights": Source("$model = nn.LayerNorm(8, elementwise_affine=False)", parameters=""),
    "buffers only": Source("$model = Standardize()", STANDARDIZE, parameters=""),
    "plain data": Source(
        "$model = normalize",
        "def normalize(x):\n    return (x - x.mean()) / x.std()",
        parameters="",
        layer="",
    ),
}

PREDICTOR = code("""
    class Predictor:
        def __init__(self, model):
            self.model = model

        def predict(self, batch):
            return self.model(batch)
""")
TIMED = code("""
    def timed(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            start = time.perf_counter()
            result = function(*args, **kwargs)
            logging.debug("took %.3f s", time.perf_counter() - start)
            return result

        return wrapper


    @timed
    def predict(model, batch):
        return model(batch)
""")
PREDICT = "def predict(model, batch):\n    return model(batch)"
FORWARD_CALLS = {
    "inline": Snippet("out = $model(x)"),
    "helper": Snippet("out = predict($model, x)", PREDICT),
    "decorated helper": Snippet("out = predict($model, x)", TIMED),
    "method": Snippet("out = $predictor.predict(x)", PREDICTOR, "$predictor = Predictor($model)"),
    "lambda": Snippet("out = $infer(x)", setup="$infer = lambda batch: $model(batch)"),
    "partial": Snippet("out = $infer(x)", PREDICT, "$infer = functools.partial(predict, $model)"),
    "dict of results": Snippet(
        'out = predict($model, x)["logits"]',
        'def predict(model, batch):\n    return {"logits": model(batch), "size": len(batch)}',
    ),
    "comprehension over chunks": Snippet("out = torch.cat([$model(chunk) for chunk in x.split(2)])"),
    "map over chunks": Snippet("out = torch.cat(list(map($model, x.chunk(2))))"),
    "reduce over stages": Snippet(
        "out = functools.reduce(lambda h, stage: stage(h), [$model, torch.tanh], x)"
    ),
}
OPTIMIZERS = {"SGD": "torch.optim.SGD(PARAMETERS, lr=0.001)", "Adam": "torch.optim.Adam(PARAMETERS)"}


def choose_source(draft: Draft, task: Task, needs_layer: bool) -> Source:
    sources = {
        name: source
        for name, source in SOURCES.items()
        if (source.parameters or not task.trains) and (source.layer or not needs_layer)
    }
    source = draft.choices.part("source", sources, 0.15)
    draft.model_definitions.append(source.definition)
    draft.model_setup.append(source.setup)
    if source.layer:
        draft.modules.append("$model")
    if "$optimizer" in task.update:
        optimizer = fill(draft.choices.part("optimizer", OPTIMIZERS, 0.8), PARAMETERS=source.parameters)
        draft.model_setup += [f"$optimizer = {optimizer}", task.setup]
    return source


def call_source(draft: Draft, source: Source) -> str:
    return lines(source.prepare_input, draft.use(draft.choices.part("forward call", FORWARD_CALLS, 0.55)))
