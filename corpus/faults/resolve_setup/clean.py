import torch


class Meter:
    def __init__(self):
        self.values = []

    def update(self, value):
        self.values.append(value.item())


class Trainer:
    def __init__(self):
        self.model = torch.nn.Linear(16, 16)

    def setup(self):
        self.meter = Meter()

    def step(self, x):
        loss = self.model(x).pow(2).mean()
        loss.backward()
        self.meter.update(loss)
