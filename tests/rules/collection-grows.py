import uuid

import lightning
import torch
from torch import nn
from torch.utils.data import Dataset


# case: the outputs of validation are never cleared
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.outputs = nn.Linear(8, 8), []

    def validation_step(self, batch, index):
        self.outputs.append({"logits": self.net(batch)})  # warning

    def on_validation_epoch_end(self):
        self.log("mean", torch.cat([each["logits"] for each in self.outputs]).mean())


# case: they are cleared after each epoch
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.outputs = nn.Linear(8, 8), []

    def validation_step(self, batch, index):
        self.outputs.append(self.net(batch))

    def on_validation_epoch_end(self):
        self.outputs.clear()


# case: a helper is given the list
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.outputs = nn.Linear(8, 8), []

    def validation_step(self, batch, index):
        self.outputs.append(self.net(batch))

    def on_validation_epoch_end(self):
        self.finish(self.outputs)

    def finish(self, outputs):
        del outputs[:]


# case: the list is cleared by its computed name
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.val_outputs = nn.Linear(8, 8), []

    def validation_step(self, batch, index):
        self.val_outputs.append(self.net(batch))

    def finish(self, stage):
        getattr(self, f"{stage}_outputs").clear()


# case: a test runs once
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.outputs = nn.Linear(8, 8), []

    def test_step(self, batch, index):
        self.outputs.append(self.net(batch))


# case: losses and a few examples are small
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.losses, self.examples = nn.Linear(8, 8), [], []

    def validation_step(self, batch, index):
        output = self.net(batch)
        self.losses.append(output.mean())
        if index % 100 == 1:
            self.examples.append(output)


# case: a trainer reads its list after each epoch
class Trainer:
    def __init__(self):
        self.model, self.outputs = nn.Linear(8, 8), []

    def fit(self, loader):
        for _ in range(10):
            for batch in loader:
                output = self.model(batch)
                output.sum().backward()
                self.outputs.append(output.detach())  # warning
            print(torch.cat(self.outputs).mean())


# case: a server has a new key for each request
class Server:
    def __init__(self):
        self.model, self.replies = nn.Linear(8, 8), {}

    @torch.no_grad()
    def handle(self, request):
        key = uuid.uuid4().hex
        self.replies[key] = self.model(request)  # warning
        return key


# case: the reply is taken out when it is fetched
class Server:
    def __init__(self):
        self.model, self.replies = nn.Linear(8, 8), {}

    @torch.no_grad()
    def handle(self, request):
        key = uuid.uuid4().hex
        self.replies[key] = self.model(request)
        return key

    def fetch(self, key):
        return self.replies.pop(key)


# case: the clean-up forgets one table
class Sessions:
    def __init__(self):
        self.tokens, self.states = {}, {}

    def open(self, key):
        self.tokens[key] = []
        self.states[key] = torch.zeros(64, 64)  # warning

    def close(self, key):
        del self.tokens[key]


# case: another function keeps a total under the same few keys
class Correction:
    def __init__(self):
        self.means, self.errors = {}, {}

    def collect(self, name, batch):
        self.means[name] = batch.mean(0)
        self.update(name, torch.ones_like(batch))

    def update(self, name, error):
        self.errors[name] = error

    def finish(self, name):
        del self.means[name]


# case: a table of tables is emptied by the function that fills it
class Converter:
    def __init__(self):
        self.scales, self.pairs = {}, {}

    def add(self, prefix, part):
        self.scales[prefix] = 1
        self.pairs[prefix] = {}
        self.pairs[prefix][part] = torch.zeros(64, 64)
        if part == "up":
            del self.pairs[prefix]
            del self.scales[prefix]


# case: a data set caches its samples on the device
class Images(Dataset):
    def __init__(self):
        self.cache = {}

    def __getitem__(self, index):
        if index not in self.cache:
            self.cache[index] = torch.rand(64, 64).cuda()  # warning
        return self.cache[index]


# case: it caches them on the host
class Images(Dataset):
    def __init__(self):
        self.cache = {}

    def __getitem__(self, index):
        if index not in self.cache:
            self.cache[index] = torch.rand(64, 64)
        return self.cache[index]


# case: results on the device are written into the samples
class Texts(Dataset):
    def __init__(self, rows):
        self.rows = rows


@torch.no_grad()
def annotate(texts: Texts):
    model = nn.Linear(8, 8).cuda()
    for row in texts.rows:
        row["embedding"] = model(row["tokens"])  # warning


# case: they are moved to the host first
class Texts(Dataset):
    def __init__(self, rows):
        self.rows = rows


@torch.no_grad()
def annotate(texts: Texts):
    model = nn.Linear(8, 8).cuda()
    for row in texts.rows:
        row["embedding"] = model(row["tokens"]).cpu()


# case: the counter of a cap is advanced only in the other branch
class Memory:
    def remember(self, loader, limit):
        total = 0
        for batch in loader:
            if total + len(batch) <= limit:
                self.samples = torch.cat([self.samples, batch])  # warning
            else:
                total += len(batch)
                break


# case: it is advanced after both branches
class Memory:
    def remember(self, loader, limit):
        total = 0
        for batch in loader:
            if total + len(batch) <= limit:
                self.samples = torch.cat([self.samples, batch])
            else:
                break
            total += len(batch)


# case: the shortened list goes to a local variable
class Replay:
    def __init__(self):
        self.frames = []

    def push(self, frame):
        self.frames.append(frame)
        if len(self.frames) > 4:
            frames = self.frames[-4:]  # warning


model, replay = nn.Linear(8, 8), Replay()
for _ in range(10):
    replay.push(torch.rand(4, 8))
    model(replay.frames[-1]).sum().backward()


# case: the lists are cleared through a tuple
class Net(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.scores, self.labels = nn.Linear(8, 8), [], []

    def validation_step(self, batch, index):
        self.scores.append(self.layer(batch))

    def on_validation_epoch_end(self):
        for kept in (self.scores, self.labels):
            kept.clear()


# case: all but the first batches return early
class Net(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.pictures = nn.Linear(8, 8), []

    def validation_step(self, batch, index):
        if index >= 2:
            return
        self.pictures.append(self.layer(batch))
