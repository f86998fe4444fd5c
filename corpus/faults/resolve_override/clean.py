import torch


class Callback:
    def on_step(self, loss):
        pass


class History(Callback):
    def __init__(self):
        self.values = []

    def on_step(self, loss):
        self.values.append(loss.item())


def train(loader, callback: Callback):
    model = torch.nn.Linear(16, 16)
    for x in loader:
        loss = model(x).pow(2).mean()
        loss.backward()
        callback.on_step(loss)
