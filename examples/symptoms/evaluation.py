"""Trains within its memory, and grows while it evaluates."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
batches = [(torch.randn(1024, 64), torch.randint(10, (1024,))) for _ in range(32)]


def evaluate() -> float:
    model.eval()
    total = torch.zeros(())
    for batch, labels in batches:
        total += nn.functional.cross_entropy(model(batch), labels)
    return total.item() / len(batches)


for _ in range(2):
    model.train()
    for batch, labels in batches:
        nn.functional.cross_entropy(model(batch), labels).backward()
        optimizer.step()
        optimizer.zero_grad()
    validation_loss = evaluate()
