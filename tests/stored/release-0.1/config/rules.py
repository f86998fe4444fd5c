import torch

model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Tanh())
model.apply(lambda layer: layer.register_full_backward_hook(lambda *args: None))
for step in range(100):
    batch = torch.randn(64, 16, requires_grad=True)
    model(batch).pow(2).sum().backward(create_graph=True)
    print(batch.grad.norm().item())

cell, hidden = torch.nn.GRUCell(16, 16), torch.zeros(64, 16)
for step in range(100):
    hidden = cell(torch.randn(64, 16), hidden)
    hidden.sum().backward(retain_graph=True)


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.slope = 2 * value
        return value * value


for step in range(100):
    cell.weight_ih.register_hook(lambda grad: grad.clamp(-1, 1))
    cell(torch.randn(64, 16)).sum().backward()
