import gc

import torch
from torch import nn


def fit(model, optimizer):
    for _ in range(3):
        optimizer.zero_grad()
        model(torch.randn(4, 8)).sum().backward()
        optimizer.step()


def second_stage():
    return nn.Linear(8, 8)(torch.randn(4, 8)).sum().item()


# case: the optimizer holds the parameters
def main():
    model = nn.Linear(8, 8)
    optimizer = torch.optim.Adam(model.parameters())
    fit(model, optimizer)
    del model  # warning, unsafe fix
    torch.cuda.empty_cache()
    return second_stage()


# case: a scheduler holds the optimizer
model = nn.Linear(8, 8)
optimizer = torch.optim.Adam(model.parameters())
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)
fit(model, optimizer)
model = None  # warning
optimizer = None
gc.collect()
second_stage()


# case: the last loss of each fold holds the parameters
def main():
    for _ in range(3):
        model = nn.Linear(8, 8)
        for _ in range(3):
            loss = model(torch.randn(4, 8)).sum()
            loss.backward()
        del model  # warning
        gc.collect()


# case: a list holds two models, and one finding covers both
def main():
    first, second = nn.Linear(8, 8), nn.Linear(8, 8)
    encoders = [first, second]
    print(len(encoders))
    del first  # warning
    del second
    gc.collect()
    return second_stage()


# case: a helper of the project shows what the release is for
def flush():
    gc.collect()
    torch.cuda.empty_cache()


def main():
    model = nn.Linear(8, 8)
    spare = model
    del model  # warning
    flush()
    return second_stage()


# case: with no collection after it, a deleted model is a note
def main():
    model = nn.Linear(8, 8)
    optimizer = torch.optim.Adam(model.parameters())
    fit(model, optimizer)
    del model  # note
    return second_stage()


# case: a model that was moved to the host has freed the device
def main():
    model = nn.Linear(8, 8)
    optimizer = torch.optim.SGD(model.parameters())
    fit(model, optimizer)
    model.cpu()
    del model  # note
    gc.collect()
    return second_stage()


# case: another method put the model in a second attribute
class Trainer:
    def load(self, loader, device):
        self.encoder = loader.load()
        self.encoder.to(device)
        self.encoders = [self.encoder]

    def unload(self):
        self.encoder = None  # warning, manual fix
        encoders = []
        torch.cuda.empty_cache()


# case: the clean-up resets one attribute of another object, and forgets its pipeline
from diffusers import FluxPipeline


class Embeddings:
    def __init__(self, encoder):
        self.encoder = encoder
        self.pipeline = FluxPipeline.from_pretrained("flux", text_encoder=encoder)


def main():
    encoder = nn.Linear(8, 8)
    cache = Embeddings(encoder)
    del encoder  # warning
    cache.encoder = None
    gc.collect()
    return second_stage(), cache


# case: a row of the tensor is kept
def main():
    with torch.no_grad():
        hidden = nn.Linear(8, 8)(torch.randn(64, 64, 8))
    last = hidden[:, -1]
    del hidden  # warning, manual fix
    gc.collect()
    return nn.Linear(8, 8)(last)


# case: a helper deletes its own argument
def free(model):
    del model  # warning
    gc.collect()


# case: a helper deletes its loop variable
def free(models):
    for model in models:
        del model  # warning
    torch.cuda.empty_cache()


# case: the caller holds the model that a function deletes halfway
def probe(model):
    with torch.no_grad():
        model(torch.randn(4, 8))
    del model  # warning, manual fix
    gc.collect()
    return second_stage()


def main():
    backbone = nn.Linear(8, 8)
    return probe(backbone)


# case: the work list holds every replaced layer
def quantize(model, convert):
    targets = [(name, layer) for name, layer in model.named_modules()]
    for name, layer in targets:
        model.set_submodule(name, convert(layer))
        del layer  # warning


# case: a parameter is copied to the host, and the copy is dropped
def offload(model):
    for parameter in model.parameters():
        parameter.cpu()  # warning
    torch.cuda.empty_cache()


# case: a model that may span devices waits for the collector
from transformers import AutoModelForCausalLM


def main(path):
    model = AutoModelForCausalLM.from_pretrained(path, device_map="auto")
    del model  # warning
    torch.cuda.empty_cache()


# case: a ZeRO engine is dropped and not destroyed
import deepspeed


class Runner:
    def start(self, config):
        self.engine, *_ = deepspeed.initialize(model=nn.Linear(8, 8), config=config)

    def stop(self):
        self.engine = None  # warning
        gc.collect()


# case: the engine is destroyed first
import deepspeed


class Runner:
    def start(self, config):
        self.engine, *_ = deepspeed.initialize(model=nn.Linear(8, 8), config=config)

    def stop(self):
        self.engine.destroy()
        self.engine = None
        gc.collect()


# case: a collection follows the release of a model that may span devices
from transformers import AutoModelForCausalLM


def main(path):
    model = AutoModelForCausalLM.from_pretrained(path, device_map="auto")
    del model
    gc.collect()
    torch.cuda.empty_cache()


# case: the holders are dropped in turn
def main():
    model = nn.Linear(8, 8)
    optimizer = torch.optim.Adam(model.parameters())
    fit(model, optimizer)
    del model
    gc.collect()
    del optimizer
    return second_stage()


# case: a wrapper takes the model over
def main():
    base = nn.Linear(8, 8)
    model = nn.Sequential(base, nn.ReLU())
    optimizer = torch.optim.Adam(base.parameters())
    del base
    gc.collect()
    fit(model, optimizer)


# case: an unknown wrapper takes the model over
from acme import accelerate


def main():
    base = nn.Linear(8, 8)
    optimizer = torch.optim.Adam(base.parameters())
    engine = accelerate(base, optimizer)
    del base
    gc.collect()
    engine(torch.randn(4, 8)).sum().backward()


# case: an ensemble keeps its members on purpose
def main():
    members = []
    for _ in range(3):
        model = nn.Linear(8, 8)
        members.append(model)
        del model
        gc.collect()
    return members


# case: the function returns before any more work
def stage():
    model = nn.Linear(8, 8)
    optimizer = torch.optim.Adam(model.parameters())
    fit(model, optimizer)
    del model
    gc.collect()


stage()
second_stage()


# case: the optimizer has the encoder only when the encoder is not released
def main(options):
    encoder, head = nn.Linear(8, 8), nn.Linear(8, 8)
    if options.train_encoder:
        optimizer = torch.optim.Adam(encoder.parameters())
    if not options.train_encoder:
        del encoder
        gc.collect()
    return head(torch.randn(4, 8))


# case: a name may be either of two models
def main(use_adapter):
    base, adapter = nn.Linear(8, 8), nn.Linear(8, 8)
    trained = adapter if use_adapter else base
    del base
    gc.collect()
    return second_stage()


# case: the next step replaces the batch anyway
def main():
    model = nn.Linear(8, 8)
    with torch.no_grad():
        for _ in range(3):
            output = model(torch.randn(4, 8))
            kept = output
            del output
            torch.cuda.empty_cache()


# case: the layers belong to the model, which is moved through one by one
def calibrate(model):
    layers = list(model.children())
    for layer in layers:
        layer(torch.randn(4, 8))
        del layer
        torch.cuda.empty_cache()


# case: a callback marks its arguments as unused
class Flush:
    def on_epoch_end(self, trainer, module):
        del trainer, module
        torch.cuda.empty_cache()


# case: a method hands its model to a wrapper and forgets it
class Runner:
    def wrap(self):
        self.model = nn.Linear(8, 8)
        self.wrapped = nn.Sequential(self.model)
        self.model = None
        gc.collect()


# case: a copy to the host waits for the device
def measure(model):
    output = model(torch.randn(4, 8))
    output.sum().cpu()


# case: the buffer was lent by the caller
class Sender:
    def __init__(self, buffer: torch.Tensor):
        self.external = buffer

    def open(self):
        self.buffer = self.external

    def close(self):
        self.buffer = None
        torch.cuda.empty_cache()


# case: a cache gives up the model first
def evict(cache, key):
    model = cache.pop(key)
    del model
    gc.collect()


# case: a handler marks its arguments as unused
import signal


def collect(number, frame):
    del number, frame
    gc.collect()


signal.signal(signal.SIGUSR1, collect)


# case: Lightning's trainer holds the model that it has fitted
import lightning


def main():
    model, trainer = nn.Linear(8, 8), lightning.Trainer()
    trainer.fit(model)
    del model  # warning
    gc.collect()
    return second_stage()


# case: a second pipeline is loaded while the first holds the encoder
import diffusers
import transformers


def main(path):
    encoder = transformers.AutoModel.from_pretrained(path).cuda()
    first = diffusers.FluxPipeline.from_pretrained(path, text_encoder_2=encoder)
    embeddings = first.encode_prompt("a cat")
    del encoder  # warning
    gc.collect()
    second = diffusers.FluxPipeline.from_pretrained(path, text_encoder_2=None)
    return second(prompt_embeds=embeddings)
