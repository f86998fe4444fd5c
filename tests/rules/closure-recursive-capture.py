import copy

import torch
from torch import nn


# case: a method consolidates gathered copies
import deepspeed

class Engine:
    def __init__(self, module):
        self.module = module

    def consolidate(self):
        weights = {}

        def visit(module, prefix=""):  # warning
            with deepspeed.zero.GatheredParameters(list(module.parameters(recurse=False))):
                for name, param in module.named_parameters(recurse=False):
                    weights[prefix + name] = param.detach().cpu()
            for name, child in module.named_children():
                visit(child, prefix + name + ".")

        visit(self.module)
        return weights


# case: a loader captures the checkpoint
def load(model, path):
    weights = torch.load(path)

    def visit(module, prefix):  # warning
        module._load_from_state_dict(weights, prefix, {}, True, [], [], [])
        for name, child in module.named_children():
            visit(child, prefix + name + ".")

    visit(model, "")


# case: the recursion captures an activation
def step(model):
    hidden = model(torch.randn(4096, 8))

    def power(exponent):  # warning
        return hidden if exponent == 1 else hidden * power(exponent - 1)

    return power(3).sum()

model = nn.Linear(8, 8)
for _ in range(100):
    step(model).backward()


# case: the name is cleared in a finally
def load(model, path):
    weights = torch.load(path)

    def visit(module):
        module.load_state_dict(weights, strict=False)
        for child in module.children():
            visit(child)

    try:
        visit(model)
    finally:
        visit = None


# case: the entries alias live parameters
def collect(model):
    found = {}

    def visit(module, prefix):
        for name, param in module.named_parameters(recurse=False):
            found[prefix + name] = param.detach()
        for name, child in module.named_children():
            visit(child, prefix + name + ".")

    visit(model, "")
    return found


# case: a tree map captures only a device
def to_device(batch, device):
    def move(item):
        if isinstance(item, dict):
            return {key: move(value) for key, value in item.items()}
        return item.to(device)

    return move(batch)


# case: the helper does not call itself
def snapshot(model):
    weights = {}

    def keep(name, param):
        weights[name] = param.detach().clone()

    for name, param in model.named_parameters():
        keep(name, param)
    return weights


# case: a program loads once
def load(model, path):
    weights = torch.load(path)

    def visit(module):
        module.load_state_dict(weights, strict=False)
        for child in module.children():
            visit(child)

    visit(model)

if __name__ == "__main__":
    load(nn.Linear(8, 8), "model.pt")


# case: two helpers call each other
def snapshot(model):
    weights = copy.deepcopy(model.state_dict())

    def visit(module):  # warning
        print(len(weights))
        visit_children(module)

    def visit_children(module):
        for child in module.children():
            visit(child)

    visit(model)
