import torch
import torch.nn as nn


@torch.no_grad()
def main(steps):
    denoiser = nn.Conv2d(4, 4, 3, padding=1)
    x = torch.randn(16, 4, 64, 64)
    trajectory = []
    for t in range(steps):
        x = x - denoiser(x) / steps
        trajectory.append(x)  # leak
    return trajectory[-1].clamp(-1, 1)


if __name__ == "__main__":
    main(20)
