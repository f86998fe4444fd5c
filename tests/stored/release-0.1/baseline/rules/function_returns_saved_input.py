import torch

class HalfSquare(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.save_for_backward(value)
        return value * value / 2

    @staticmethod
    def backward(ctx, grad):
        (value,) = ctx.saved_tensors
        return value.mul_(grad)
