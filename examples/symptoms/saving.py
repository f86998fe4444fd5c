"""Leaves a copy of the weights behind each time that it saves."""

import io

import torch
from torch import nn

model = nn.Sequential(nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def save(model: nn.Module) -> None:
    weights = {}

    def gather(module: nn.Module, prefix: str) -> None:
        for name, parameter in module.named_parameters(recurse=False):
            weights[prefix + name] = parameter.detach().clone()
        for name, child in module.named_children():
            gather(child, f"{prefix}{name}.")

    gather(model, "")
    torch.save(weights, io.BytesIO())


for _ in range(12):
    model(torch.randn(32, 1024)).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    save(model)
