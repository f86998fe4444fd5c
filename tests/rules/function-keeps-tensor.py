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


# case: backward refills an object that the context holds
class Packed:
    def __init__(self, values):
        self.payload = values

    def take(self):
        values, self.payload = self.payload, None
        return values

    def refill(self, saved):
        self.payload = saved[0]


class Square(Function):
    @staticmethod
    def forward(ctx, value):
        shell = Packed(value.half() * 2)
        ctx.save_for_backward(shell.take())
        ctx.shells = [shell]  # warning
        return value * value

    @staticmethod
    def backward(ctx, grad):
        shell = ctx.shells[0]
        shell.refill(ctx.saved_tensors)
        return grad * shell.payload


# case: the context lets go of the refilled object
class Packed:
    def __init__(self, values):
        self.payload = values

    def take(self):
        values, self.payload = self.payload, None
        return values

    def refill(self, saved):
        self.payload = saved[0]


class Square(Function):
    @staticmethod
    def forward(ctx, value):
        shell = Packed(value.half() * 2)
        ctx.save_for_backward(shell.take())
        ctx.shells = [shell]
        return value * value

    @staticmethod
    def backward(ctx, grad):
        shell = ctx.shells[0]
        shell.refill(ctx.saved_tensors)
        ctx.shells = None
        return grad * shell.payload


# case: the refilled object is emptied again
class Packed:
    def __init__(self, values):
        self.payload = values

    def take(self):
        values, self.payload = self.payload, None
        return values

    def refill(self, saved):
        self.payload = saved[0]


class Square(Function):
    @staticmethod
    def forward(ctx, value):
        shell = Packed(value.half() * 2)
        ctx.save_for_backward(shell.take())
        ctx.shells = [shell]
        return value * value

    @staticmethod
    def backward(ctx, grad):
        shell = ctx.shells[0]
        shell.refill(ctx.saved_tensors)
        return grad * shell.take()


# case: backward refills the arguments that are not plain tensors
class Packed:
    def unload(self):
        values, self.payload = self.payload, None
        return values

    def refill(self, saved):
        self.payload = saved[0]


class Scale(Function):
    @staticmethod
    def forward(ctx, value, factor):
        shells = []
        if isinstance(factor, torch.Tensor):
            ctx.save_for_backward(factor)
        else:
            ctx.save_for_backward(factor.unload())
            shells.append(factor)
        ctx.shells = shells  # warning
        return value * 2

    @staticmethod
    def backward(ctx, grad):
        for shell in ctx.shells:
            if not isinstance(shell, torch.Tensor):
                shell.refill(ctx.saved_tensors)
        return grad * 2, None


# case: backward stores a saved tensor in the caller's own object
class Probe(Function):
    @staticmethod
    def forward(ctx, value, record):
        ctx.save_for_backward(value * 2)
        ctx.record = record
        return value * value

    @staticmethod
    def backward(ctx, grad):
        (slope,) = ctx.saved_tensors
        ctx.record.last_slope = slope
        return grad * slope, None


# case: backward refills each stage's state, and empties it again by index
class State:
    pass


class Stages(Function):
    @staticmethod
    def forward(ctx, value, stages):
        ctx.save_for_backward(value * 2)
        ctx.states = [State() for _ in stages]
        ctx.stages = stages
        return value * value

    @staticmethod
    def backward(ctx, grad):
        for state in ctx.states:
            state.slope = ctx.saved_tensors[0]
        for stage in ctx.stages:
            for index in stage.indices:
                grad = grad * ctx.states[index].slope
                ctx.states[index].slope = None
        return grad, None


# case: the edit saves the tensor for backward
class Softplus(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.slope = torch.sigmoid(x)  # note
        return nn.functional.softplus(x)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.slope

model = nn.Linear(8, 8)
for _ in range(100):
    Softplus.apply(model(torch.randn(64, 8))).sum().backward()


# case: a second save would replace the first
class Softplus(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        ctx.slope = torch.sigmoid(x)  # note, manual fix
        return nn.functional.softplus(x)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.slope * (ctx.saved_tensors[0] < 20)
