import torch
from torch import nn


# case: a checkpoint stays through training
def main(model, optimizer, loader, path):
    checkpoint = torch.load(path, map_location="cuda")  # warning
    model.load_state_dict(checkpoint["model"])
    optimizer.load_state_dict(checkpoint["optimizer"])
    for batch in loader:
        model(batch).mean().backward()
        optimizer.step()


# case: it is loaded in a branch, and training is in another file
from engine import train_one_epoch

def main(model, optimizer, loader, resume):
    start = 0
    if resume:
        checkpoint = torch.load(resume)  # warning
        model.load_state_dict(checkpoint["model"])
        start = checkpoint["epoch"]
    for epoch in range(start, 90):
        train_one_epoch(model, optimizer, loader)
# file: engine.py
def train_one_epoch(model, optimizer, loader):
    for batch in loader:
        model(batch).mean().backward()
        optimizer.step()


# case: a script's global
model = nn.Linear(512, 512).cuda()
weights = torch.load("model.pt", map_location="cuda")  # warning
model.load_state_dict(weights)
for _ in range(100):
    model(torch.randn(4, 512, device="cuda")).sum().backward()


# case: a copy in host memory
def main(model, loader, path):
    weights = torch.load(path, map_location="cpu")  # note
    model.load_state_dict(weights)
    for batch in loader:
        model(batch).mean().backward()


# case: the name is deleted
def main(model, loader, path):
    weights = torch.load(path)
    model.load_state_dict(weights)
    del weights
    for batch in loader:
        model(batch).mean().backward()


# case: a helper loads it
def restore(model, path):
    checkpoint = torch.load(path)
    model.load_state_dict(checkpoint["model"])
    return checkpoint["epoch"]

def main(model, loader, path):
    start = restore(model, path)
    for epoch in range(start, 90):
        for batch in loader:
            model(batch).mean().backward()


# case: the weights are restored after training
def probe(model, loader, path):
    original = torch.load(path)
    model.load_state_dict(original)
    for batch in loader:
        model(batch).mean().backward()
    model.load_state_dict(original)


# case: the state dict aliases the live model
def main(model, loader):
    weights = model.state_dict()
    print(list(weights))
    for batch in loader:
        model(batch).mean().backward()


# case: the loaded file is the training data
model = nn.Linear(8, 8)
data = torch.load("train.pt")
loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(data["x"], data["y"]))
for inputs, labels in loader:
    nn.functional.cross_entropy(model(inputs), labels).backward()


# case: a loader only returns the model
def load(path):
    model = nn.Linear(512, 512)
    weights = torch.load(path)
    model.load_state_dict(weights)
    return model


# case: every trial starts from the same weights
def sweep(model, loader, path):
    initial = torch.load(path)
    for trial in range(10):
        model.load_state_dict(initial)
        for batch in loader:
            model(batch).mean().backward()


# case: the model takes over the loaded tensors
def main(model, loader, path):
    weights = torch.load(path)
    model.load_state_dict(weights, assign=True)
    for batch in loader:
        model(batch).mean().backward()


# case: a safetensors file stays through a Transformers run
from safetensors.torch import load_file
from transformers import Trainer

def main(model, path):
    weights = load_file(path, device="cuda")  # warning
    model.load_state_dict(weights)
    Trainer(model=model).train()
