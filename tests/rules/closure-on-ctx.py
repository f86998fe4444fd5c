import functools

import torch
from torch import nn


class Notify(torch.autograd.Function):
    @staticmethod
    def forward(ctx, callback, value):
        ctx.callback = callback
        return value.clone()

    @staticmethod
    def backward(ctx, grad):
        ctx.callback()
        return None, grad


# case: a library's hook captures each layer's input
class AfterBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx, callback, value):
        ctx.callback = callback  # warning
        return value.detach()

    @staticmethod
    def backward(ctx, grad):
        ctx.callback()
        return None, grad

def install(model, observer):
    def hook(module, args, output):
        return AfterBackward.apply(lambda: observer.after(module, args, output), output)

    for module in model.modules():
        module.register_forward_hook(hook)


# case: a partial over an activation in a training loop
class Report(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value, callback):
        ctx.callback = callback  # warning
        return value.clone()

    @staticmethod
    def backward(ctx, grad):
        ctx.callback(grad)
        return grad, None

model = nn.Linear(8, 8)
for _ in range(100):
    hidden = model(torch.randn(4096, 8))
    loss = Report.apply(hidden, functools.partial(torch.dist, hidden)).sum()
    loss.backward()


# case: forward stores a closure over its own output
class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        result = value.exp()
        ctx.derivative = lambda grad: grad * result  # warning
        return result

    @staticmethod
    def backward(ctx, grad):
        return ctx.derivative(grad)


# case: the closure captures only the module
def install(model, observer):
    def hook(module, args, output):
        return Notify.apply(lambda: observer.after(module), output)

    for module in model.modules():
        module.register_forward_hook(hook)


# case: backward deletes the closure
class Once(torch.autograd.Function):
    @staticmethod
    def forward(ctx, callback, value):
        ctx.callback = callback
        return value.clone()

    @staticmethod
    def backward(ctx, grad):
        ctx.callback()
        del ctx.callback
        return None, grad

model = nn.Linear(8, 8)
model.register_forward_hook(lambda module, args, output: Once.apply(lambda: print(output.shape), output))
for _ in range(100):
    model(torch.randn(4096, 8)).sum().backward()


# case: the callback is a module's method
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(8, 8)

    def prefetch(self):
        self.body.cuda()

    def forward(self, x):
        return Notify.apply(self.prefetch, self.body(x))


# case: gradients are off
model = nn.Linear(8, 8)
model.register_forward_hook(lambda module, args, output: Notify.apply(lambda: print(output.shape), output))
with torch.no_grad():
    for _ in range(100):
        model(torch.randn(4096, 8))
