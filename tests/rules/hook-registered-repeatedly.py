import torch
from torch import nn


# case: a parameter hook in the training loop
def train(model, loader):
    for batch in loader:
        for param in model.parameters():
            param.register_hook(lambda grad: grad.clamp(-1, 1))  # warning
        model(batch).mean().backward()


# case: forward hooks its own child
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(8, 8)

    def forward(self, x):
        self.body.register_forward_hook(lambda module, args, output: output * 2)  # warning
        return self.body(x)


# case: a helper in another file adds a hook with its own mask
from pruning import mask_gradient

model = nn.Linear(512, 512)
for _ in range(100):
    mask_gradient(model.weight, torch.rand(512, 512))
    model(torch.randn(4, 512)).sum().backward()
# file: pruning.py
def mask_gradient(param, mask):
    param.register_hook(lambda grad: grad * mask)  # error


# case: Lightning's training_step adds a hook
import lightning as L

class Classifier(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Linear(8, 2)

    def training_step(self, batch, index):
        self.net.weight.register_hook(torch.nan_to_num)  # warning
        return self.net(batch).mean()


# case: one hook per layer
def watch(model):
    for name, module in model.named_modules():
        module.register_forward_hook(lambda module, args, output, name=name: print(name, output.shape))


# case: the hook dies with each step's tensor
def train(model, loader):
    for batch in loader:
        output = model(batch)
        output.register_hook(lambda grad: grad.clamp(-1, 1))
        output.mean().backward()


# case: the hook is removed on each step
def train(model, loader):
    for batch in loader:
        with model.register_forward_hook(lambda module, args, output: output * 2):
            model(batch).mean().backward()


# case: a flag lets it run once
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(8, 8)
        self.hooked = False

    def forward(self, x):
        if not self.hooked:
            self.body.weight.register_hook(torch.nan_to_num)
            self.hooked = True
        return self.body(x)


# case: only the first step registers
def train(model, loader):
    for step, batch in enumerate(loader):
        if step == 0:
            model.register_forward_hook(lambda module, args, output: output * 2)
        model(batch).mean().backward()


# case: each trial has a new model
for _ in range(100):
    model = nn.Linear(8, 8)
    model.weight.register_hook(torch.nan_to_num)
    model(torch.randn(4, 8)).sum().backward()


# case: the previous hook is removed first
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(8, 8)
        self.handle = None

    def forward(self, x):
        if self.handle is not None:
            self.handle.remove()
        self.handle = self.body.weight.register_hook(torch.nan_to_num)
        return self.body(x)


# case: a Lightning module registers in its set-up
import lightning as L

class Classifier(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Linear(8, 2)

    def on_fit_start(self):
        self.net.weight.register_hook(torch.nan_to_num)

    def training_step(self, batch, index):
        return self.net(batch).mean()


# case: a list of handles is removed after each step
def train(model, loader):
    for batch in loader:
        handles = [layer.register_forward_hook(print) for layer in model.children()]
        model(batch).mean().backward()
        for handle in handles:
            handle.remove()


# case: the handle is overwritten on each step
def train(model, loader):
    for batch in loader:
        handle = model.register_forward_hook(print)  # warning
        model(batch).mean().backward()
    handle.remove()


# case: a wrapper swaps the parameters on every call
def prepare(module, args):
    for name, parameter in module.named_parameters():
        parameter.register_hook(lambda gradient: gradient)
        delattr(module, name)
        setattr(module, name, nn.Parameter(parameter.detach()))

def wrap(model: nn.Module):
    model.register_forward_pre_hook(prepare)


# case: an optimizer's constructor takes a first step
class Sharded:
    def __init__(self, model: nn.Module, optimizer: torch.optim.Optimizer):
        optimizer.step()
        for parameter in model.parameters():
            parameter.register_hook(lambda gradient: gradient)

class Engine:
    def __init__(self, model, optimizer):
        self.model, self.optimizer = model, optimizer

    def configure(self):
        Sharded(self.model, self.optimizer)


# case: a table records which parameters are hooked
def install(module):
    hooked = {}

    def before(module, args):
        for name, param in module.named_parameters():
            if hooked.get(name) is not param:
                param.register_post_accumulate_grad_hook(print)
                hooked[name] = param

    module.register_forward_pre_hook(before)

model = nn.Linear(4, 4)
install(model)
for _ in range(10):
    model(torch.randn(2, 4)).sum().backward()


# case: the loop skips what a set has seen, and a helper registers
def watch(param):
    param.register_hook(torch.nan_to_num)

def train(model, loader):
    seen = set()
    for batch in loader:
        for param in model.parameters():
            if id(param) in seen:
                continue
            seen.add(id(param))
            watch(param)
        model(batch).mean().backward()


# case: the test reads nothing that the registration records
def train(model, loader, log):
    for batch in loader:
        if model.training:
            model.register_forward_hook(lambda module, args, output: output * 2)  # warning, manual fix
            log.append(1)
        model(batch).mean().backward()


# case: a context manager pops and removes its handles
class Capture:
    def __init__(self, layers):
        self.layers = layers
        self.outputs = {}

    def save(self, module, args, output):
        self.outputs[module] = output.detach()

    def __enter__(self):
        self.handles = [layer.register_forward_hook(self.save) for layer in self.layers]

    def __exit__(self, *error):
        while self.handles:
            self.handles.pop().remove()

body, head = nn.Linear(16, 16), nn.Linear(16, 1)
for _ in range(100):
    with Capture([body, head]):
        head(body(torch.rand(256, 16))).mean().backward()


# case: code after the loop may read the global that the hook fills
model = nn.Linear(8, 8)
for _ in range(100):
    found = {}
    model.register_forward_hook(lambda module, args, output: found.update(last=output.detach()))  # warning, manual fix
    model(torch.randn(64, 8)).sum().backward()


# case: each call lists new handles, and removes none
def score(model, batch):
    found = []
    handles = [layer.register_forward_hook(lambda module, args, output: found.append(output.detach())) for layer in model]  # error
    model(batch)
    return found[0].mean().item() * len(handles)

model = nn.Sequential(nn.Linear(8, 8))
for _ in range(100):
    score(model, torch.randn(64, 8))


# case: the hook's own entry shows that it is registered
class Extractor:
    def __init__(self):
        self.model = nn.Linear(8, 8)
        self.features = {}

    def extract(self, batch):
        def record(module, args, output):
            self.features["last"] = output.detach()

        if "last" not in self.features:
            self.model.register_forward_hook(record)
        self.model(batch)
        return self.features["last"]


# case: a layer that is found and hooked on first use
class Extractor(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model, self.last = model, None

    def forward(self, x):
        if self.last is None:
            object.__setattr__(self, "last", dict(self.model.named_modules())["1"])
            self.last.register_forward_hook(lambda *_: None)
        return self.model(x)

extractor = Extractor(nn.Sequential(nn.Linear(8, 8), nn.Tanh()))
for _ in range(100):
    extractor(torch.rand(4, 8)).sum().backward()


# case: a probe on each step, whose handle only it has
class Probe:
    def __init__(self, layer):
        self.handle = layer.register_forward_hook(self.observe)  # warning

    def observe(self, module, inputs, output):
        self.shape = output.shape

    def remove(self):
        self.handle.remove()

model = nn.Linear(8, 8)
for _ in range(100):
    Probe(model)
    model(torch.rand(4, 8))


# case: a trainer hooks the parameters once, before all its epochs
class Trainer:
    def __init__(self, optimizer):
        self.model, self.optimizer = torch.nn.Linear(8, 8), optimizer

    def train(self, loader, epochs):
        self.model.weight.register_hook(lambda grad: grad.clamp(-1, 1))
        for _ in range(epochs):
            for batch in loader:
                self.model(batch).sum().backward()
                self.optimizer.step()
