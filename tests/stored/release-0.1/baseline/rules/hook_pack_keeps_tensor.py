import torch
from torch import nn

def pack(tensor):
    return tensor

model = nn.Sequential(nn.Linear(16, 16), nn.Tanh())
for step in range(100):
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda packed: packed):
        score = model(torch.randn(64, 16)).mean().item()
