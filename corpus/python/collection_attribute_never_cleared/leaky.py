import torch
import torch.nn as nn
import torch.nn.functional as F


class Trainer:
    def __init__(self):
        self.model = nn.Linear(32, 256)
        self.opt = torch.optim.SGD(self.model.parameters(), lr=0.01)
        self.epoch_outputs = []

    def train_step(self, x, y):
        logits = self.model(x)
        loss = F.cross_entropy(logits, y)
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        self.epoch_outputs.append(logits.detach())  # leak

    def end_epoch(self):
        confidence = torch.cat(self.epoch_outputs).softmax(1).amax(1).mean().item()
        return confidence


def main(steps):
    batches = [(torch.rand(256, 32), torch.randint(256, (256,))) for _ in range(4)]
    trainer = Trainer()
    history = []
    for epoch in range(steps):
        for x, y in batches:
            trainer.train_step(x, y)
        history.append(trainer.end_epoch())
    return history


if __name__ == "__main__":
    main(20)
