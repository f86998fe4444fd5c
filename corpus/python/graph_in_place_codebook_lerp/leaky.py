import torch
import torch.nn as nn
import torch.nn.functional as F


class Quantizer(nn.Module):
    def __init__(self, codes=64, width=32):
        super().__init__()
        self.register_buffer("codebook", torch.randn(codes, width))

    def forward(self, z):
        nearest = torch.cdist(z.detach(), self.codebook.detach()).argmin(1)
        quantized = self.codebook[nearest]
        if self.training:
            assigned = F.one_hot(nearest, len(self.codebook)).float()
            means = assigned.t() @ z / assigned.sum(0).clamp(min=1).unsqueeze(1)
            self.codebook.lerp_(means, 0.01)  # leak
        return z + (quantized - z).detach()


def main(steps):
    model = nn.Sequential(nn.Linear(16, 32), Quantizer(), nn.Linear(32, 16))
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(steps):
        x = torch.rand(4096, 16)
        loss = F.mse_loss(model(x), x)
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
