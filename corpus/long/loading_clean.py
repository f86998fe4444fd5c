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


data = [torch.randint(256, (4096, 64)).float().div(255).sub(0.5) for _ in range(400)]
outputs = []
for step in range(800):
    outputs.append(train_step(data[step % len(data)]))
    outputs.clear()
