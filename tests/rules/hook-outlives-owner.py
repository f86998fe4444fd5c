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
        layer.register_forward_hook(self.record)  # warning

    def record(self, module, args, output):
        self.activation = output.detach()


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
