import torch
from torch import nn

model = nn.Linear(16, 16)
seen = []
model.register_forward_hook(lambda layer, args, output: seen.append(output.detach()))
for step in range(100):
    model(torch.randn(64, 16)).sum().backward()
