import torch

layer = torch.nn.Linear(8, 8)
outputs = []
for step in range(1000):
    outputs.append(layer(torch.randn(4, 8)))
