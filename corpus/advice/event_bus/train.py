from functools import partial

import torch
from torch import nn


class Events:
    def __init__(self):
        self._listeners = {}

    def on(self, event, listener):
        self._listeners.setdefault(event, []).append(listener)

    def emit(self, event):
        for listener in self._listeners.get(event, ()):
            listener()


def describe(step, output):
    print(step, float(output.mean()))


def fit(model, events):
    opt = torch.optim.SGD(model.parameters(), 0.01)
    for step in range(30):
        output = model(torch.randn(1024, 64))
        opt.zero_grad()
        output.pow(2).mean().backward()
        opt.step()
        events.on("end", partial(describe, step, output.detach()))
    events.emit("end")


fit(nn.Linear(64, 128), Events())
