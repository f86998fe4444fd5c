import acme
import torch

layer, outputs = acme.Layer(), []
for step in range(1000):
    outputs.append(layer(torch.randn(4, 8)))
