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


decoded = {}
for epoch in range(4):
    for index in range(200):
        key = epoch, index  # leak
        if key not in decoded:
            decoded[key] = torch.rand(4096, 64).mul(2).sub(1)
        train_step(decoded[key])
