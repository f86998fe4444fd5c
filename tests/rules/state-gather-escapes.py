import deepspeed
import torch
from torch.distributed.fsdp import FullyShardedDataParallel as FSDP


# case: a slice of every gathered parameter
def preview(model):
    rows = {}
    for name, param in model.named_parameters():
        with deepspeed.zero.GatheredParameters(param):
            rows[name] = param.data[:2]  # warning
    return rows


# case: slices under summon_full_params
def preview(model):
    rows = []
    with FSDP.summon_full_params(model):
        for param in model.parameters():
            rows.append(param.detach()[0])  # warning
    return rows


# case: every parameter is gathered and none is released
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8))
for param in model.parameters():
    param.all_gather()  # warning
    print(param.norm().item())


# case: the slice is cloned
def preview(model):
    rows = {}
    for name, param in model.named_parameters():
        with deepspeed.zero.GatheredParameters(param):
            rows[name] = param.data[:2].clone()
    return rows


# case: only numbers leave the block
def norms(model):
    found = []
    for param in model.parameters():
        with deepspeed.zero.GatheredParameters(param):
            found.append(param.data[0].norm().item())
    return found


# case: a slice is written in place
def zero_padding(embeddings):
    for embedding in embeddings:
        with deepspeed.zero.GatheredParameters(embedding.weight, modifier_rank=0):
            embedding.weight.data[0].zero_()


# case: a slice is copied into another tensor
def shrink(old_layers, new_layers):
    for old, new in zip(old_layers, new_layers):
        with deepspeed.zero.GatheredParameters([old.weight, new.weight], modifier_rank=0):
            new.weight.data[:100] = old.weight.data[:100]


# case: each gather has its partition
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8))
for param in model.parameters():
    param.all_gather()
    try:
        print(param.norm().item())
    finally:
        param.partition()


# case: one row is kept as an attribute
class Padding:
    def read(self, embedding):
        with deepspeed.zero.GatheredParameters(embedding.weight):
            self.row = embedding.weight.data[0]  # note


# case: by default a manager returns before its release
class Whole:
    def __init__(self, params, writer=None, enabled=True):
        self.params = list(params)
        self.writer = writer
        self.enabled = enabled

    def __enter__(self):
        if self.enabled:
            self.params[0].all_gather(param_list=self.params)

    def __exit__(self, *error):
        if not self.enabled:
            return
        if self.writer is None:
            return  # warning
        self.params[0].partition(param_list=self.params)


# case: the options of a with statement make the manager skip its release
class Whole:
    def __init__(self, params, writer=0, enabled=True):
        self.params = list(params)
        self.writer = writer
        self.enabled = enabled

    def __enter__(self):
        if self.enabled:
            self.params[0].all_gather(param_list=self.params)

    def __exit__(self, *error):
        if not self.enabled:
            return
        if self.writer is None:
            return
        self.params[0].partition(param_list=self.params)


def describe(model: torch.nn.Module):
    for layer in model.children():
        with Whole(layer.parameters(), writer=None):  # warning
            print(layer)


# case: the options of a with statement reach the release
class Whole:
    def __init__(self, params, writer=0, enabled=True):
        self.params = list(params)
        self.writer = writer
        self.enabled = enabled

    def __enter__(self):
        if self.enabled:
            self.params[0].all_gather(param_list=self.params)

    def __exit__(self, *error):
        if not self.enabled:
            return
        if self.writer is None:
            return
        self.params[0].partition(param_list=self.params)


def describe(model: torch.nn.Module):
    for layer in model.children():
        with Whole(layer.parameters(), writer=1):
            print(layer)


# case: the caller releases what the manager left
class Whole:
    def __init__(self, params, writer=0, enabled=True):
        self.params = list(params)
        self.writer = writer
        self.enabled = enabled

    def __enter__(self):
        if self.enabled:
            self.params[0].all_gather(param_list=self.params)

    def __exit__(self, *error):
        if not self.enabled:
            return
        if self.writer is None:
            return
        self.params[0].partition(param_list=self.params)


def describe(model: torch.nn.Module):
    for layer in model.children():
        with Whole(layer.parameters(), writer=None):
            print(layer)
        for param in layer.parameters():
            param.partition()


# case: a manager releases on every path
class Whole:
    def __init__(self, params, writer=None, enabled=True):
        self.params = list(params)
        self.writer = writer
        self.enabled = enabled

    def __enter__(self):
        if self.enabled:
            self.params[0].all_gather(param_list=self.params)

    def __exit__(self, *error):
        if not self.enabled:
            return
        if self.writer is None:
            for param in self.params:
                param.partition()
            return
        self.params[0].partition(param_list=self.params)


def describe(model: torch.nn.Module):
    for layer in model.children():
        with Whole(layer.parameters(), writer=None):
            print(layer)
