"""Programs with one known finding each."""

# graph-accumulates at line 6, with an unsafe fix.
ERROR = """\
import torch

model = torch.nn.Linear(8, 8)
history = []
for step in range(1000):
    history.append(model(torch.randn(4, 8)))
print(history)
"""

# closure-recursive-capture at line 4, with a safe fix.
WARNING = """\
def snapshot(model):
    weights = {}

    def visit(module):
        for name, parameter in module.named_parameters(recurse=False):
            weights[name] = parameter.detach().clone()
        for child in module.children():
            visit(child)

    visit(model)
    return weights
"""

# function-keeps-tensor at line 6.
NOTE = """\
import torch

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.x = x
        return x * x

    @staticmethod
    def backward(ctx, upstream):
        return 2 * ctx.x * upstream

Square.apply(torch.nn.Linear(8, 8)(torch.randn(4, 8))).sum().backward()
"""
