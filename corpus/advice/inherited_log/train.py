import torch
from torch import nn

from base import BaseTrainer


class GanTrainer(BaseTrainer):
    def __init__(self):
        super().__init__()
        self.generator = nn.Sequential(nn.Linear(16, 512), nn.ReLU(), nn.Linear(512, 512))
        self.optimizer = torch.optim.SGD(self.generator.parameters(), 0.01)

    def step(self):
        fake = self.generator(torch.randn(128, 16))
        self.optimizer.zero_grad()
        fake.pow(2).mean().backward()
        self.optimizer.step()
        return {"sample": fake.detach().numpy(), "step": self.steps}


class Profiler:
    def __init__(self):
        self.history = []

    def tick(self, seconds):
        self.history.append(seconds)


trainer = GanTrainer()
trainer.fit(30, Profiler())
