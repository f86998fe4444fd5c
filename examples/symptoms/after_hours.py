"""Grows with every step, and would run out of memory long before its last."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
confidences = []

for _ in range(2000):
    batch, labels = torch.randn(4096, 64), torch.randint(10, (4096,))
    logits = model(batch)
    nn.functional.cross_entropy(logits, labels).backward()
    optimizer.step()
    optimizer.zero_grad()
    confidences.append(logits.softmax(-1).amax(-1).mean())

print(torch.stack(confidences).mean())
