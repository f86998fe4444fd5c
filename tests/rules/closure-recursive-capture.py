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

        def visit(module, prefix=""):  # warning, safe fix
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

    def visit(module, prefix):  # warning, safe fix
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
    torch.save(nn.Linear(8, 8).state_dict(), "model.pt")
    load(nn.Linear(8, 8), "model.pt")


# case: two helpers call each other
def snapshot(model):
    weights = copy.deepcopy(model.state_dict())

    def visit(module):  # warning, safe fix
        print(len(weights))
        visit_children(module)

    def visit_children(module):
        for child in module.children():
            visit(child)

    visit(model)


# case: the recursion goes through generators that are used up
def snapshot(model):
    weights = {}

    def visit(module):  # warning, safe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            visit(child)
        return 1 + sum(visit(child) for child in module.children())

    list(visit(child) for child in model.children())
    return weights


# case: a coroutine is awaited at once
import asyncio

async def snapshot(model):
    weights = {}

    async def visit(module):  # warning, safe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            await visit(child)

    await visit(model)
    return weights


# case: a generator function is used up by a loop
def snapshot(model):
    weights = {}

    def visit(module):  # warning, safe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            yield from visit(child)
        yield module

    for module in visit(model):
        print(type(module).__name__)
    return weights


# case: another nested function makes the last call
def snapshot(model):
    weights = {}

    def visit(module):  # warning, safe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            visit(child)

    def again():
        visit(model)

    visit(model)
    again()
    return weights


# case: a coroutine is awaited later
import asyncio

async def snapshot(model):
    weights = {}

    async def visit(module):  # warning, unsafe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            await visit(child)

    pending = visit(model)
    await pending
    return weights


# case: it starts tasks that outlast it
import asyncio

async def snapshot(model):
    weights = {}

    async def visit(module):  # warning, unsafe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            tasks.append(asyncio.ensure_future(visit(child)))

    tasks = []
    await visit(model)
    while tasks:
        await tasks.pop()
    return weights


# case: it hands itself to a queue
def snapshot(model):
    weights = {}

    def visit(module):  # warning, manual fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            queue.append((visit, child))

    queue = []
    visit(model)
    while queue:
        function, child = queue.pop()
        function(child)
    return weights


# case: it hands itself to a thread
import threading

def snapshot(model):
    weights = {}

    def visit(module):  # warning, manual fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            threads.append(threading.Thread(target=visit, args=[child]))

    threads = []
    visit(model)
    while threads:
        thread = threads.pop()
        thread.start()
        thread.join()
    return weights


# case: it returns a generator that calls it
def snapshot(model):
    weights = {}

    def visit(module):  # warning, unsafe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            visit(child)
        return (visit(child) for child in module.children())

    rest = visit(model)
    list(rest)
    return weights


# case: a decorator keeps it
steps = []

def register(function):
    steps.append(function)
    return function

def snapshot(model):
    weights = {}

    @register
    def visit(module):  # warning, manual fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            visit(child)

    visit(model)
    steps[0](model)
    return weights


# case: it is looked up after the last call
def snapshot(model):
    weights = {}

    def visit(module):  # warning, unsafe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            visit(child)

    visit(model)
    eval("visit(model)")
    return weights


# case: the variables are kept, and it is called through them
def snapshot(model):
    weights = {}

    def visit(module):  # warning, unsafe fix
        for name, param in module.named_parameters(recurse=False):
            weights[name] = param.detach().clone()
        for child in module.children():
            visit(child)

    names = dict(locals())
    visit(model)
    names["visit"](model)
    return weights


# case: the last call is in the return, so the capture becomes an argument
def total(model):
    weights = copy.deepcopy(model.state_dict())

    def visit(module, depth=0):  # warning
        return len(weights) + sum(visit(child, depth=depth + 1) for child in module.children())

    return visit(model)


# case: the capture is bound again, so it cannot be an argument
def total(model):
    weights = copy.deepcopy(model.state_dict())

    def visit(module):  # warning, manual fix
        nonlocal weights
        weights = copy.deepcopy(module.state_dict())
        return len(weights) + sum(visit(child) for child in module.children())

    return visit(model)


# case: a constructor's helper captures a layer of the model
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        shared = nn.Linear(8, 8)

        def build(depth):
            return shared if depth == 0 else nn.Sequential(shared, build(depth - 1))

        self.body = build(3)


# case: options may leave most of the gathered weights out
def save(engine, path):
    torch.save(engine._zero3_consolidated_16bit_state_dict(exclude_frozen_parameters=True), path)
