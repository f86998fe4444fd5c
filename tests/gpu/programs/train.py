"""Trains on the GPU, with an operator of extension.cu in each step."""

import argparse

import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("extension")
parser.add_argument("operator")
parser.add_argument("--keep", action="store_true", help="keep each batch, which is 256 KiB")
parser.add_argument("--widen", action="store_true", help="need a larger temporary in each step")
parser.add_argument("--profile", action="store_true", help="run torch.profiler over steps 4 and 5")
options = parser.parse_args()

torch.ops.load_library(options.extension)
operator = getattr(torch.ops.leaks, options.operator)
model = torch.nn.Linear(16, 16, device="cuda")
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
profiler = torch.profiler.profile() if options.profile else None
kept = []

for step in range(24):
    if profiler and step == 4:
        profiler.start()
    batch = operator(torch.ones(4096, 16, device="cuda"))  # calls: operator
    assert batch.mean().item() == 2
    if options.keep:
        kept.append(batch)
    if options.widen:
        torch.empty((step + 1) << 24, dtype=torch.uint8, device="cuda")
    optimizer.zero_grad()
    model(batch).mean().backward()
    optimizer.step()
    if profiler and step == 5:
        profiler.stop()
