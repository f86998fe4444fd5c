import torch
from torch import nn

model, total = nn.Linear(16, 16), 0
for step in range(100):
    loss = model(torch.randn(64, 16)).pow(2).mean()
    loss.backward()
    total += loss
print(total / 100)
