import torch
from torch import nn


class Centered(nn.Module):
    def __init__(self, width, momentum=0.9):
        super().__init__()
        self.momentum = momentum
        self.register_buffer("center", torch.zeros(width))

    def forward(self, features):
        centered = features - self.center.detach()
        if self.training:
            batch_center = features.mean(0)
            self.center = self.center * self.momentum + batch_center * (1 - self.momentum)
        return centered


model = nn.Sequential(nn.Linear(64, 128), nn.Tanh(), Centered(128), nn.Linear(128, 1))
opt = torch.optim.SGD(model.parameters(), 0.01)
for _ in range(60):
    opt.zero_grad()
    model(torch.randn(256, 64)).pow(2).mean().backward()
    opt.step()
