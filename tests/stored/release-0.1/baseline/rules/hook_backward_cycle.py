# torch 1.10
import torch
from torch import nn

model = nn.Sequential(nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1))
model.apply(lambda layer: layer.register_full_backward_hook(lambda *args: None))
for step in range(100):
    batch = torch.randn(64, 16, requires_grad=True)
    (slope,) = torch.autograd.grad(model(batch).pow(2).sum(), batch, create_graph=True)
