import collections
import copy

import torch
from torch import nn


# case: a deep copy per epoch
model, history = nn.Linear(512, 512), []
for epoch in range(100):
    model(torch.randn(4, 512)).sum().backward()
    history.append(copy.deepcopy(model.state_dict()))  # error


# case: a helper clones every entry
def snapshot(model):
    return {name: value.clone() for name, value in model.state_dict().items()}

def train(model, loader, optimizer, epochs):
    snapshots = {}
    for epoch in range(epochs):
        for batch in loader:
            model(batch).mean().backward()
            optimizer.step()
        snapshots[epoch] = snapshot(model)  # warning
    return snapshots


# case: results keep the weights of discarded models
results = []
for trial in range(100):
    model = nn.Linear(512, 512)
    loss = model(torch.randn(4, 512)).sum()
    loss.backward()
    results.append({"loss": loss.item(), "weights": model.state_dict()})  # error


# case: a Lightning callback copies the model on every batch
import lightning as L

class Snapshots(L.Callback):
    def __init__(self):
        self.copies = []

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        self.copies.append(copy.deepcopy(module.state_dict()))  # warning


# case: only the best copy is kept
model, best, best_loss = nn.Linear(512, 512), None, float("inf")
for epoch in range(100):
    loss = model(torch.randn(4, 512)).sum()
    loss.backward()
    if loss.item() < best_loss:
        best, best_loss = copy.deepcopy(model.state_dict()), loss.item()


# case: the oldest copy is dropped
model, recent = nn.Linear(512, 512), []
for epoch in range(100):
    model(torch.randn(4, 512)).sum().backward()
    recent.append(copy.deepcopy(model.state_dict()))
    if len(recent) > 3:
        recent.pop(0)


# case: the list is cut to its tail
model, recent = nn.Linear(512, 512), []
for epoch in range(100):
    model(torch.randn(4, 512)).sum().backward()
    recent.append(copy.deepcopy(model.state_dict()))
    recent = recent[-3:]


# case: a model is built from copies of a layer
def clones(layer, count):
    layers = nn.ModuleList()
    for _ in range(count):
        layers.append(copy.deepcopy(layer))
    return layers


# case: shards are loaded to be merged
def merge(folder, ranks):
    shards = []
    for rank in range(ranks):
        shards.append(torch.load(f"{folder}/{rank}.pt"))
    return {name: torch.cat([shard[name] for shard in shards]) for name in shards[0]}


# case: state-dict surgery
def strip_prefix(model):
    renamed = collections.OrderedDict()
    for name, value in model.state_dict().items():
        renamed[name.removeprefix("module.")] = value.clone()
    return renamed


# case: a table has one slot for the best and one for the last
model, kept = nn.Linear(512, 512), {}
for epoch in range(100):
    model(torch.randn(4, 512)).sum().backward()
    kept["last"] = copy.deepcopy(model.state_dict())
    if epoch % 10 == 0:
        kept["best"] = copy.deepcopy(model.state_dict())


# case: only the paths of the checkpoints are listed
model, paths = nn.Linear(512, 512), []
for epoch in range(100):
    model(torch.randn(4, 512)).sum().backward()
    torch.save({"model": model.state_dict()}, f"{epoch}.pt")
    paths.append(f"{epoch}.pt")


# case: federated averaging uses each round's copies
model = nn.Linear(512, 512)
for round_index in range(100):
    updates = []
    for client in range(4):
        local = copy.deepcopy(model)
        local(torch.randn(4, 512)).sum().backward()
        updates.append(local.state_dict())
    model.load_state_dict({name: sum(update[name] for update in updates) / 4 for name in updates[0]})


# case: one layer's weight in each result of a batch
class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.queries = nn.Embedding(10, 8)

    def decode(self, images):
        results = []
        for index in range(len(images)):
            results.append({"image": index, "queries": self.queries.weight.clone()})
        return results


# case: clients that each start from a copy
class Client:
    def __init__(self, model):
        self.state = copy.deepcopy(model.state_dict())

def make_clients(model: nn.Module, count):
    clients = []
    for _ in range(count):
        clients.append(Client(model))
    return clients


# case: the history of one layer's weight, for a plot
model, history = nn.Linear(3, 4), []
for _ in range(100):
    model(torch.rand(3)).sum().backward()
    history.append(model.weight.data.clone())


# case: a library keeps each fold's model for its caller
class Folds:
    def __init__(self):
        self.model, self.models = torch.nn.Linear(8, 8), []

    def fit(self, count):
        for _ in range(count):
            fold = copy.deepcopy(self.model)
            fold(torch.randn(4, 8)).sum().backward()
            self.models.append(fold)  # note
