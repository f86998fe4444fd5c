"""A training loop with two leaks. `./dev run` checks it."""

import torch
from torch import nn


class Meter:
    def __init__(self) -> None:
        self.total = torch.zeros(())

    def update(self, value: torch.Tensor) -> None:
        self.total += value


def main() -> None:
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    activations = []
    model[1].register_forward_hook(lambda module, args, output: activations.append(output))
    meter = Meter()

    for _ in range(100):
        batch, labels = torch.randn(1024, 64), torch.randint(10, (1024,))
        loss = nn.functional.cross_entropy(model(batch), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        meter.update(loss)


if __name__ == "__main__":
    main()
