import torch
from torch import nn

def step(model, batch):
    hidden = model(batch)
    hidden.register_hook(lambda grad: print((grad * hidden).sum().item()))
    hidden.sum().backward()

model = nn.Linear(16, 16)
for _ in range(100):
    step(model, torch.randn(64, 16))
