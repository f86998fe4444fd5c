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


for epoch in range(3):
    for step in range(100):
        train_step(torch.rand(4096, 64))
    scores = []
    for batch in range(150):
        scores.append(model(torch.rand(4096, 64)).mean(1))  # leak
    print(torch.cat(scores).mean().item())
