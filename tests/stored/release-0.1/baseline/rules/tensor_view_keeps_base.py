import torch
from torch import nn

model, samples = nn.Linear(16, 16), []
with torch.no_grad():
    for step in range(100):
        output = model(torch.randn(4096, 16))
        samples.append(output[0])
