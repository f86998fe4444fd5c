import torch
from torch import nn

model = nn.Linear(16, 16)
for step in range(100):
    model.weight.register_hook(lambda grad: grad.clamp(-1, 1))
    model(torch.randn(64, 16)).sum().backward()
