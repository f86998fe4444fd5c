import types

import torch
from torch import nn


class Experiment:
    def __init__(self, config):
        self.config = config
        self.model = nn.Sequential(nn.Linear(64, 512), nn.ReLU(), nn.Linear(512, 1))
        self.results = types.SimpleNamespace(scores=[], notes=[])

    def score(self, x):
        return self.model(x).sigmoid().mean()

    def calibrate(self):
        for _ in range(10):
            self.results.scores.append(self.score(torch.randn(256, 64)) * self.config["scale"])

    def validate(self):
        results = self.results
        for index in range(30):
            results.scores += [self.score(torch.randn(256, 64))]
            results.notes += [f"batch {index}"]

    def run(self):
        getattr(self, self.config["phase"])()
        return sum(self.results.scores) / len(self.results.scores)


print(float(Experiment({"phase": "validate", "scale": 2.0}).run()))
