import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.predict = lambda batch: self.body(batch).argmax(1)

for trial in range(100):
    Net().predict(torch.randn(8, 512))
