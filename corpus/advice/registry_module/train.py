import torch
from torch import nn

import debugging
from layers import Block

model = nn.Sequential(Block("first"), Block("second"))
opt = torch.optim.SGD(model.parameters(), 0.01)
for step in range(30):
    opt.zero_grad()
    model(torch.randn(512, 128)).mean().backward()
    opt.step()
print(debugging.latest("second").shape)
