import torch
from torch.autograd import Function


# case: the input is reused through out=
class SumExp(Function):
    @staticmethod
    def forward(ctx, logits):
        probs = logits
        torch.exp(logits, out=probs)
        ctx.save_for_backward(probs)
        return probs.sum()

    @staticmethod
    def backward(ctx, grad):
        (probs,) = ctx.saved_tensors
        result = probs
        result.mul_(grad)
        return result  # note


# case: the second of two saved inputs (torch 1.10)
class Dot(Function):
    @staticmethod
    def forward(ctx, left, right):
        ctx.save_for_backward(left, right)
        return left @ right

    @staticmethod
    def backward(ctx, grad):
        left, right = ctx.saved_tensors
        right *= grad
        return right, left * grad  # note


# case: a new tensor under hooks on every module (torch 1.10)
class Square(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.saved_tensors[0]

def watch(model, callback):
    model.apply(lambda module: module.register_full_backward_hook(callback))


# case: a saved intermediate under hooks on every module (torch 1.10)
class SumExp(Function):
    @staticmethod
    def forward(ctx, logits):
        probs = logits.exp()
        ctx.save_for_backward(probs)
        return probs.sum()

    @staticmethod
    def backward(ctx, grad):
        return ctx.saved_tensors[0].mul_(grad)

def watch(model, callback):
    model.apply(lambda module: module.register_full_backward_hook(callback))


# case: a detached input under hooks on every module (torch 1.10)
class HalfSquare(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x / 2

    @staticmethod
    def backward(ctx, grad):
        return ctx.saved_tensors[0].mul_(grad).detach()

def watch(model, callback):
    model.apply(lambda module: module.register_full_backward_hook(callback))
