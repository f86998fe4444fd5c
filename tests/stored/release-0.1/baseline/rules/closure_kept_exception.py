import torch
from torch import nn

def step(model, batch):
    output = model(batch)
    if output.abs().max() > 1:
        raise ValueError("diverged")

model, failures = nn.Linear(16, 16), []
for _ in range(100):
    try:
        step(model, torch.randn(64, 16))
    except ValueError as error:
        failures.append(error)
