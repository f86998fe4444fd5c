import torch
from torch import nn

model = nn.Sequential(nn.Linear(16, 16), nn.Tanh())
for step in range(100):
    loss = model(torch.randn(64, 16)).sum()
    loss.backward(retain_graph=True)
