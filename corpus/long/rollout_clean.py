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


returns = []
for episode in range(12):
    state, total = torch.rand(2048, 64), 0
    for move in range(100):
        state = model(state).tanh()
        total = total + state.pow(2).mean()
    opt.zero_grad()
    total.backward()
    opt.step()
    returns.append(total.item())
