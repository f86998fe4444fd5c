import gc

import torch
import torch.nn as nn
import torch.nn.functional as F


def main(steps):
    x, y = torch.rand(32, 512), torch.randint(10, (32,))
    model = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for epoch in range(3):
        loss = F.cross_entropy(model(x), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    baseline = loss.item()

    del model, optimizer, loss
    gc.collect()
    torch.cuda.empty_cache()

    small = nn.Linear(512, 10)
    small_optimizer = torch.optim.SGD(small.parameters(), lr=0.01)
    for step in range(steps):
        small_loss = F.cross_entropy(small(x), y)
        small_optimizer.zero_grad()
        small_loss.backward()
        small_optimizer.step()
    return small_loss.item() - baseline


if __name__ == "__main__":
    main(20)
