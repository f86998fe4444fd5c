import itertools

import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, Dataset


class Images(Dataset):
    def __len__(self):
        return 50_000

    def __getitem__(self, index):
        return torch.rand(4, 64, 64), index % 10


def main(steps):
    model = nn.Sequential(nn.Flatten(), nn.Linear(4 * 64 * 64, 10))
    opt = torch.optim.SGD(model.parameters(), lr=1e-3)
    loader = DataLoader(Images(), batch_size=16, shuffle=True)
    batches = itertools.cycle(loader)  # leak
    for step in range(steps):
        x, y = next(batches)
        loss = F.cross_entropy(model(x), y)
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
