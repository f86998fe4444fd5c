"""Runs out of memory in its first step. The limit plays a machine with 1 GiB to spare."""

import resource
from pathlib import Path

import torch
from torch import nn

model = nn.Sequential(nn.Embedding(50_000, 64), nn.Linear(64, 50_000))
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, in_use + 2**30))

for _ in range(10):
    tokens = torch.randint(50_000, (3072,))
    logits = model(tokens)
    loss = nn.functional.cross_entropy(logits, tokens)
    loss.backward()
