import torch
from torch import nn

cell, hidden = nn.GRUCell(16, 16), torch.zeros(64, 16)
for step in range(100):
    hidden = cell(torch.randn(64, 16), hidden)
    hidden.sum().backward(retain_graph=True)
