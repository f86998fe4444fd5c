import torch
from torch import nn


class Stream(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.GRUCell(64, 256), nn.Linear(256, 1)
        self.state = None

    def forward(self, frame):
        self.state = self.cell(frame, self.state)
        return self.head(self.state)


def frames():
    for _ in range(40):
        yield torch.randn(64, 64)


detector = Stream().eval()
alarms = 0
for frame in frames():
    alarms += int(detector(frame).max() > 0.5)
print(alarms)
