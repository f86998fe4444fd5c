import torch
from torch import nn
from torch.autograd import Function


# case: an intermediate in library code
class Softplus(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.slope = torch.sigmoid(x)  # note
        return nn.functional.softplus(x)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.slope


# case: every step's loss is kept too
from ops import Square

model, losses = nn.Linear(8, 8), []
for _ in range(100):
    loss = Square.apply(model(torch.randn(4096, 8))).sum()
    loss.backward()
    losses.append(loss)
# file: ops.py
class Square(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.x = x  # error
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.x


# case: only numbers of the loss are kept
class Square(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.x = x
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.x

model, losses = nn.Linear(8, 8), []
for _ in range(100):
    loss = Square.apply(model(torch.randn(4096, 8))).sum()
    loss.backward()
    losses.append(loss.item())


# case: a scale and a process group
class Reverse(Function):
    @staticmethod
    def forward(ctx, x, scale, group):
        ctx.scale, ctx.group = scale, group
        return x.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        torch.distributed.all_reduce(grad, group=ctx.group)
        return -ctx.scale * grad, None, None


# case: a weight is alive anyway
class Project(Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.weight = weight
        return x @ weight

    @staticmethod
    def backward(ctx, grad):
        return grad @ ctx.weight.t(), None

layer = nn.Linear(8, 8)
for _ in range(100):
    Project.apply(layer(torch.randn(4, 8)), layer.weight).sum().backward()


# case: an input in library code
class Square(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.x = x  # note
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.x
