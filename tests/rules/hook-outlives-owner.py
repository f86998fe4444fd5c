import contextlib

import torch
from torch import nn


# case: a one-off probe stays on the caller's model
def features(model, batch):
    found = {}

    def record(module, args, output):
        found["last"] = output.detach()

    model.register_forward_hook(record)  # warning
    model(batch)
    return found["last"]


# case: an explainer is kept alive by its own hook
class GradCam:
    def __init__(self, layer):
        self.activations = []
        layer.register_forward_hook(self.record)  # warning

    def record(self, module, args, output):
        self.activations.append(output.detach())

    def explain(self, model, batch):
        self.activations = []
        model(batch)
        return self.activations[-1].mean()


# case: a recorder that overwrites its record
class Features:
    def __init__(self, layer):
        layer.register_forward_hook(self.record)  # note

    def record(self, module, args, output):
        self.activation = output.detach()


# case: such a recorder is made for each step
class Features:
    def __init__(self, layer):
        layer.register_forward_hook(self.record)  # warning

    def record(self, module, args, output):
        self.activation = output.detach()


def explain(model, loader):
    for batch in loader:
        Features(model)
        model(batch).sum().backward()


# case: an exception would skip the removal
def features(model, batch):
    found = []
    handle = model.register_forward_hook(lambda module, args, output: found.append(output.detach()))  # warning
    model(batch)
    handle.remove()
    return found


# case: under a top level, the exception that would skip the removal ends the process
def features(model, batch):
    found = []
    handle = model.register_forward_hook(lambda module, args, output: found.append(output.detach()))
    model(batch)
    handle.remove()
    return found

features(nn.Linear(8, 8), torch.ones(8))


# case: the hook is removed in a finally
def features(model, batch):
    found = []
    handle = model.register_forward_hook(lambda module, args, output: found.append(output.detach()))
    try:
        model(batch)
    finally:
        handle.remove()
    return found


# case: a context manager removes the hooks
@contextlib.contextmanager
def recording(model):
    found = {}
    handles = [
        layer.register_forward_hook(lambda module, args, output: found.update({module: output.detach()}))
        for layer in model.children()
    ]
    try:
        yield found
    finally:
        for handle in handles:
            handle.remove()


# case: the handle is returned
def steer(model):
    direction = torch.randn(4096, 4096)
    return model.register_forward_hook(lambda module, args, output: output @ direction)


# case: the handle goes to a registry
class GradCam:
    def __init__(self, layer, registry):
        registry.track(layer.register_forward_hook(self.record))

    def record(self, module, args, output):
        self.activation = output.detach()


# case: a pruning mask is installed for good
def prune(layer):
    mask = torch.rand(512, 512) > 0.5
    layer.register_forward_hook(lambda module, args, output: output * mask)


# case: the hook holds no tensors
def enable_input_gradients(model):
    model.register_forward_hook(lambda module, args, output: output.requires_grad_(True))


# case: a steering vector stays after its run
def steer(model, batch):
    direction = torch.randn(4096, 4096)
    model.register_forward_hook(lambda module, args, output: output @ direction)  # warning
    return model(batch)


# case: a hook that counts its calls holds no tensor
class Style:
    def apply_to(self, module: nn.Module):
        module.register_forward_pre_hook(lambda _, inputs: self.count())

    def count(self):
        self.environment.calls += 1

def parallelize(module: nn.Module):
    Style().apply_to(module)


# case: the handles are listed, and never removed
def embeddings(model, batch):
    found = []

    def record(module, args, output):
        found.append(output.clone())

    handles = []
    for module in model.modules():
        handles.append(module.register_forward_hook(record))  # warning
    with torch.no_grad():
        model(batch)
    return found


# case: a comprehension lists the handles
def embeddings(model, batch):
    found = []

    def record(module, args, output):
        found.append(output.detach())

    handles = [module.register_forward_hook(record) for module in model.modules()]  # warning
    model(batch)
    return len(handles), torch.cat(found)


# case: a loop drops its handles
def widths(model, batch):
    found = []
    for module in model.modules():
        module.register_forward_hook(lambda module, args, output: found.append(output.detach()))  # warning
    model(batch)
    return [output.shape[-1] for output in found]


# case: the handles are in a dict, and unknown code runs the model
from harness import evaluate

def inputs(model, data):
    found, handles = [], {}
    for name, module in model.named_modules():
        handles[name] = module.register_forward_pre_hook(lambda module, args: found.append(args[0].cpu()))  # warning, manual fix
    evaluate(model, data)
    return found


# case: the hooks are registered through apply
def embeddings(model, batch):
    found, handles = [], []

    def watch(module):
        handles.append(module.register_forward_hook(lambda module, args, output: found.append(output)))  # warning, manual fix

    model.apply(watch)
    model(batch)
    return found


# case: a helper registers the hooks, and its caller drops the handles
def watch(model, found):
    return [
        module.register_forward_hook(lambda module, args, output: found.append(output.detach()))  # warning, manual fix
        for module in model.modules()
    ]

def embeddings(model, batch):
    found = []
    watch(model, found)
    model(batch)
    return found


# case: a program goes on to train a model that a probe left hooked
def features(model, batch):
    found = []
    model.register_forward_hook(lambda module, args, output: found.append(output.detach()))  # warning
    model(batch)
    return found[0]

model = nn.Linear(8, 8)
print(features(model, torch.ones(8)).shape)
for _ in range(100):
    model(torch.randn(64, 8)).sum().backward()


# case: each layer in turn is hooked for calibration
import collections
import functools

def calibrate(model, inputs):
    for index in range(len(model.layers)):
        layer = model.layers[index].cuda()
        linears = {name: module for name, module in layer.named_modules()}

        def record(module, args, output, name, into):
            into[name].append(args[0].detach().cpu())

        found, handles = collections.defaultdict(list), []
        for name in linears:
            handles.append(
                linears[name].register_forward_hook(functools.partial(record, name=name, into=found))  # warning
            )
        inputs = layer(inputs)[0]
        print({name: torch.cat(parts).mean() for name, parts in found.items()})


# case: an exception would skip the removal of several hooks
def features(model, batch):
    found = []
    first = model.register_forward_pre_hook(lambda module, args: found.append(args[0] * 2))  # warning
    second = model.register_forward_hook(lambda module, args, output: found.append(output.detach()))  # warning
    with torch.no_grad():
        # The result is not needed.
        model(
            batch,
        )

    first.remove()
    second.remove()
    return found


# case: indenting would change a string
def features(model, batch):
    found = []
    handle = model.register_forward_hook(lambda module, args, output: found.append(output.detach()))  # warning, manual fix
    model(batch)
    print("""done
    with the batch""")
    handle.remove()
    return found


# case: the caller may go on reading what the hook collects
def watch(model, example):
    found = []
    model.register_forward_hook(lambda module, args, output: found.append(output.detach()))  # warning, manual fix
    model(example)
    return found


# case: a helper removes the listed handles
def release(handles):
    while handles:
        handles.pop().remove()

def embeddings(model, batch):
    found, handles = [], []
    for module in model.modules():
        handles.append(module.register_forward_hook(lambda module, args, output: found.append(output.detach())))
    try:
        model(batch)
    finally:
        release(handles)
    return found


# case: a closure that removes the handles is returned
def watch(model, example):
    found = []
    handles = [module.register_forward_hook(lambda module, args, output: found.append(output)) for module in model.modules()]
    model(example)
    return found, lambda: [handle.remove() for handle in handles]


# case: the hooked model dies with the function
def embeddings(batch):
    model, found, handles = nn.Sequential(nn.Linear(8, 8)), [], []
    for module in model.modules():
        handles.append(module.register_forward_hook(lambda module, args, output: found.append(output.detach())))
    model(batch)
    return found


# case: the handle is never used, and the list's name is bound again
def features(model, batches):
    found = []

    def record(module, args, output):
        found.append(output.detach())

    handle = model.register_forward_hook(record)  # warning
    with torch.no_grad():
        for batch in batches:
            model(batch)
    found = torch.cat(found)
    return found.mean()

print(features(nn.Linear(8, 8), torch.ones(4, 8, 8)))


# case: the layer is moved to a device before it is hooked
def calibrate(model, inputs, device):
    for index in range(len(model.layers)):
        layer, found = model.layers[index].to(device), []
        handles = [layer.register_forward_hook(lambda module, args, output: found.append(output.detach()))]  # warning
        inputs = layer(inputs)


# case: nothing shows that the hooked layer is a part of the model
from zoo import load

def features(model, layer, batches):
    found = []

    def record(module, args, output):
        found.append(output.detach())

    handle = layer.register_forward_hook(record)  # warning, manual fix
    for batch in batches:
        model(batch)
    found = torch.cat(found)
    return found.mean()

model, layer = load()
features(model, layer, torch.ones(4, 8, 8))


# case: a program ends with the function that left the hook
def run(model):
    kept = []
    handle = model.register_forward_hook(lambda module, args, output: kept.append(output))
    for _ in range(4):
        model(torch.randn(4, 8))
    torch.stack(kept).mean().backward()


run(torch.nn.Linear(8, 8))


# case: a generator's manager has no finally
import contextlib


@contextlib.contextmanager
def recording(layer):
    outputs = []
    handle = layer.register_forward_hook(lambda _, args, output: outputs.append(output))  # warning
    yield outputs
    handle.remove()


# case: a loop catches the error that skips the removal
def steer(model, direction):
    handle = model.register_forward_hook(lambda _, args, output: output + direction)  # warning
    score = model(torch.randn(4, 8)).sum().item()
    handle.remove()
    return score


model = torch.nn.Linear(8, 8)
for _ in range(10):
    try:
        steer(model, torch.randn(4, 8))
    except ValueError:
        continue


# case: helpers add and remove the caller's hooks around a call that may raise
class Point(torch.nn.Module):
    def add_hook(self, hook):
        self.handles.append(self.register_forward_hook(lambda _, args, output: hook(output)))

    def remove_hooks(self):
        for handle in self.handles:
            handle.remove()


class Root(torch.nn.Module):
    def reset(self):
        for point in self.points.values():
            point.remove_hooks()

    def run_with_hook(self, batch, name, hook):
        self.points[name].add_hook(hook)
        output = self.forward(batch)
        self.reset()  # warning
        return output


# case: a hook counts calls under names that it joins from texts
class Counter:
    def __init__(self):
        self.calls = {}

    def watch(self, model):
        def count(layer, args, output):
            self.calls[layer.label + ".output"] = 1

        model.register_forward_hook(count)


# case: the helper returns no handle, so the guarded removal never runs
class Point(torch.nn.Module):
    def watch(self, hook):
        self.handles.append(self.register_forward_hook(hook))


def record(model, batch):
    outputs, handles = [], []
    for point in model.points.values():
        handle = point.watch(lambda _, args, output: outputs.append(output))  # warning
        handles.append(handle)
    model(batch).sum().backward()
    for handle in handles:
        if handle is not None:
            handle.remove()
    return outputs


# case: the model's own clean-up makes up for the missing handle
class Point(torch.nn.Module):
    def watch(self, hook):
        self.handles.append(self.register_forward_hook(hook))

    def forget(self):
        for handle in self.handles:
            handle.remove()


def record(model, batch):
    handle = model.point.watch(lambda _, args, output: print(output.shape))
    try:
        model(batch).sum().backward()
    finally:
        if handle is not None:
            handle.remove()
        model.point.forget()
