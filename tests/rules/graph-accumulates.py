import collections

import torch
from torch import nn


# case: a running total of losses after backward
def train(model, loader, optimizer):
    total = 0.0
    for inputs, labels in loader:
        loss = nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss  # warning
    return total / len(loader)


# case: outputs collected in eval mode with gradients on
model = nn.Sequential(nn.Linear(8, 8), nn.Tanh()).eval()
outputs = []
for _ in range(100):
    outputs.append(model(torch.randn(4, 8)).cpu())  # error
print(torch.cat(outputs).shape)


# case: a meter in another file is fed the loss
from utils.meters import AverageMeter

def train(model, loader, optimizer):
    losses = AverageMeter()
    for inputs, labels in loader:
        loss = nn.functional.cross_entropy(model(inputs), labels)
        losses.update(loss, len(inputs))
        loss.backward()
        optimizer.step()
    return losses.sum / losses.count
# file: utils/__init__.py
# file: utils/meters.py
class AverageMeter:
    def __init__(self):
        self.sum = 0
        self.count = 0

    def update(self, value, n=1):
        self.sum += value * n  # warning
        self.count += n


# case: a side metric that backward never visits
model = nn.Linear(8, 8)
entropy = 0
for _ in range(100):
    logits = model(torch.randn(4, 8))
    logits.pow(2).mean().backward()
    entropy += (logits.softmax(1) * logits.log_softmax(1)).sum()  # error


# case: a dictionary of histories
def train(model, loader, optimizer):
    history = collections.defaultdict(list)
    for batch in loader:
        loss = model(batch).mean()
        loss.backward()
        optimizer.step()
        history["loss"].append(loss)  # warning
    return history


# case: a step helper returns the attached loss
def train_step(model, batch, optimizer):
    loss = model(batch).mean()
    loss.backward()
    optimizer.step()
    return loss

def train(model, loader, optimizer):
    losses = []
    for batch in loader:
        losses.append(train_step(model, batch, optimizer))  # warning
    return losses


# case: a list comprehension over training steps
def train_step(model, batch, optimizer):
    loss = model(batch).mean()
    loss.backward()
    optimizer.step()
    return loss

def train(model, loader, optimizer):
    return [train_step(model, batch, optimizer) for batch in loader]  # warning


# case: Lightning's training_step collects its loss
import lightning as L

class Classifier(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Linear(8, 2)
        self.losses = []

    def training_step(self, batch, index):
        loss = nn.functional.cross_entropy(self.net(batch[0]), batch[1])
        self.losses.append(loss)  # warning
        return loss


# case: a Transformers trainer sums its loss
from transformers import Trainer

class LoggingTrainer(Trainer):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.running = 0.0

    def compute_loss(self, model, inputs, return_outputs=False):
        loss = model(**inputs).loss
        self.running += loss  # warning
        return loss


# case: a total after a scaled backward
def train(model, loader, optimizer):
    scaler = torch.amp.GradScaler()
    total = 0
    for batch in loader:
        with torch.autocast("cuda"):
            loss = model(batch).mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        total = total + loss / len(loader)  # warning
    return total


# case: no_grad around the append does not detach
model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
scores = []
for _ in range(100):
    score = model(torch.randn(4, 8)).mean()
    with torch.no_grad():
        scores.append(score)  # error


# case: numbers are summed
def train(model, loader, optimizer):
    total, seen = 0.0, []
    for batch in loader:
        loss = model(batch).mean()
        loss.backward()
        optimizer.step()
        total += loss.item()
        seen.append(float(loss))
    return total, seen


# case: a meter in another file converts to a number
from meters import Meter

def train(model, loader, optimizer):
    meter = Meter()
    for batch in loader:
        loss = model(batch).mean()
        loss.backward()
        meter.update(loss)
# file: meters.py
class Meter:
    def __init__(self):
        self.total = 0

    def update(self, value):
        if isinstance(value, torch.Tensor):
            value = value.item()
        self.total += value


# case: chunked losses reach one backward
def step(model, batch, optimizer):
    total = 0
    for chunk in batch.split(8):
        total += model(chunk).mean()
    total.backward()
    optimizer.step()


# case: REINFORCE log-probabilities are cleared in another function
class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 2)
        self.log_probs = []

    def forward(self, state):
        return self.head(state).softmax(-1)

policy = Policy()
optimizer = torch.optim.Adam(policy.parameters())

def act(state):
    choices = torch.distributions.Categorical(policy(state))
    action = choices.sample()
    policy.log_probs.append(choices.log_prob(action))
    return action.item()

def finish_episode():
    optimizer.zero_grad()
    (-torch.stack(policy.log_probs).sum()).backward()
    optimizer.step()
    del policy.log_probs[:]

for episode in range(100):
    for t in range(50):
        act(torch.randn(4))
    finish_episode()


# case: pipeline micro-batches wait for their backward
def run(stage, micro_batches):
    pending = []
    for micro in micro_batches:
        pending.append(stage(micro).mean())
    while pending:
        pending.pop(0).backward()


# case: the total goes to accelerator.backward
def train(accelerator, model, loader):
    for views in loader:
        total = 0
        for view in views:
            total += model(view).mean()
        accelerator.backward(total)


# case: the total is returned to a caller that backpropagates it
from losses import multi_crop

model = nn.Linear(8, 8)
for _ in range(100):
    multi_crop(model, torch.randn(3, 4, 8)).backward()
# file: losses.py
def multi_crop(model, crops):
    total = 0
    for crop in crops:
        total = total + model(crop).mean()
    return total


# case: evaluation under a caller's no_grad
def evaluate(model, batches):
    total = 0
    for batch in batches:
        total += model(batch).mean()
    return total

model = nn.Linear(8, 8)
with torch.no_grad():
    print(evaluate(model, torch.randn(100, 4, 8)))


# case: evaluation under a decorator
@torch.inference_mode()
def predict(model, loader):
    outputs = []
    for batch in loader:
        outputs.append(model(batch))
    return torch.cat(outputs)


# case: a frozen model
model = nn.Linear(8, 8)
for param in model.parameters():
    param.requires_grad = False
total = 0
for _ in range(100):
    total += model(torch.randn(4, 8)).mean()


# case: accuracy has no graph
def train(model, loader):
    correct = 0
    for inputs, labels in loader:
        logits = model(inputs)
        nn.functional.cross_entropy(logits, labels).backward()
        correct += (logits.argmax(1) == labels).sum()
    return correct


# case: the indices from torch.max have no graph
def train(model, loader):
    predictions = []
    for inputs, labels in loader:
        logits = model(inputs)
        nn.functional.cross_entropy(logits, labels).backward()
        _, predicted = torch.max(logits, 1)
        predictions.append(predicted)
    return predictions


# case: hidden states are listed inside one forward
class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(8, 8) for _ in range(4))

    def forward(self, hidden):
        states = ()
        for layer in self.layers:
            hidden = layer(hidden)
            states += (hidden,)
        return hidden, states


# case: a bounded deque
def train(model, loader):
    recent = collections.deque(maxlen=20)
    for batch in loader:
        loss = model(batch).mean()
        loss.backward()
        recent.append(loss)


# case: Lightning validates without gradients and detaches what it logs
import pytorch_lightning as pl

class Classifier(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Linear(8, 2)
        self.scores = []

    def training_step(self, batch, index):
        loss = self.net(batch).mean()
        self.log("loss", loss)
        return loss

    def validation_step(self, batch, index):
        self.scores.append(self.net(batch).mean())


# case: a loss is summed over several steps and then backpropagated
def train(model, loader, optimizer):
    pending = 0
    for index, batch in enumerate(loader):
        pending += model(batch).mean()
        if index % 4 == 3:
            pending.backward()
            optimizer.step()
            pending = 0


# case: tokenizers make no graphs
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("gpt2")
encoded = []
for line in open("data.txt"):
    encoded.append(tokenizer(line, return_tensors="pt"))


# case: a trainer class keeps a history
class Trainer:
    def __init__(self, model, optimizer):
        self.model, self.optimizer = model, optimizer
        self.history = []

    def step(self, batch):
        loss = self.model(batch).mean()
        loss.backward()
        self.optimizer.step()
        self.history.append({"loss": loss})  # warning


# case: a total after engine.backward
import deepspeed

def train(model, loader):
    engine, _, _, _ = deepspeed.initialize(model=model)
    total = 0
    for batch in loader:
        loss = engine(batch)
        engine.backward(loss)
        engine.step()
        total += loss  # warning
    return total


# case: an Ignite process function collects its loss
from ignite.engine import Engine

model, losses = nn.Linear(8, 8), []

def update(engine, batch):
    loss = model(batch).mean()
    loss.backward()
    losses.append(loss)  # warning

trainer = Engine(update)


# case: a torchmetrics metric is updated without gradients
from torchmetrics import Metric

class MeanError(Metric):
    def __init__(self):
        super().__init__()
        self.add_state("total", default=torch.tensor(0.0))

    def update(self, prediction, target):
        self.total += (prediction - target).abs().sum()


# case: a Transformers trainer predicts without gradients
from transformers import Trainer

class Collecting(Trainer):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.logits = []

    @torch.no_grad()
    def prediction_step(self, model, inputs, prediction_loss_only, ignore_keys=None):
        self.logits.append(model(**inputs).logits)


# case: gradients are switched off for the whole script
torch.set_grad_enabled(False)
model, outputs = nn.Linear(8, 8), []
for _ in range(100):
    outputs.append(model(torch.randn(4, 8)))
print(outputs)


# case: a meta-learning loss is summed over tasks
def meta_step(model, tasks, optimizer):
    outer = 0
    for support, query in tasks:
        slopes = torch.autograd.grad(model(support).mean(), model.parameters(), create_graph=True)
        outer += model(query).mean() + sum(slope.norm() for slope in slopes)
    outer.backward()
    optimizer.step()


# case: a rollout is collected without gradients, then trained on
policy = nn.Linear(4, 2)
for _ in range(100):
    values = []
    for _ in range(128):
        with torch.no_grad():
            value = policy(torch.randn(4))
        values.append(value)
    (policy(torch.randn(128, 4)) - torch.stack(values)).pow(2).mean().backward()


# case: a helper detaches a dictionary of outputs
def detach_all(values):
    return {name: value.detach() if torch.is_tensor(value) else value for name, value in values.items()}

def train(model, loader):
    history = []
    for index, batch in enumerate(loader):
        loss = model(batch).mean()
        loss.backward()
        history.append(detach_all({"loss": loss, "index": index}))
    return history


# case: gradient norms have no graph
def train(model, loader):
    norms = []
    for batch in loader:
        model(batch).mean().backward()
        norms.append(nn.utils.clip_grad_norm_(model.parameters(), 1.0))
        norms.append(model.weight.grad.norm())
    return norms


# case: an ensemble's outputs are averaged for the caller
def ensemble(models, batch):
    outputs = []
    for model in models:
        outputs.append(model(batch))
    return torch.stack(outputs).mean(0)


# case: one loop for both phases, as in the transfer-learning recipe
def fit(model, loaders, optimizer):
    for phase in ["train", "val"]:
        running, correct = 0.0, 0
        for inputs, labels in loaders[phase]:
            with torch.set_grad_enabled(phase == "train"):
                outputs = model(inputs)
                loss = nn.functional.cross_entropy(outputs, labels)
                if phase == "train":
                    loss.backward()
                    optimizer.step()
            running += loss.item() * inputs.size(0)
            correct += torch.sum(outputs.argmax(1) == labels.data)


# case: one loop for both phases, with numbers kept
def run_epoch(model, loader, optimizer, training):
    total = 0.0
    for batch in loader:
        with torch.set_grad_enabled(training):
            loss = model(batch).mean()
        if training:
            loss.backward()
            optimizer.step()
            total += loss.item()
        else:
            total += loss
    return total


# case: a dictionary of losses is summed by key
def train(model, loader):
    totals = collections.defaultdict(float)
    for batch in loader:
        losses = {"fit": model(batch).mean(), "decay": model.weight.norm()}
        sum(losses.values()).backward()
        for name, value in losses.items():
            totals[name] += value  # warning
    return totals


# case: torch.cat collects logits during training
def train(model, loader):
    seen = torch.empty(0)
    for batch in loader:
        logits = model(batch)
        logits.mean().backward()
        seen = torch.cat([seen, logits])  # warning
    return seen


# case: a generator yields attached losses
def steps(model, loader):
    for batch in loader:
        loss = model(batch).mean()
        loss.backward()
        yield loss

def train(model, loader):
    total = 0
    for loss in steps(model, loader):
        total += loss  # warning
    return total


# case: the terms of a loss, summed by name, from layers built by a factory
from einops import rearrange
from zoo import make_layer

class Detector(nn.Module):
    def __init__(self, specs):
        super().__init__()
        self.layers = nn.ModuleList()
        for spec in specs:
            self.layers.append(make_layer(spec))

    def forward(self, x):
        heads = {}
        for layer in self.layers:
            heads[layer.tag] = x = layer([x])
        return heads

def train(specs, loader, optimizer):
    model = Detector(specs)
    totals = collections.defaultdict(float)
    for images in loader:
        boxes = rearrange(model(images)["main"], "b c h -> b h c")
        terms = {"box": torch.abs(boxes).mean(), "class": torch.square(boxes).mean()}
        sum(list(terms.values())).backward()
        optimizer.step()
        for name, term in terms.items():
            totals[name] += term  # warning


# case: a term of a loss whose graph passes through unknown code
from geometry import decode

def train(model: nn.Module, loader, optimizer):
    total = 0
    for images in loader:
        box = torch.abs(decode(model(images))).mean()
        (2 * box).backward()
        optimizer.step()
        total += box  # warning


# case: the loss function of a pipeline keeps a statistic
def step(booster, batches, model, optimizer):
    spreads = []

    def criterion(outputs, inputs):
        spreads.append(outputs.logits.std())  # warning
        return outputs.logits.mean()

    booster.execute_pipeline(batches, model, criterion=criterion, optimizer=optimizer)
    print(spreads)


# case: a metric's forward passes its arguments on to an update of the state
class Metric(nn.Module):
    def forward(self, *args):
        self.update(*args)

class SquaredError(Metric):
    def __init__(self):
        super().__init__()
        self.total = torch.zeros(())

    def update(self, predictions, targets):
        self.total = self.total + torch.sum((predictions - targets) ** 2)  # warning


# case: every term but the first is detached
def attribute(model: nn.Module, chunks):
    total = None
    for chunk in chunks:
        current = model(chunk)
        total = current if total is None else total + current.detach()
    print(total)


# case: a helper detaches whatever can be detached
def detached(outputs):
    kept = {}
    for name, value in outputs.items():
        if callable(getattr(value, "detach", None)):
            kept.update({name: value.detach()})
        else:
            kept.update({name: value})
    return kept

def train(system, loader):
    history = []
    for batch in loader:
        loss = system.training_step(batch)
        loss.backward()
        history.append(detached({"loss": loss}))


# case: a method named add that takes two tensors is no container's
from torch.ao.nn.quantized import FloatFunctional

class Cell(nn.Module):
    def __init__(self, split):
        super().__init__()
        self.linear = nn.Linear(8, 8)
        self.gates = nn.ModuleDict() if split else FloatFunctional()

    def forward(self, x):
        self.gates.add(x, self.linear(x))


# case: a conversion to integers has no graph
def count(model: nn.Module, loader):
    model.eval()
    labels = []
    for batch in loader:
        labels.append(model(batch).to(torch.long))
        labels.append(model(batch).to("cpu", dtype=torch.int64))
    print(labels)


# case: a class whose base only ends in the same name is no subclass
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 8)
        self.outputs = []

    def forward(self, x):
        self.outputs.append(self.layer(x))  # warning
        return self.layer(x)


class Other(library.PreTrainedModel):
    def reset(self):
        self.outputs = []


# case: a subclass of a generic class empties the list
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 8)
        self.outputs = []

    def forward(self, x):
        self.outputs.append(self.layer(x))
        return self.layer(x)


class Other(Model[torch.Tensor]):
    def reset(self):
        self.outputs = []


# case: a method forgets each entry by storing None
class Statistics:
    def __init__(self):
        self.totals = {}

    def add(self, name, output):
        if self.totals.get(name) is None:
            self.totals[name] = output
        else:
            self.totals[name] = self.totals[name] + output

    def observe(self, model: nn.Module, batches):
        for batch in batches:
            self.add("output", model(batch))

    def forget(self, name):
        self.totals[name] = None


# case: a list is made in a set-up method, and filled through a base class's annotation
class Sink:
    def put(self, value):
        pass


class Store(Sink):
    def setup(self):
        self.items = []

    def put(self, value):
        self.items.append(value)  # warning


def run(sink: Sink):
    model = nn.Linear(8, 8).eval()
    for _ in range(1000):
        sink.put(model(torch.randn(4, 8)))


# case: a sum over a generator
model = nn.Linear(8, 8)
print(sum(model(batch).mean() for batch in torch.rand(100, 4, 8)).item())  # error


# case: a buffer that is made to fit on first use
class Pool(nn.Module):
    def __init__(self):
        super().__init__()
        self.sums = None

    def forward(self, x):
        if self.sums is None or len(self.sums) != x.shape[1]:
            self.sums = torch.zeros(x.shape[1])
        self.sums.add_(x.sum(0), alpha=0.5)  # error
        return x

model, pool = nn.Linear(8, 8), Pool()
for _ in range(100):
    pool(model(torch.rand(4, 8)))


# case: a record of each step is detached where it is written
model, history = nn.Linear(8, 8), []
for step in range(100):
    output = model(torch.rand(4, 8))
    history.append({"step": step, "mean": output.mean(), "spread": output.std()})  # error, unsafe fix


# case: an output that may be a tuple has no `detach`
def collect(model: nn.Module, loader, optimizer):
    outputs = []
    for batch in loader:
        output = model(batch)
        output[0].sum().backward()
        optimizer.step()
        outputs.append(output)  # warning, manual fix


# case: a term that may be a number has no `detach`
model, total = nn.Linear(8, 8), 0
for step in range(100):
    penalty = model(torch.rand(4, 8)).mean() if step % 2 else 0.0
    total += penalty  # error, manual fix


# case: an evaluation whose outputs may be tuples goes under no_grad
def predict(model: nn.Module, loader):
    model.eval()
    outputs = []
    for batch in loader:
        outputs.append(model(batch))  # warning, unsafe fix
    return outputs


# case: a step that is a bound method
class Runner:
    def __init__(self):
        self.model, self.kept = nn.Linear(8, 8), []

    def step(self, batch):
        self.kept.append(self.model(batch).mean())  # error

    def run(self):
        drive(self.step)

def drive(on_batch):
    for _ in range(100):
        on_batch(torch.rand(4, 8))

runner = Runner()
runner.run()


# case: a list that is drained only after the loop
model, kept = nn.Linear(8, 8), []
for _ in range(100):
    kept.append(model(torch.rand(4, 8)).mean())  # error
while kept:
    print(kept.pop().item())


# case: the chunks of one batch
model = nn.Linear(8, 8)
for _ in range(100):
    batch = torch.rand(4, 8)
    print(torch.cat([model(chunk) for chunk in batch.split(2)]).mean().item())


# case: chunks that a library function returns
def embed(model: nn.Module, tokens):
    pieces = []
    for start in range(0, len(tokens), 128):
        pieces.append(model(tokens[start : start + 128]).tanh())
    return torch.cat(pieces)

def length_of_embedding(model: nn.Module, tokens):
    return len(embed(model, tokens))


# case: the losses of one step's micro-batches
def train(model, loader, optimizer):
    for epoch in range(10):
        for batch in loader:
            total = 0
            for part in batch:
                loss = model(part).mean()
                loss.backward()
                total += loss
            optimizer.zero_grad()
            print(total.item())


# case: several gradients of one graph
def gradients_by_domain(model: nn.Module, batch, domains):
    logits, total = model(batch), 0
    for domain in domains:
        loss = logits[domain].pow(2).mean()
        total += loss
        torch.autograd.grad(loss, model.parameters(), retain_graph=True)
    return total.item()


# case: a running maximum
model, worst = nn.Linear(8, 8), 0.0
for _ in range(100):
    worst = max(worst, model(torch.rand(4, 8)).mean())


# case: sums in a dict that is replaced now and then
model, sums = nn.Linear(8, 8), {"mean": 0}
for step in range(100):
    sums["mean"] += model(torch.rand(4, 8)).mean()
    if step % 4 == 3:
        sums = {"mean": 0}


# case: another thread backpropagates the list
import threading

def learn():
    sum(costs).backward()

model, costs = nn.Linear(8, 8), []
for _ in range(100):
    costs.append(model(torch.rand(4, 8)).mean())
threading.Thread(target=learn).start()


# case: another thread drains the queue
import queue
import threading

def write(results):
    while True:
        print(results.get())

model, results = nn.Linear(8, 8), queue.Queue()
threading.Thread(target=write, args=(results,), daemon=True).start()
for _ in range(100):
    results.put(model(torch.rand(4, 8)))


# case: the backward goes through an object's __iter__
class Rollout:
    def __init__(self):
        self.costs = []

    def __iter__(self):
        return iter(self.costs)

model, rollout = nn.Linear(8, 8), Rollout()
for _ in range(100):
    rollout.costs.append(model(torch.rand(4, 8)).mean())
sum(rollout).backward()


# case: no_grad on an exit stack
import contextlib

model, kept = nn.Linear(8, 8), []
with contextlib.ExitStack() as stack:
    stack.enter_context(torch.no_grad())
    for _ in range(100):
        kept.append(model(torch.rand(4, 8)))
print(kept)


# case: a manager that was made with gradients on, and is entered with them off
import contextlib

@contextlib.contextmanager
def adapter(model):
    yield model

model, kept = nn.Linear(8, 8), []
manager = adapter(model)
with torch.no_grad(), manager:
    for _ in range(100):
        kept.append(model(torch.rand(4, 8)))
print(kept)


# case: a helper that passes numbers through
import numbers

def number(value):
    return value if isinstance(value, numbers.Number) else value.item()

def train(model, loader):
    total = 0
    for batch in loader:
        loss = model(batch)
        loss.backward()
        total += number(loss)


# case: a detached term is weighted by a ratio of sizes
def train(model, batch, sizes):
    total = torch.tensor(0.0)
    for size in sizes:
        weight = size / max(len(batch), 1)
        outputs = model(batch)
        (outputs["loss"] * weight).backward()
        total = total + outputs["loss"].detach() * weight
    return total


# case: a solver reruns a model, and its users may differentiate through it
def solve(field: nn.Module, state, steps):
    path = torch.zeros(steps, 8)
    for step in range(steps):
        path[step] = field(state).tanh()


# case: one call of a function trains through what another call only reads
def surrogate(model, tasks):
    total = 0
    for task in tasks:
        total += model(task).mean()
    return total

model, tasks = nn.Linear(8, 8), torch.rand(10, 4, 8)
surrogate(model, tasks).backward()
print(surrogate(model, tasks).item())


# case: a table of lists that is replaced now and then
def run(model):
    kept = collections.defaultdict(list)
    for step in range(100):
        kept["all"].append(model(torch.rand(4, 8)))
        if step % 4 == 3:
            kept = collections.defaultdict(list)

run(nn.Linear(8, 8))


# case: only a framework other than torch runs without no_grad
def process(model: nn.Module, inputs, is_torch):
    model.eval()
    outputs = []
    for batch in inputs:
        if is_torch:
            with torch.no_grad():
                output = model(batch).tanh()
        else:
            output = model(batch).tanh()
        outputs.append({"output": output})
    return outputs


# case: a recorder that nothing switches on
class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.scores, self.records, self.maps = nn.Linear(8, 8), False, []

    def forward(self, x):
        weights = self.scores(x).softmax(-1)
        if self.records:
            self.maps.append(weights)
        return weights * x


# case: a rollout of a few steps, which is detached before the update
model = nn.Linear(8, 8)
for _ in range(100):
    values = []
    for _ in range(20):
        values.append(model(torch.rand(4, 8)))  # note, manual fix
    targets = torch.cat(values).detach()
    (model(targets) - targets).pow(2).mean().backward()


# case: a function that an evaluation shares with training is not edited
def embed(model: nn.Module, chunks):
    pieces = []
    for chunk in chunks:
        pieces.append(model(chunk).tanh())  # warning, manual fix
    return torch.cat(pieces)

def predict(model: nn.Module, chunks):
    model.eval()
    return embed(model, chunks).argmax(-1)


# case: a helper that returns 0 when it has no terms
def total_loss(model, batch, criteria):
    loss = 0
    for criterion in criteria:
        loss = loss + criterion(model(batch))
    return loss

def train(model: nn.Module, loader, optimizer, criteria):
    running = 0
    for batch in loader:
        value = total_loss(model, batch, criteria)
        value.backward()
        optimizer.step()
        running += value  # warning, manual fix


# case: a method that a base class may call under no_grad
class Detector(Pipeline):
    def run(self, model: nn.Module, images):
        model.eval()
        scores = []
        for image in images:
            scores.append(model(image).sigmoid())  # note, manual fix
        return scores


# case: a computed name picks a count from among losses
def criterion(output):
    return {"loss": output.mean(), "loss_count": len(output)}

model, count = nn.Linear(8, 8), 0
for _ in range(100):
    results = criterion(model(torch.rand(4, 8)))
    for name in ("loss",):
        count += results[f"{name}_count"]
    results["loss"].backward()


# case: torchmetrics turns gradients off in a direct call of update too
from torchmetrics import Metric

class FeatureSum(Metric):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(8, 8)
        self.add_state("total", default=torch.zeros(8))

    def update(self, images):
        self.total += self.encoder(images).sum(0)

metric = FeatureSum()
for _ in range(100):
    metric.update(torch.randn(4, 8))


# case: Lightning does not turn gradients off in a direct call of a step
from lightning import LightningModule

class Scorer(LightningModule):
    def __init__(self):
        super().__init__()
        self.encoder, self.scores = nn.Linear(8, 8), []

    def validation_step(self, batch):
        self.scores.append(self.encoder(batch).mean())  # error

scorer = Scorer()
for _ in range(100):
    scorer.validation_step(torch.randn(4, 8))


# case: a comprehension over the samples of one batch
def predict(embedding: nn.Embedding, batches):
    embedding.eval()
    for batch in batches:
        rows = [embedding(sample) for sample in batch]  # note
        print(len(rows))


# case: micro-batches whose optimizer step is the caller's
def gather_gradients(model: torch.nn.Module, next_batch, parts):
    total = 0
    for _ in range(parts):
        loss = model(next_batch()).sum()
        loss.backward()
        total += loss  # note
    return total


# case: a meter is given both tensors and numbers
class Meter:
    def __init__(self):
        self.sum = 0

    def update(self, value, count=1):
        self.sum += value * count  # warning, manual fix


model, losses, times = nn.Linear(8, 8), Meter(), Meter()
for step in range(20):
    times.update(0.5)
    loss = model(torch.randn(4, 8)).sum()
    loss.backward()
    losses.update(loss)


# case: a helper that backpropagates its argument is only given tensors
def finish(loss, history):
    loss.backward()
    history.append(loss)  # warning, unsafe fix


model, history = nn.Linear(8, 8), []
for step in range(20):
    finish(model(torch.randn(4, 8)).sum(), history)


# case: a total that begins as a number is a term of its own sum
model, total = nn.Linear(8, 8), 0


def capture(module, args, output):
    global total
    total = sum([total, output])  # error


model.register_forward_hook(capture)
for step in range(20):
    list(map(model, torch.randn(4, 8).chunk(2)))


# case: each epoch's total is kept, and only the total is at fault
def fit(model, loader, optimizer):
    totals = []
    for _ in range(3):
        total = 0.0
        for batch in loader:
            loss = model(batch).sum()
            loss.backward()
            optimizer.step()
            total += loss  # warning
        totals.append(total)
    print(totals)
