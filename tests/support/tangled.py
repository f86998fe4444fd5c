"""A small project whose findings depend on other files in every way, and random edits that switch them."""

FILES = {
    "train.py": """\
import torch
from lib import Meter, LIMIT
from lib.saving import snapshot
import extras
model = torch.nn.Linear(8, 8)
meter = Meter()
for step in range(LIMIT):
    "é😀"; loss = model(torch.randn(4, 8)).sum()
    loss.backward()
    meter.add_sample(loss)
    extras.log(model(torch.randn(4, 8)))
    snapshot(model)
""",
    "lib/__init__.py": "from .meter import *\nLIMIT = 1000\n",
    "lib/meter.py": """\
class Meter:
    def __init__(self):
        self.total = 0
    def add_sample(self, value):
        "é😀"; self.total += value
""",
    "lib/saving.py": """\
def snapshot(model):
    weights = {}
    def visit(module):
        weights[module] = module.weight.detach().clone()
        for child in module.children():
            visit(child)
    visit(model)
    return weights
""",
    "lib/net.py": """\
import torch
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 8)
        self.outputs = []
    def forward(self, x):
        self.outputs.append(self.layer(x))
        return self.layer(x)
def evaluate(recorder, batches):
    net = torch.nn.Linear(8, 8)
    for step in range(1000):
        recorder.keep_output(net(batches[step]))
""",
    "lib/tools.py": """\
kept = []
class Recorder:
    def keep_output(self, value):
        kept.append(value)
def tidy(net):
    net.other.clear()
def release(model):
    for parameter in model.parameters():
        parameter.data = __import__("torch").empty(0)
""",
    "lib/hooks.py": """\
def watch(model):
    for module in model.modules():
        module.register_full_backward_hook(lambda *arguments: None)
""",
    "lib/penalty.py": """\
def step(model, x):
    model(x).sum().backward(create_graph=True)
""",
    "lib/sinks.py": """\
class Sink:
    def put(self, value):
        pass
class Store(Sink):
    def __init__(self):
        self.items = []
    def put(self, value):
        self.items.append(value)
class Printer:
    def put(self, value):
        print(value)
def open_sink() -> Sink:
    return __import__("plugins").load()
""",
    "lib/probe.py": """\
import torch
from lib import sinks
class Probe:
    def setup(self):
        self.sink = sinks.open_sink()
    def run(self, batches):
        net = torch.nn.Linear(8, 8)
        for step in range(1000):
            self.sink.put(net(batches[step]))
""",
    "lib/session.py": """\
import torch
net, rows = torch.nn.Linear(8, 8), []
class Log:
    def __init__(self):
        self.entries = []
log = Log()
with torch.no_grad():
    for step in range(1000):
        rows.append(net(torch.randn(4, 8)))
        log.entries.append(net(torch.randn(4, 8)))
""",
    "lib/reader.py": "from lib.session import net\ndef show(log):\n    print(log.title)\n",
    "extras.py": "history = []\ndef log(value):\n    history.append(value)\n",
    "tests/test_meter.py": """\
import torch
def test_meter():
    kept = []
    for step in range(1000):
        kept.append(torch.nn.Linear(8, 8)(torch.randn(8)))
""",
}

# Each can be made and undone.
SWAPS = [
    ("+= value", "+= value.item()"),
    ("history.append(value)", "history.append(float(value))"),
    ("net.other.clear()", "net.outputs.clear()"),
    ("def keep_output", "def hold_output"),
    ("def add_sample", "def keep_output"),
    ("from .meter import *", "from .tools import Recorder as Meter"),
    ("create_graph=True", "create_graph=False"),
    ("register_full_backward_hook", "register_forward_hook"),
    ("visit(child)", "print(child)"),
    ("model = torch", "torch.set_grad_enabled(False); model = torch"),
    ("class Store(Sink)", "class Store(Printer)"),
    ("-> Sink", "-> Printer"),
    ("session import net", "session import rows"),
    ("log.title", "log.entries"),
    ("sinks.open_sink()", "sinks.Printer()"),
    ("import extras", "from lib import extras"),
    ("append(self.layer(x))", "append(self.layer(x))  # torchleak: ignore[graph-*]"),
]
TYPED = ["\n", "\r\n", "\r", " ", "(", ")", ":", "# é😀", '"', "x", "def added(): return 1\n"]


def random_edit(chance, text):
    """Where a part of the text starts and ends, and what replaces it."""
    swaps = [
        (old, new) for pair in SWAPS for old, new in (pair[::-1] if pair[1] in text else pair,) if old in text
    ]
    if swaps and chance.random() < 0.65:
        old, new = chance.choice(swaps)
        return text.index(old), text.index(old) + len(old), new
    if chance.random() < 0.5:
        return 0, 0, chance.choice(["\n", "# é😀\n", "def added(): return 1\n"])
    start = chance.randint(0, len(text))
    return start, min(len(text), start + chance.choice([0, 0, 1, 9])), chance.choice(TYPED)
