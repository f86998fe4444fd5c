import gc

import torch
import torch.nn as nn
import torch.nn.functional as F


def main(steps):
    embedding = nn.Embedding(100, 128)
    tokens = torch.randint(100, (64, 256))
    with torch.no_grad():
        hidden = embedding(tokens).cumsum(dim=1)
    pooled = hidden[:, -1].clone()
    del hidden
    gc.collect()

    head = nn.Linear(128, 2)
    labels = torch.randint(2, (64,))
    opt = torch.optim.SGD(head.parameters(), lr=1e-4)
    for step in range(steps):
        loss = F.cross_entropy(head(pooled), labels)
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
