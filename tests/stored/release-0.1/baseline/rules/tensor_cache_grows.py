import functools
import torch

@functools.cache
def causal_mask(batch):
    return torch.ones(len(batch), len(batch)).tril()

for step in range(100):
    mask = causal_mask(torch.randn(64, 512))
