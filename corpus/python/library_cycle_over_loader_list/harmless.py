import itertools

import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset


def make_loader():
    dataset = TensorDataset(torch.rand(256, 512), torch.randint(10, (256,)))
    return DataLoader(dataset, batch_size=64, shuffle=True)


def main(steps):
    model = nn.Linear(512, 10)
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    source_loader, target_loader = make_loader(), make_loader()
    loaders = itertools.cycle([source_loader, target_loader])
    for epoch in range(steps):
        for x, y in next(loaders):
            loss = F.cross_entropy(model(x), y)
            opt.zero_grad()
            loss.backward()
            opt.step()


if __name__ == "__main__":
    main(20)
