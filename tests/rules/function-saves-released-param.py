import torch
from torch import nn
from torch.autograd import Function


# case: a transposed weight, released in another file
class Linear(Function):
    @staticmethod
    def forward(ctx, x, weight):
        transposed = weight.t()
        ctx.save_for_backward(x, transposed)  # note
        return x @ transposed

class Layer(nn.Linear):
    def forward(self, x):
        return Linear.apply(x, self.weight)
# file: offload.py
def release(module):
    for param in module.parameters():
        param.data = torch.empty(0, dtype=param.dtype, device=param.device)


# case: a layer saves a view and then releases its weight
class Linear(Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight.T)  # warning
        return x @ weight.T

class Layer(nn.Linear):
    def forward(self, x):
        output = Linear.apply(x, self.weight)
        self.weight.data = torch.empty(0)
        return output


# case: old torch saves a copy of the weight itself (torch 1.9)
class Linear(Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight)  # warning
        return x @ weight.t()

class Layer(nn.Linear):
    def forward(self, x):
        return Linear.apply(x, self.weight)

def release(module):
    for param in module.parameters():
        param.data = torch.empty(0)


# case: newer torch saves the parameter (torch 1.10)
class Linear(Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight)
        return x @ weight.t()

class Layer(nn.Linear):
    def forward(self, x):
        return Linear.apply(x, self.weight)

def release(module):
    for param in module.parameters():
        param.data = torch.empty(0)


# case: the weight is an attribute of ctx (torch 1.9)
class Linear(Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x)
        ctx.weight = weight
        return x @ weight.t()

class Layer(nn.Linear):
    def forward(self, x):
        return Linear.apply(x, self.weight)

def release(module):
    for param in module.parameters():
        param.data = torch.empty(0)


# case: a cast of param.data is no release
class Linear(Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight.t())
        return x @ weight.t()

class Layer(nn.Linear):
    def forward(self, x):
        return Linear.apply(x, self.weight)

def to_half(module):
    for param in module.parameters():
        param.data = param.data.half()


# case: only a test releases the weight
class Linear(Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight.t())
        return x @ weight.t()

class Layer(nn.Linear):
    def forward(self, x):
        return Linear.apply(x, self.weight)
# file: tests/test_layer.py
def test_empty_weight():
    layer = nn.Linear(8, 8)
    layer.weight.data = torch.empty(0)
    assert layer.weight.numel() == 0


# case: the weight is replaced by a one-element placeholder (torch 1.9)
class Linear(Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight)  # warning
        return x @ weight.t()

class Layer(nn.Linear):
    def forward(self, x):
        return Linear.apply(x, self.weight)

def release(module):
    for param in module.parameters():
        param.data = torch.ones(1).half().to(param.device)
