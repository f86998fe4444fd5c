import torch
from torch import nn


# case: hooks over apply, and another file returns a saved input (torch 1.10)
def watch(model, callback):
    model.apply(lambda module: module.register_full_backward_hook(callback))  # error
# file: loss.py
class Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx, logits):
        probs = logits
        torch.exp(logits, out=probs)
        ctx.save_for_backward(probs)
        return probs.sum()

    @staticmethod
    def backward(ctx, grad):
        (probs,) = ctx.saved_tensors
        probs.mul_(grad)
        return probs


# case: a loop over modules, and a gradient penalty (torch 1.12)
def watch(model, callback):
    for module in model.modules():
        module.register_full_backward_hook(callback)  # error

def penalty(critic, batch):
    (slope,) = torch.autograd.grad(critic(batch).sum(), batch, create_graph=True)
    return slope.norm()


# case: a recursive helper hooks every child (torch 1.12)
def watch(module, callback):
    for child in module.children():
        watch(child, callback)
    module.register_full_backward_hook(callback)  # error

def penalty(critic, batch):
    return torch.autograd.grad(critic(batch).sum(), batch, create_graph=True)[0].norm()


# case: a tensor hook stores a gradient that has a graph
def step(model):
    kept = []
    hidden = model(torch.randn(4, 8))
    hidden.register_hook(lambda grad: kept.append(grad))  # error
    torch.autograd.grad(hidden.pow(2).sum(), model.weight, create_graph=True)

model = nn.Linear(8, 8)
for _ in range(100):
    step(model)


# case: the hooks alone (torch 1.10)
def watch(model, callback):
    for module in model.modules():
        module.register_full_backward_hook(callback)  # note


# case: newer torch clears the gradient (torch 1.13)
def watch(model, callback):
    for module in model.modules():
        module.register_full_backward_hook(callback)

def penalty(critic, batch):
    return torch.autograd.grad(critic(batch).sum(), batch, create_graph=True)[0].norm()


# case: the deprecated hook keeps nothing (torch 1.10)
def watch(model, callback):
    model.apply(lambda module: module.register_backward_hook(callback))

def penalty(critic, batch):
    return torch.autograd.grad(critic(batch).sum(), batch, create_graph=True)[0].norm()


# case: only a test makes gradients with a graph (torch 1.10)
def watch(model, callback):
    model.apply(lambda module: module.register_full_backward_hook(callback))
# file: tests/test_second_order.py
def test_double_backward():
    point = torch.randn(3, requires_grad=True)
    assert torch.autograd.grad(point.pow(3).sum(), point, create_graph=True)[0].requires_grad


# case: one hooked module, and an unrelated penalty (torch 1.10)
def watch(model, callback):
    return model.head.register_full_backward_hook(callback)

def penalty(critic, batch):
    return torch.autograd.grad(critic(batch).sum(), batch, create_graph=True)[0].norm()


# case: the stored gradient is detached
def step(model):
    kept = []
    hidden = model(torch.randn(4, 8))
    hidden.register_hook(lambda grad: kept.append(grad.detach()))
    torch.autograd.grad(hidden.pow(2).sum(), model.weight, create_graph=True)

model = nn.Linear(8, 8)
for _ in range(100):
    step(model)


# case: the stored gradient is of first order
def step(model):
    kept = []
    hidden = model(torch.randn(4, 8))
    hidden.register_hook(kept.append)
    hidden.pow(2).sum().backward()

model = nn.Linear(8, 8)
for _ in range(100):
    step(model)
