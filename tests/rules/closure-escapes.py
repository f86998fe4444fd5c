import atexit
import signal
import threading
import weakref

import torch
from torch import nn


# case: an exit handler for each trial
class Trial:
    def __init__(self):
        self.model = nn.Linear(512, 512)
        atexit.register(self.save)  # error

    def save(self):
        torch.save(self.model.state_dict(), "last.pt")

for _ in range(100):
    Trial()


# case: a library's finalizer holds its own object
class Pool:
    def __init__(self):
        self.buffer = torch.empty(4096, 4096)
        weakref.finalize(self, self.close)  # warning

    def close(self):
        self.buffer = None


# case: deferred logging keeps each step's output
model, deferred = nn.Linear(8, 8), []
for _ in range(100):
    output = model(torch.randn(4096, 8))
    output.sum().backward()
    deferred.append(lambda output=output: print(output.mean()))  # error


# case: a signal has only one handler
def train(loader):
    model = nn.Linear(512, 512)
    signal.signal(signal.SIGTERM, lambda *args: torch.save(model, "last.pt"))  # note
    for batch in loader:
        model(batch).sum().backward()


# case: the exit handler is unregistered
class Trial:
    def __init__(self):
        self.model = nn.Linear(512, 512)
        atexit.register(self.close)

    def close(self):
        atexit.unregister(self.close)

for _ in range(100):
    Trial().close()


# case: a finalizer gets only what it releases
class Pool:
    def __init__(self):
        self.buffers = [torch.empty(4096, 4096)]
        weakref.finalize(self, self.buffers.clear)

for _ in range(100):
    Pool()


# case: one exit handler for the whole job
model = nn.Linear(512, 512)
atexit.register(lambda: torch.save(model.state_dict(), "last.pt"))
for _ in range(100):
    model(torch.randn(4, 512)).sum().backward()


# case: a thread saves each checkpoint and ends
model = nn.Linear(512, 512)
for epoch in range(100):
    model(torch.randn(4, 512)).sum().backward()
    weights = {name: value.clone() for name, value in model.state_dict().items()}
    threading.Thread(target=torch.save, args=(weights, f"{epoch}.pt")).start()


# case: the deferred calls are drained
model, deferred = nn.Linear(8, 8), []
for step in range(100):
    output = model(torch.randn(4096, 8))
    output.sum().backward()
    deferred.append(lambda output=output: print(output.mean()))
    while deferred:
        deferred.pop()()


# case: the deferred call captures a number
model, deferred = nn.Linear(8, 8), []
for _ in range(100):
    loss = model(torch.randn(4096, 8)).sum()
    loss.backward()
    deferred.append(lambda value=loss.item(): print(value))


# case: a table of closures by parameter leads back only to itself
class PerParameter:
    def __init__(self):
        self.clips = {}

    def __call__(self, parameters):
        for parameter in parameters:
            if parameter not in self.clips:
                self.clips[parameter] = lambda: self

import store

optimizer = PerParameter()
for _ in range(100):
    parameter = store.lookup("weight").contiguous()
    parameter.sum().backward()
    optimizer([parameter])


# case: a helper registers a finalizer for the constructor's instance
def arrange_cleanup(owner):
    weakref.finalize(owner, owner.close)  # warning

class Trial:
    def __init__(self):
        self.model = nn.Linear(512, 512)
        arrange_cleanup(self)

    def close(self):
        print("closed")
