import torch
import torch.nn as nn
import torch.nn.functional as F


def main(steps):
    images = torch.rand(2048, 64)
    encoder = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 32))
    opt = torch.optim.SGD(encoder.parameters(), lr=0.01)
    bank = F.normalize(torch.randn(len(images), 32))
    for step in range(steps):
        indices = torch.randperm(len(images))[:256]
        features = F.normalize(encoder(images[indices]))
        loss = F.cross_entropy(features @ bank.detach().t() / 0.1, indices)
        opt.zero_grad()
        loss.backward()
        opt.step()
        bank.index_copy_(0, indices, features.detach())


if __name__ == "__main__":
    main(20)
