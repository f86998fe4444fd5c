import torch

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.slope = 2 * value
        return value * value

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.slope
