from torch import nn

from debugging import TAPS as taps


class Block(nn.Module):
    def __init__(self, label):
        super().__init__()
        self.label, self.linear = label, nn.Linear(128, 128)

    def forward(self, x):
        x = self.linear(x).relu()
        taps.setdefault(self.label, []).append(x.detach())
        return x
