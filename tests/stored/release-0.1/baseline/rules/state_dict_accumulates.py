import copy
import torch
from torch import nn

model, snapshots = nn.Linear(512, 512), []
for epoch in range(100):
    model(torch.randn(8, 512)).sum().backward()
    snapshots.append(copy.deepcopy(model.state_dict()))
