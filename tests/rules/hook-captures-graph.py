import functools
import weakref

import torch
from torch import nn


# case: a hook in forward holds its tensor
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(8, 8)

    def forward(self, x):
        hidden = self.body(x)
        hidden.register_hook(lambda grad: grad * (hidden > 0))  # warning
        return hidden


# case: a partial holds the tensor
def report(tensor, grad):
    print((tensor * grad).sum().item())

model = nn.Linear(8, 8)
for _ in range(100):
    hidden = model(torch.randn(4, 8))
    hidden.register_hook(functools.partial(report, hidden))  # error
    hidden.sum().backward()


# case: a node's hook holds a later tensor
def step(model):
    hidden = model(torch.randn(4, 8))
    output = hidden.tanh()
    hidden.grad_fn.register_hook(lambda *grads: print(output.shape))  # error
    output.sum().backward()

model = nn.Linear(8, 8)
for _ in range(100):
    step(model)


# case: a recorder stores the tensor and lends its method
class Recorder:
    def __init__(self, activation):
        self.activation = activation
        activation.register_hook(self.save)  # error

    def save(self, grad):
        self.grad = grad

model = nn.Linear(8, 8)
for _ in range(100):
    hidden = model(torch.randn(4, 8))
    Recorder(hidden)
    hidden.sum().backward()


# case: a leaf's cycle is collectable
def step(model):
    batch = torch.randn(4096, 8, requires_grad=True)
    batch.register_hook(lambda grad: grad * batch.sign())  # warning
    model(batch).sum().backward()

model = nn.Linear(8, 8)
for _ in range(100):
    step(model)


# case: the hook holds a mask
def step(model, batch):
    hidden = model(batch)
    mask = hidden > 0
    hidden.register_hook(lambda grad: grad * mask)
    hidden.sum().backward()


# case: the hook holds an earlier tensor
def step(model, batch):
    hidden = model(batch)
    output = hidden.tanh()
    output.register_hook(lambda grad: grad * hidden.sign())
    output.sum().backward()


# case: the hook holds a weak reference
def step(model, batch):
    hidden = model(batch)
    reference = weakref.ref(hidden)
    hidden.register_hook(lambda grad: print(reference() is None))
    hidden.sum().backward()


# case: the hook is removed after backward
def step(model, batch):
    hidden = model(batch)
    handle = hidden.register_hook(lambda grad: grad * hidden.sign())
    hidden.sum().backward()
    handle.remove()


# case: a loop rebinds the captured variable
model = nn.Linear(8, 8)
for _ in range(100):
    hidden = model(torch.randn(4, 8))
    hidden.register_hook(lambda grad: grad * hidden.sign())
    hidden.sum().backward()


# case: the module's method keeps only the gradient
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(8, 8)

    def save(self, grad):
        self.grad = grad

    def forward(self, x):
        hidden = self.body(x)
        hidden.register_hook(self.save)
        return hidden


# case: a hook on a layer's trainable tensor lasts as long as the layer
class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        scale = self.scale = torch.ones(8, 8, requires_grad=True)
        scale.register_hook(lambda gradient: gradient * scale.shape[0])


# case: a mask needs no graph, so the hook gets a detached tensor
def masked(model, batch):
    output = torch.tanh(model(batch))
    output.register_hook(lambda grad: grad * (output > 0))  # error
    return output

model = nn.Linear(8, 8)
for _ in range(100):
    masked(model, torch.randn(64, 8)).sum().backward()


# case: a second derivative goes through the hook
def scaled(model, batch):
    output = torch.tanh(model(batch))
    output.register_hook(lambda grad: grad * output)  # error, manual fix
    return output

model = nn.Linear(8, 8)
for _ in range(100):
    (slope,) = torch.autograd.grad(scaled(model, torch.randn(64, 8)).sum(), model.weight, create_graph=True)
    slope.norm().backward()
