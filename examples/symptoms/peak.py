"""Does not grow, but needs more memory than it should."""

import torch
from torch import nn

model = nn.Sequential(nn.Embedding(8192, 64), nn.Linear(64, 8192))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for _ in range(6):
    tokens = torch.randint(8192, (1024,))
    logits = model(tokens)
    loss = nn.functional.cross_entropy(logits, tokens)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
