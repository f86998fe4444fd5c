import torch
from torch import nn

model = nn.Sequential(nn.Linear(16, 16), nn.Tanh())
for step in range(100):
    batch = torch.randn(64, 16, requires_grad=True)
    model(batch).sum().backward(create_graph=True)
    print(batch.grad.norm().item())
