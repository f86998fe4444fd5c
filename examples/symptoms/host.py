"""Grows in its DataLoader worker, where no GPU tool looks."""

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Images(Dataset):
    def __init__(self) -> None:
        self.decoded = {}

    def __len__(self) -> int:
        return 512

    def __getitem__(self, index: int) -> torch.Tensor:
        if index not in self.decoded:
            self.decoded[index] = torch.rand(256, 256)
        return self.decoded[index].mean(0)


model = nn.Linear(256, 10)
for batch in DataLoader(Images(), batch_size=8, num_workers=1):
    model(batch).square().mean().backward()
