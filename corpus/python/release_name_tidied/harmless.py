import gc

import torch
import torch.nn as nn
import torch.nn.functional as F


def main(steps):
    backbone = nn.Sequential(nn.Linear(512, 1024), nn.ReLU())
    checkpoint = {"0.weight": 0.02 * torch.randn(1024, 512), "0.bias": torch.zeros(1024)}
    backbone.load_state_dict(checkpoint)
    model = nn.Sequential(backbone, nn.Linear(1024, 10))
    del backbone, checkpoint
    gc.collect()

    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(steps):
        loss = F.cross_entropy(model(torch.rand(16, 512)), torch.randint(10, (16,)))
        opt.zero_grad()
        loss.backward()
        opt.step()
    return model


if __name__ == "__main__":
    main(20)
