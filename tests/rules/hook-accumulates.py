import collections

import torch
from torch import nn


# case: a recorder's list grows through training
class Recorder:
    def __init__(self):
        self.outputs = []

    def __call__(self, module, args, output):
        self.outputs.append(output.detach().cpu())  # error

model = nn.Linear(8, 8)
model.register_forward_hook(Recorder())
for _ in range(100):
    model(torch.randn(4096, 8)).sum().backward()


# case: a hook factory fills one list per layer
activations = collections.defaultdict(list)

def save(name):
    def hook(module, args, output):
        activations[name].append(output)  # error

    return hook

model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for name, layer in model.named_children():
    layer.register_forward_hook(save(name))
for _ in range(100):
    model(torch.randn(4096, 8)).sum().backward()


# case: a parameter hook collects gradients
model, gradients = nn.Linear(512, 512), []
model.weight.register_hook(lambda grad: gradients.append(grad.clone()))  # error
for _ in range(100):
    model(torch.randn(4, 512)).sum().backward()


# case: library code drops the handle
class Monitor:
    def __init__(self, layer):
        self.inputs = []
        layer.register_forward_pre_hook(self.record)

    def record(self, module, args):
        self.inputs.append(args[0].detach())  # warning


# case: the list is cleared on each step
model, outputs = nn.Linear(8, 8), []
model.register_forward_hook(lambda module, args, output: outputs.append(output))
for _ in range(100):
    outputs.clear()
    model(torch.randn(4096, 8)).sum().backward()


# case: each call overwrites its layer's entry
activations = {}

def save(name):
    def hook(module, args, output):
        activations[name] = output.detach()

    return hook

model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for name, layer in model.named_children():
    layer.register_forward_hook(save(name))
for _ in range(100):
    model(torch.randn(4096, 8)).sum().backward()


# case: only shapes and numbers are kept
model, statistics = nn.Linear(8, 8), []
model.register_forward_hook(lambda module, args, output: statistics.append((output.shape, output.std().item())))
for _ in range(100):
    model(torch.randn(4096, 8)).sum().backward()


# case: features are collected over one pass
def extract(model, loader):
    features = []
    handle = model.pool.register_forward_hook(lambda module, args, output: features.append(output.cpu()))
    with torch.no_grad():
        for batch in loader:
            model(batch)
    handle.remove()
    return torch.cat(features)


# case: forward starts a new list
class Extractor(nn.Module):
    def __init__(self, backbone):
        super().__init__()
        self.backbone = backbone
        self.features = []
        backbone.layer1.register_forward_hook(self.record)

    def record(self, module, args, output):
        self.features.append(output)

    def forward(self, x):
        self.features = []
        self.backbone(x)
        return self.features


# case: a bounded deque
model, recent = nn.Linear(8, 8), collections.deque(maxlen=4)
model.register_forward_hook(lambda module, args, output: recent.append(output.detach()))
for _ in range(100):
    model(torch.randn(4096, 8)).sum().backward()


# case: a distillation loss pops what the hook stored
student, features = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8)), []
student[0].register_forward_hook(lambda module, args, output: features.append(output))
for _ in range(100):
    output = student(torch.randn(4096, 8))
    (output.sum() + features.pop().pow(2).sum()).backward()


# case: only the first few calls are recorded
model, samples = nn.Linear(8, 8), []

def record(module, args, output):
    if len(samples) < 4:
        samples.append(output.detach())

model.register_forward_hook(record)
for _ in range(100):
    model(torch.randn(4096, 8)).sum().backward()


# case: a calibration hook keeps a running maximum
class Observer:
    def __init__(self, layer):
        self.peak = torch.zeros(())
        layer.register_forward_hook(self.observe)

    def observe(self, module, args, output):
        self.peak = torch.maximum(self.peak, output.detach().abs().max())


# case: one of several recorders is chosen, and each resets its list
import sys

class Recorder:
    def __init__(self, model):
        self.model = model
        self.seen = []
        model[0].register_forward_hook(lambda module, args, output: self.seen.append(output))

    def __call__(self, x):
        self.seen = []
        return self.model(x)

class Other(Recorder):
    pass

model = nn.Sequential(nn.Linear(8, 8))
recorder = (Recorder if sys.argv[1] else Other)(model)
for _ in range(100):
    recorder(torch.randn(4, 8)).sum().backward()


# case: the queue is drained through a property
class World:
    def __init__(self):
        self._pending = []

    @property
    def pending(self):
        return self._pending

world = World()

def flush():
    world.pending.clear()

def watch(model: nn.Module):
    model.register_forward_hook(lambda module, args, output: world.pending.append(output))


# case: the collected gradients are the function's result
def jacobian(model, x):
    x = x.clone().requires_grad_()
    scores, rows = model(x), []
    x.register_hook(lambda grad: rows.append(grad.clone()))
    for index in range(3):
        scores[:, index].sum().backward(retain_graph=True)
    stacked = rows
    return torch.stack(stacked)

print(jacobian(nn.Linear(4, 3), torch.randn(2, 4)).shape)


# case: gradients that are read after training still pile up during it
model, gradients = nn.Linear(512, 512), []
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model.weight.register_hook(lambda grad: gradients.append(grad.clone()))  # error
for _ in range(100):
    model(torch.randn(4, 512)).sum().backward()
    optimizer.step()
print(len(gradients))


# case: a wrapper resets what the hook keeps on each parameter
from privacy import wrap

def keep(module, inputs, outputs):
    for param in module.parameters():
        param.samples = [param.samples, outputs[0] * 2]

class Private:
    def zero_grad(self):
        for param in self.params:
            param.samples = None

model = nn.Linear(8, 8)
model.register_full_backward_hook(keep)
optimizer = wrap(Private)
for _ in range(100):
    optimizer.zero_grad()
    model(torch.randn(4096, 8)).sum().backward()


# case: a hook defers penalties for one last backward
import functools

model, penalties = nn.Linear(8, 8), []
model.register_forward_hook(lambda _, inputs, output: penalties.append(functools.partial(torch.mean, output)))
for _ in range(100):
    model(torch.randn(4, 8))
sum(penalty() for penalty in penalties).backward()


# case: the consumer of a generator starts the record afresh
class Record:
    outputs = ()

def keep(module, inputs, output):
    record.outputs = (*record.outputs, output)

def steps():
    for _ in range(100):
        yield model(torch.randn(4, 8)).sum()

model, record = nn.Linear(8, 8), Record()
model.register_forward_hook(keep)
for loss in steps():
    loss.backward()
    record.outputs = ()


# case: a detector clears its record before each use, and reduces the entries with a callable
class Detector:
    def __init__(self, model, layer, reduce):
        self.model, self.reduce, self.captured = model, reduce, []
        self.handle = layer.register_forward_hook(lambda _, inputs, output: self.captured.append(output))

    def sizes(self, batch):
        self.captured.clear()
        self.model(batch)
        return [self.reduce(output).shape[1] for output in self.captured]


# case: the consumer of a generator clears the table that the hook fills
model, kept = torch.nn.Linear(8, 8), {}
model.register_forward_hook(lambda module, args, output: kept.setdefault("main", []).append(output))


def outputs():
    for _ in range(100):
        yield model(torch.randn(4, 8))


for output in outputs():
    kept.clear()


# case: the consumer of a generator empties a list that the hook rebuilds
model, kept = torch.nn.Linear(8, 8), []


def capture(module, args, output):
    global kept
    kept = kept + [output]


def outputs():
    for _ in range(100):
        yield model(torch.randn(4, 8))


model.register_forward_hook(capture)
for output in outputs():
    del kept[:]


# case: the caller of a helper removes the hooks, whatever the helper's list holds
def add_hooks(model, found):
    return [layer.register_forward_hook(lambda _, args, out: found.append(out)) for layer in model.modules()]


def count_layers(model, batch):
    found = []
    handles = add_hooks(model, found) + add_hooks(model, found) + add_hooks(model, found)
    model(batch)
    for handle in handles:
        handle.remove()
    return len(found)


model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8))
count_layers(model, torch.randn(4, 8))
for step in range(100):
    model(torch.randn(4, 8)).sum().backward()


# case: the handle of a collecting hook is stored and never used
class Recorder:
    def __init__(self, layer):
        self.outputs = []
        self.handle = layer.register_forward_hook(self.record)

    def record(self, layer, args, output):
        self.outputs.append(output)  # warning


# case: a method removes the stored handle
class Recorder:
    def __init__(self, layer):
        self.outputs = []
        self.handle = layer.register_forward_hook(self.record)

    def record(self, layer, args, output):
        self.outputs.append(output)

    def close(self):
        self.handle.remove()
