import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.body.register_forward_hook(self.check)

    def check(self, layer, args, output):
        assert output.isfinite().all()

for trial in range(100):
    Net().body(torch.randn(8, 512))
