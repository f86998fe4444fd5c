import torch

model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Tanh())
model.apply(lambda layer: layer.register_full_backward_hook(lambda *args: None))  # hook-backward-cycle: unbounded
for step in range(100):
    batch = torch.randn(64, 16, requires_grad=True)
    torch.autograd.grad(model(batch).pow(2).sum(), batch, create_graph=True)


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value, weight):
        ctx.save_for_backward(weight)  # function-saves-released-param: bounded
        return value @ weight


class Offloaded(torch.nn.Linear):
    def forward(self, value):
        result = Scale.apply(value, self.weight)
        self.weight.data = torch.empty(0)
        return result
