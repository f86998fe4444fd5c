import torch

class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        result = value.exp()
        ctx.result = result
        return result

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.result
