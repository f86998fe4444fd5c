import itertools

import lightning
import matplotlib.pyplot as plt
import torch
import torchmetrics
import transformers
from accelerate import Accelerator
from torch import nn
from torch.utils.data import DataLoader

model = nn.Linear(8, 8)


# case: a loader is cycled
def batches(dataset):
    return itertools.cycle(DataLoader(dataset))  # warning


# case: an argument that is declared to be a loader
def batches(loader: DataLoader):
    return itertools.cycle(loader)  # warning


# case: an unknown source whose items go to the device
def train(source, device):
    endless = itertools.cycle(source)  # warning
    for _ in range(100):
        model(next(endless).to(device)).sum().backward()


# case: colours and a list of loaders are cycled
def train(colours, dataset):
    loaders, styles = itertools.cycle([DataLoader(dataset)]), itertools.cycle(colours)
    for _ in range(100):
        print(next(styles))
        for batch in next(loaders):
            model(batch).sum().backward()


# case: a figure for each epoch
def plot(epoch):
    plt.figure()  # warning
    plt.savefig(f"{epoch}.png")


for epoch in range(100):
    model(torch.randn(4, 8)).sum().backward()
    plot(epoch)


# case: clearing a figure does not close it
for epoch in range(100):
    model(torch.randn(4, 8)).sum().backward()
    figure, axes = plt.subplots()  # warning
    figure.savefig("loss.png")
    plt.clf()


# case: a helper closes all figures
def tidy():
    plt.close("all")


for epoch in range(100):
    model(torch.randn(4, 8)).sum().backward()
    plt.figure()
    tidy()


# case: one figure is used again
for epoch in range(100):
    model(torch.randn(4, 8)).sum().backward()
    plt.figure(1)
    plt.figure(num="loss")


# case: a monitor makes its figure on first use
class Monitor(lightning.Callback):
    figure = None

    def on_validation_end(self, trainer, module):
        if not self.figure:
            self.figure = plt.figure()


# case: a logger may close the figure
class Gallery(lightning.Callback):
    def on_validation_end(self, trainer, module):
        figure = plt.figure()  # note
        trainer.logger.experiment.track(figure)


# case: a few plots after training
for name in ["loss", "accuracy"]:
    plt.figure()
    plt.savefig(name)


# case: a metric is never reset between epochs
metric = torchmetrics.AUROC(task="binary")
for epoch in range(10):
    for batch, labels in DataLoader([]):
        output = model(batch)
        output.sum().backward()
        metric.update(output.detach(), labels)  # warning
    print(metric.compute())


# case: it is reset
metric = torchmetrics.AUROC(task="binary")
for epoch in range(10):
    for batch, labels in DataLoader([]):
        output = model(batch)
        output.sum().backward()
        metric.update(output.detach(), labels)
    metric.reset()


# case: a metric gathers one pass
metric = torchmetrics.AUROC(task="binary")
with torch.no_grad():
    for batch, labels in DataLoader([]):
        metric.update(model(batch), labels)


# case: only the value of a metric is logged
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.ranking = nn.Linear(8, 1), torchmetrics.AUROC(task="binary")

    def validation_step(self, batch, index):
        self.log("auroc", self.ranking(self.net(batch[0]), batch[1]))  # warning


# case: the metric itself is logged, and another has thresholds
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.ranking = nn.Linear(8, 1), torchmetrics.AUROC(task="binary")
        self.rough = torchmetrics.AUROC(task="binary", thresholds=10)

    def validation_step(self, batch, index):
        self.ranking(self.net(batch[0]), batch[1])
        self.rough(self.net(batch[0]), batch[1])
        self.log("auroc", self.ranking)


# case: all metrics are reset by a walk over the model
class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.ranking = nn.Linear(8, 1), torchmetrics.AUROC(task="binary")

    def validation_step(self, batch, index):
        self.ranking.update(self.net(batch[0]), batch[1])

    def on_validation_epoch_end(self):
        for member in self.modules():
            if isinstance(member, torchmetrics.Metric):
                member.reset()


# case: a loader is prepared in each epoch
def train(accelerator, shards):
    for shard in shards:
        for batch in accelerator.prepare(DataLoader(shard)):  # warning
            accelerator.backward(model(batch).sum())


# case: each fold has an accelerator of its own
def train(folds):
    for fold in folds:
        accelerator = Accelerator()
        for batch in accelerator.prepare(DataLoader(fold)):
            accelerator.backward(model(batch).sum())


# case: a retry prepares again
from accelerate.utils import find_executable_batch_size


def train(dataset):
    accelerator = Accelerator()

    @find_executable_batch_size(starting_batch_size=64)
    def attempt(size):
        for batch in accelerator.prepare(DataLoader(dataset, size)):  # warning
            accelerator.backward(model(batch).sum())

    attempt()


# case: a retry frees the failed attempt
from accelerate.utils import find_executable_batch_size


def train(dataset):
    accelerator = Accelerator()

    @find_executable_batch_size(starting_batch_size=64)
    def attempt(size):
        accelerator.free_memory()
        for batch in accelerator.prepare(DataLoader(dataset, size)):
            accelerator.backward(model(batch).sum())

    attempt()


# case: an engine for each trial
import deepspeed


def search(configs, batch):
    for config in configs:
        engine, *_ = deepspeed.initialize(model=nn.Linear(8, 8), config=config)  # warning
        engine.backward(engine(batch).sum())


# case: a profiler runs through a whole loader
with torch.profiler.profile():  # warning
    for batch in DataLoader([]):
        model(batch).sum().backward()


# case: a profiler takes a few steps
with torch.profiler.profile() as profiler:
    for _ in range(5):
        model(torch.randn(4, 8)).sum().backward()
        profiler.step()
with torch.profiler.profile():
    for index, batch in enumerate(DataLoader([])):
        model(batch).sum().backward()
        if index == 5:
            break


# case: the predictions are collected and dropped
class Segmenter(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Linear(8, 8)

    def predict_step(self, batch, index):
        return self.net(batch)


lightning.Trainer().predict(Segmenter(), DataLoader([]))  # warning, unsafe fix


# case: the step writes its results and returns nothing
class Segmenter(lightning.LightningModule):
    def predict_step(self, batch, index):
        torch.save(model(batch), f"{index}.pt")


lightning.Trainer().predict(Segmenter(), DataLoader([]))


# case: the outputs are gathered for a method that ignores them
class Classifier(lightning.LightningModule):
    def validation_step(self, batch, index):
        return {"logits": model(batch)}  # warning

    def validation_epoch_end(self, outputs):
        print("done")


# case: the method reads them
class Classifier(lightning.LightningModule):
    def validation_step(self, batch, index):
        return {"logits": model(batch)}

    def validation_epoch_end(self, outputs):
        print(len(outputs))


# case: the logits of a language model are gathered for a metric
def evaluate(path, accuracy):
    language_model = transformers.AutoModelForCausalLM.from_pretrained(path)
    return transformers.Trainer(language_model, compute_metrics=accuracy).evaluate()  # warning


# case: they are reduced for each batch, or are a classifier's
def evaluate(path, accuracy):
    language_model = transformers.AutoModelForCausalLM.from_pretrained(path)
    arguments = transformers.TrainingArguments(batch_eval_metrics=True)
    return transformers.Trainer(language_model, arguments, compute_metrics=accuracy).evaluate()


def classify(path, accuracy):
    classifier = transformers.AutoModelForSequenceClassification.from_pretrained(path)
    return transformers.Trainer(classifier, compute_metrics=accuracy).evaluate()


# case: a figure is made as the loop ends, or in one epoch
def train(epochs):
    for epoch in range(epochs):
        loss = model(torch.randn(4, 8)).sum()
        loss.backward()
        if epoch == epochs - 1:
            plt.figure()
        if loss < 0.1:
            plt.figure()
            break


# case: a figure is made for the first batch of each epoch
def train(loader):
    for _ in range(100):
        for index, batch in enumerate(loader):
            model(batch).sum().backward()
            if index == 0:
                plt.figure()  # warning


# case: a profiler sees a few batches of a loader
def measure(dataset):
    with torch.profiler.profile():
        for batch in itertools.islice(DataLoader(dataset), 5):
            model(batch).sum().backward()
    with torch.profiler.profile():
        for _, batch in zip(range(5), DataLoader(dataset)):
            model(batch).sum().backward()


# case: models are cycled
def train(models, device, batch):
    turns = itertools.cycle(models)
    for _ in range(100):
        next(turns).to(device)(batch).sum().backward()


# case: the module reads the predictions that the trainer has kept
class Net(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 8)

    def predict_step(self, batch):
        return self.layer(batch)

    def on_predict_epoch_end(self):
        print(len(self.trainer.predict_loop.predictions))


def predict(loader):
    lightning.Trainer().predict(Net(), loader)  # note, manual fix
