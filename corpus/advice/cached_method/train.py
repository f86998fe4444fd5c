from functools import lru_cache

import torch
from torch import nn


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(32, 32)

    @staticmethod
    @lru_cache(None)
    def causal_mask(lengths):
        return torch.ones(256, 256).tril() * lengths.max()

    def forward(self, x, lengths):
        return self.causal_mask(lengths) @ self.layer(x)


encoder = Encoder()
opt = torch.optim.SGD(encoder.parameters(), 1e-6)
for _ in range(32):
    opt.zero_grad()
    encoder(torch.randn(256, 32), torch.tensor([3, 5])).mean().backward()
    opt.step()
