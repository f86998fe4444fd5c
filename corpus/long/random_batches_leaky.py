import torch
from torch import nn

model = nn.Linear(64, 64)
opt = torch.optim.SGD(model.parameters(), lr=0.01)


def train_step(x):
    opt.zero_grad()
    out = model(x)
    out.pow(2).mean().backward()
    opt.step()
    return out.detach()


outputs = []
for step in range(400):
    rows = int(torch.randn(()).exp().mul(2048).clamp(1, 40_000))
    outputs.append(train_step(torch.rand(rows, 64)))  # leak
