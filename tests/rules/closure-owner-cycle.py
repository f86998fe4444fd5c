import functools
import types
import weakref

import torch
from torch import nn


# case: a bound method is stored on each new model
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.run = self.run_eagerly  # warning

    def run_eagerly(self, x):
        return self.body(x)

for _ in range(100):
    Net().run(torch.randn(4, 512))


# case: a helper patches forward on each new model
def doubled(self, x):
    return 2 * nn.functional.linear(x, self.weight)

def patch(module):
    module.forward = types.MethodType(doubled, module)  # warning

for _ in range(100):
    model = nn.Linear(512, 512)
    patch(model)
    model(torch.randn(4, 512))


# case: a library's buffer stores a lambda over itself
class Rollout:
    def __init__(self, length):
        self.observations = torch.zeros(length, 512, 512)
        self.latest = lambda: self.observations[-1]  # note


# case: a back-pointer to each step's batch
class Cursor:
    def __init__(self, batch):
        self.batch = batch

class Batch:
    def __init__(self):
        self.images = torch.randn(64, 3, 224, 224)
        self.cursor = Cursor(self)  # warning

for _ in range(100):
    print(Batch().images.mean().item())


# case: a parameter holds a view of itself
def flatten(model):
    for param in model.parameters():
        param.flat = param.view(-1)  # warning


# case: one model for the whole job
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.run = lambda x: self.body(x)

model = Net()
for _ in range(100):
    model.run(torch.randn(4, 512)).sum().backward()


# case: a library patches forward on the caller's model
def with_autocast(forward, *args):
    with torch.autocast("cuda"):
        return forward(*args)

def prepare(model):
    model.forward = functools.partial(with_autocast, model.forward)
    return model


# case: the back-pointer is weak
class Cursor:
    def __init__(self, batch):
        self.batch = weakref.proxy(batch)

class Batch:
    def __init__(self):
        self.images = torch.randn(64, 3, 224, 224)
        self.cursor = Cursor(self)

for _ in range(100):
    print(Batch().images.mean().item())


# case: the lambda captures only a number
class Rollout:
    def __init__(self, length, scale):
        self.observations = torch.zeros(length, 512, 512)
        self.normalize = lambda x: x / scale


# case: the owner has no tensors
class Parser:
    def __init__(self):
        self.handlers = {"word": self.word}

    def word(self, text):
        return text.strip()

for _ in range(100):
    Parser()


# case: layers with cycles are built into one model
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.run = lambda x: self.body(x)

model = nn.Sequential(*[Block() for _ in range(12)])


# case: the view is detached
def flatten(model):
    for param in model.parameters():
        param.flat = param.detach().view(-1)


# case: a library's result object stores a lambda over itself
class Prediction:
    def __init__(self, model, batch):
        self.logits = nn.functional.log_softmax(model(batch), -1)
        self.best = lambda: self.logits.argmax(-1)  # warning


# case: the nodes of a linked list
class Link:
    def __init__(self, point: torch.Tensor):
        self.area = point * 2
        self.next = [self]

def ring(point):
    first, second = Link(point), Link(point)
    first.next[0], second.next[0] = second, first


# case: a method breaks the cycle when the work is done
class Stage:
    def __init__(self, x: torch.Tensor):
        self.saved = x * 2
        self.run = self.default_run

    def default_run(self):
        return self.saved

    def release(self):
        del self.run


# case: a wrapper that is made on every step around one model
class Wrapper(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner
        self.call = self.run

    def run(self, x):
        return self.inner(x)

model = nn.Linear(8, 8)
for _ in range(100):
    Wrapper(model).call(torch.randn(4, 8)).sum().backward()


# case: a dataset is built once
import collections

class Tokens(torch.utils.data.Dataset):
    def __init__(self, ids: torch.Tensor, order):
        self.ids = ids[order]
        self.weights = collections.defaultdict(self.default_weight)

    def default_weight(self):
        return len(self.ids)


# case: a factory ties its caller's model into a cycle through a closure
class Plan:
    def __init__(self, target):
        self.target = target


def accelerate(model: nn.Module):
    plan = Plan(model)

    def run(batch):
        return plan.target(batch)

    plan.run = run  # warning
    return run


# case: a factory ties one cycle through a closure and another through its result
class Plan:
    def __init__(self, target):
        self.target = target
        self.wrappers = {}


class Fast(nn.Module):
    pass


def accelerate(target):
    plan = Plan(target)
    plan.run = lambda batch: plan.target(batch)  # warning
    fast = Fast()
    if isinstance(target, nn.Module):
        plan.wrappers[id(target)] = fast
    fast.plan = plan  # warning
    return fast


# case: a factory's references back are weak
class Plan:
    def __init__(self, target):
        self.target = target
        self.wrappers = weakref.WeakValueDictionary()


class Fast(nn.Module):
    pass


def accelerate(model: nn.Module):
    plan = Plan(model)
    weak_plan = weakref.ref(plan)
    plan.run = lambda batch: weak_plan().target(batch)
    fast = Fast()
    plan.wrappers[id(model)] = fast
    fast.plan = plan
    return fast


# case: what a factory makes has a teardown
class Plan:
    def __init__(self, target):
        self.target = target

    def close(self):
        self.run = None


def accelerate(model: nn.Module):
    plan = Plan(model)
    plan.run = lambda batch: plan.target(batch)
    return plan


# case: a program calls a factory once
class Plan:
    def __init__(self, target):
        self.target = target


def accelerate(model: nn.Module):
    plan = Plan(model)
    plan.run = lambda batch: plan.target(batch)
    return plan


plan = accelerate(nn.Linear(8, 8))
plan.run(torch.randn(2, 8))


# case: a factory is reached through another function
class Plan:
    def __init__(self, target):
        self.target = target


def accelerate(model):
    plan = Plan(model)
    plan.run = lambda batch: plan.target(batch)  # warning
    return plan


def prepare(model: nn.Module):
    return accelerate(model.eval())


# case: a method ties a helper around the model that its own instance keeps anyway
class Plan:
    def __init__(self, target):
        self.target = target


class Engine:
    def __init__(self, model: nn.Module):
        self.model = model

    def plan(self):
        plan = Plan(self.model)
        plan.run = lambda batch: plan.target(batch)
        return plan


# case: a new model is patched through several wrappers
def doubled(module, x):
    return 2 * nn.functional.linear(x, module.weight)

def install(module):
    module.forward = functools.partial(doubled, module)  # warning

def prepare(module):
    install(module)

def patched(module):
    prepare(module)
    return module

def score():
    return patched(nn.Linear(512, 512))(torch.rand(4, 512)).mean().item()

def main():
    for _ in range(100):
        score()

main()


# case: a custom setter stores the reference weakly
class Store:
    def __init__(self, **fields):
        for key, value in fields.items():
            setattr(self, key, value)

    def __setattr__(self, key, value):
        self.__dict__[key] = weakref.ref(value) if key == "parent" else value

class Sample:
    def __init__(self, x):
        self.store = Store(parent=self)
        self.x = x

for _ in range(100):
    sample = Sample(torch.randn(1000))


# case: a library's object makes a table of bounds from its arguments
class Spec:
    def __init__(self, sizes: torch.Tensor):
        self.limits = sizes - 1
        self.encode = self.encode_eagerly

    def encode_eagerly(self, value):
        return value.clamp(max=self.limits)


# case: a result is either a record or the tensor itself
class Result:
    pass

def intervene(function, hidden):
    result = function(hidden)
    output = result.output if isinstance(result, Result) else result
    output = output.view(-1)
    if not isinstance(result, Result):
        return output
    result.output = output
    return result


# case: the weights are those of a library's layer that the class extends
class Scaled(torch.nn.Linear):
    def __init__(self):
        super().__init__(512, 512)
        self.act = lambda x: x.tanh() * self.in_features  # warning


for trial in range(8):
    Scaled()(torch.rand(4, 512)).sum().backward()


# case: a graph's node registers itself with inputs of unknown class
class Node:
    def __init__(self, inputs, value):
        self.users, self.inputs, self.value = {}, list(inputs), value
        for source in self.inputs:
            source.users.setdefault(self)


def trace(model: torch.nn.Module, loader, sources):
    for batch in loader:
        Node(sources(), model(batch)).value.sum().backward()
