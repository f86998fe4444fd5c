import torch
from torch import nn


# case: a checkpoint stays through training
def main(model, optimizer, loader, path):
    checkpoint = torch.load(path, map_location="cuda")  # warning, safe fix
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
        checkpoint = torch.load(resume)  # warning, safe fix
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
torch.save(model.state_dict(), "model.pt")
weights = torch.load("model.pt", map_location="cuda")  # warning, unsafe fix
model.load_state_dict(weights)
for _ in range(100):
    model(torch.randn(4, 512, device="cuda")).sum().backward()


# case: a copy in host memory
def main(model, loader, path):
    weights = torch.load(path, map_location="cpu")  # note, safe fix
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
    weights = load_file(path, device="cuda")  # warning, safe fix
    model.load_state_dict(weights)
    Trainer(model=model).train()


# case: it is read in a message and in expressions that are over by then
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, safe fix
    model.load_state_dict(checkpoint["model"])
    assert "epoch" in checkpoint, f"only {list(checkpoint)}"
    print(sum(len(checkpoint[key]) for key in ["model"]), ", ".join(str(checkpoint[key]) for key in ["epoch"]))
    print([checkpoint[key] for key in ["epoch"]], *(checkpoint[key] for key in ["epoch"]))
    for epoch in (checkpoint[key] for key in ["epoch"]):
        print(epoch)
    for batch in loader:
        model(batch).mean().backward()


# case: it is deleted only after training
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, safe fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    del checkpoint


# case: the name is used again for something else
def main(model, loader, path):
    checkpoint = path.strip()
    checkpoint = torch.load(path)  # warning, safe fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    checkpoint = None


# case: calls that only look like a lookup
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, safe fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    model.eval()
    print(sorted(vars(model))[:2], globals()["__name__"])


# case: the training statement reads it first
def train(model, loader):
    for batch in loader:
        model(batch).mean().backward()
    return 1

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    return checkpoint["epoch"] + train(model, loader)


# case: an earlier element reads it
def train(model, loader):
    for batch in loader:
        model(batch).mean().backward()
    return 1

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    print([checkpoint["epoch"], train(model, loader)])


# case: an earlier item of a with reads it
from contextlib import nullcontext

def train(model, loader):
    for batch in loader:
        model(batch).mean().backward()
    return 1

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    with nullcontext(checkpoint["epoch"]) as epoch, nullcontext(train(model, loader)):
        print(epoch)


# case: an assertion tests it afterwards
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    assert checkpoint


# case: a format reads it afterwards
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    print(f"{1:>{checkpoint['epoch']}}")


# case: a match reads it afterwards
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    match checkpoint:
        case None:
            print("fresh")


# case: a class keyword reads it afterwards
class Versioned:
    def __init_subclass__(cls, epoch):
        print(epoch)

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    class Result(Versioned, epoch=checkpoint["epoch"]):
        pass


# case: an annotation reads it afterwards
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    def resume(epoch: range(checkpoint["epoch"])):
        pass


# case: a handler tells whether it was bound
def main(model, loader, path, resuming=False):
    if resuming:
        checkpoint = torch.load(path)  # warning, manual fix
        model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    try:
        del checkpoint
    except NameError:
        print("fresh")


# case: a generator is handed to a lazy function
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    epochs = enumerate(checkpoint[key] for key in ["epoch"])
    for batch in loader:
        model(batch).mean().backward()
    return list(epochs)


# case: a generator is handed to a function that only has a built-in's name
def tuple(items):
    return items

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    epochs = tuple(checkpoint[key] for key in ["epoch"])
    for batch in loader:
        model(batch).mean().backward()
    return list(epochs)


# case: a generator feeds another
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    epochs = (epoch + 1 for epoch in (checkpoint[key] for key in ["epoch"]))
    for batch in loader:
        model(batch).mean().backward()
    return list(epochs)


# case: eval reads it afterwards
def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    return eval("checkpoint")["epoch"]


# case: vars reads it afterwards under another name
from builtins import vars as variables

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    return variables()["checkpoint"]["epoch"]


# case: its own frame is read afterwards
import sys

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    return sys._getframe().f_locals["checkpoint"]["epoch"]


# case: a helper in another file reads its caller's frame
from log import say

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, unsafe fix
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        model(batch).mean().backward()
    say("{checkpoint[epoch]}")
# file: log.py
import inspect

def say(text):
    print(text.format(**inspect.currentframe().f_back.f_locals))


# case: a weak reference watches a tensor in it
import weakref

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, unsafe fix
    model.load_state_dict(checkpoint["model"])
    bias = weakref.ref(checkpoint["head.bias"])
    for batch in loader:
        model(batch).mean().backward()
    return bias() is None


# case: it owns a temporary file
import os
import tempfile

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, unsafe fix
    model.load_state_dict(checkpoint["model"])
    checkpoint["scratch"] = tempfile.NamedTemporaryFile()
    name = checkpoint["scratch"].name
    for batch in loader:
        model(batch).mean().backward()
    return os.path.exists(name)


# case: the training statement continues a line
def train(model, loader):
    for batch in loader:
        model(batch).mean().backward()
    return 1

def main(model, loader, path):
    checkpoint = torch.load(path)  # warning, manual fix
    model.load_state_dict(checkpoint["model"])
    if not loader: \
    train(model, loader)


# case: a comprehension's variable has the name of a global
weights = "kept"

def main(model, loader, path):
    [model.load_state_dict(weights) for weights in (torch.load(path),)]  # warning, manual fix
    print(weights)
    for batch in loader:
        model(batch).mean().backward()


# case: a global is looked up afterwards
model = nn.Linear(8, 8)
torch.save(model.state_dict(), "model.pt")
weights = torch.load("model.pt")  # warning, manual fix
model.load_state_dict(weights)
for _ in range(3):
    model(torch.randn(4, 8)).sum().backward()
print(len(globals()["weights"]))


# case: an exit callback reads the global
import atexit

def report():
    print(len(weights))

model = nn.Linear(8, 8)
torch.save(model.state_dict(), "model.pt")
weights = torch.load("model.pt")  # warning, manual fix
model.load_state_dict(weights)
atexit.register(report)
for _ in range(3):
    model(torch.randn(4, 8)).sum().backward()


# case: each trial loads it again
def main(model, loader, path):
    for trial in range(2):
        checkpoint = torch.load(path)  # warning, unsafe fix
        model.load_state_dict(checkpoint["model"])
        for batch in loader:
            model(batch).mean().backward()


# case: only the first trial loads it
def main(model, loader, path):
    for trial in range(2):
        if not trial:
            checkpoint = torch.load(path)  # warning, manual fix
        model.load_state_dict(checkpoint["model"])
        for batch in loader:
            model(batch).mean().backward()


# case: on another path the name holds a temporary file
import os
import tempfile

def main(model, loader, path, resuming=False):
    if resuming:
        source = torch.load(path)  # warning, unsafe fix
        model.load_state_dict(source)
    else:
        source = tempfile.NamedTemporaryFile()
        path = source.name
    for batch in loader:
        model(batch).mean().backward()
    return os.path.exists(path)
