import torch
from torch import nn
from torch.autograd import Function


# case: the output is inside a tuple
class Exp(Function):
    @staticmethod
    def forward(ctx, x):
        y = x.exp()
        ctx.state = (x.shape, y)  # warning
        return y

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.state[1]


# case: setup_context stores the output
class Exp(Function):
    @staticmethod
    def forward(x):
        return x.exp()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.output = output  # warning

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.output


# case: two outputs, applied from another file
from ops import sincos

model = nn.Linear(8, 8)
for _ in range(100):
    sine, cosine = sincos(model(torch.randn(4096, 8)))
    (sine + cosine).sum().backward()
# file: ops.py
class SinCos(Function):
    @staticmethod
    def forward(ctx, x):
        sine, cosine = x.sin(), x.cos()
        ctx.sine = sine  # error
        ctx.cosine = cosine  # error
        return sine, cosine

    @staticmethod
    def backward(ctx, grad_sine, grad_cosine):
        return grad_sine * ctx.cosine - grad_cosine * ctx.sine

sincos = SinCos.apply


# case: a kernel fills the stored output
import fused_kernels

class Fused(Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cuda")
    def forward(ctx, x):
        out = torch.empty_like(x)
        fused_kernels.forward(x, out)
        ctx.out = out  # warning
        return out

    @staticmethod
    def backward(ctx, grad):
        return fused_kernels.backward(grad, ctx.out)


# case: the output is saved for backward
class Exp(Function):
    @staticmethod
    def forward(ctx, x):
        y = x.exp()
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0]


# case: a copy is returned
class Exp(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.y = x.exp()
        return ctx.y.clone()

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.y


# case: the name is rebound before the return
class Scale(Function):
    @staticmethod
    def forward(ctx, x):
        y = x.exp()
        ctx.y = y
        y = y * 2
        return y

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.y * 2


# case: the stored output is not differentiable
class Sort(Function):
    @staticmethod
    def forward(ctx, x):
        values, order = x.sort()
        ctx.mark_non_differentiable(order)
        ctx.order = order
        return values, order

    @staticmethod
    def backward(ctx, grad, unused):
        return torch.zeros_like(grad).scatter(-1, ctx.order, grad)


# case: an input returned as it is gets a new tensor
class Identity(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.x = x
        return x

    @staticmethod
    def backward(ctx, grad):
        return grad


# case: only the output's metadata is kept
class Flatten(Function):
    @staticmethod
    def forward(ctx, x):
        y = x.flatten().clone()
        ctx.shape, ctx.dtype = x.shape, y.dtype
        return y

    @staticmethod
    def backward(ctx, grad):
        return grad.view(ctx.shape).to(ctx.dtype)


# case: the attribute is returned
class Sigmoid(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.output = 1 / (1 + torch.exp(-x))  # warning
        return ctx.output

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.output * (1 - ctx.output)


# case: backward pops the outputs
class Reversible(Function):
    @staticmethod
    def forward(ctx, function, passes, *args):
        result = tuple(output.detach_() for output in (function(*args),))
        ctx.outputs = [result] * passes
        return result

    @staticmethod
    def backward(ctx, *grads):
        ctx.outputs.pop()
        return (None, None, *grads)

class Block(nn.Module):
    def inner(self, x):
        return x + 1

    def forward(self, *args):
        return Reversible.apply(self.inner, 1, *args)[0]


# case: an output that may be a tuple is not detached
class Apply(Function):
    @staticmethod
    def forward(ctx, function, x):
        result = function(x)
        ctx.result = result  # warning, manual fix
        return result

    @staticmethod
    def backward(ctx, *grads):
        return None, sum(grads) * len(ctx.result)


# case: the context keeps the record whose items are the outputs
from acme import simulate


class Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx, action):
        state = simulate(action)
        ctx.state = state  # warning
        return state["position"], state["reward"]

    @staticmethod
    def backward(ctx, position_gradient, reward_gradient):
        return ctx.state.pull_back(position_gradient, reward_gradient)
