import rich
import torch
from torch import nn


def main(steps):
    model = nn.Sequential(nn.Linear(16, 16), nn.Tanh())
    kept = []
    for step in range(steps):
        x = torch.rand(256, 16)
        loss = model(x).mean()
        kept.append(loss.item())
        rich.print({"loss": loss})
    print(len(kept))


if __name__ == "__main__":
    main(20)
