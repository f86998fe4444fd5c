import acme
import torch

model = torch.nn.Linear(64, 64)
batch = torch.randn(4096, 64)
losses, snapshots, results = [], [], []

for step in range(1000):
    loss = model(torch.randn(4096, 64)).pow(2).sum()
    acme.backpropagate(loss)
    losses.append(loss)  # graph-accumulates: graph-only
    snapshots.append(acme.full_weights(model))  # state-dict-accumulates: unbounded


def hook_a_module():
    layer = torch.nn.Linear(64, 64)
    for step in range(1000):
        layer.after_call(lambda *arguments: None)  # hook-registered-repeatedly: graph-only
        layer(torch.randn(4096, 64))


def mix(thing):
    with_tensor, with_unknown = [], []
    for step in range(1000):
        with_tensor.append(model(batch).mix_with(batch))  # graph-accumulates: unbounded
        with_unknown.append(thing.mix_with(model(batch)))


def call_what_proves_to_be_a_module(thing):
    thing.wipe()
    outputs = []
    for step in range(1000):
        outputs.append(thing(torch.randn(4096, 64)))  # graph-accumulates: unbounded


acme.Engine(lambda engine, batch: results.append(model(batch)))  # graph-accumulates: unbounded
