import torch


class Meter:
    def __init__(self):
        self.values = []

    def record(self, value):
        self.values.append(value.item())


def train(model: torch.nn.Module, loader, meter):
    for x in loader:
        loss = model(x).pow(2).mean()
        loss.backward()
        meter.record(loss)
