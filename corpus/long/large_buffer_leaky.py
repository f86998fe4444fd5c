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


recent = []
for step in range(1000):
    recent.append(train_step(torch.rand(4096, 64)))  # leak
