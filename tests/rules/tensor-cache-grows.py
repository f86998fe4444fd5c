import functools
import weakref

import torch
from torch import nn


# case: a cache keyed by a new tensor on every step
@functools.lru_cache(maxsize=None)  # error
def normalize(batch):
    return batch / batch.norm()

for _ in range(100):
    normalize(torch.randn(64, 512))


# case: a bounded cache keyed by tensors
from functools import lru_cache as memoize

@memoize(maxsize=128)  # warning
def normalize(batch):
    return batch / batch.norm()

for _ in range(100):
    normalize(torch.randn(64, 512))


# case: a cached method keeps every model
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)

    @functools.cache  # error
    def mask(self, size):
        return torch.ones(size, size).tril()

for _ in range(100):
    Net().mask(16)


# case: a cached method in library code
class Rotary(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.frequencies = nn.Parameter(torch.randn(width, width))

    @functools.lru_cache(maxsize=None)  # warning
    def table(self, length):
        return torch.arange(length)[:, None] * self.frequencies.detach()


# case: a class-level list of models
class Trial:
    everyone = []

    def __init__(self):
        self.model = nn.Linear(512, 512)
        Trial.everyone.append(self)  # error

for _ in range(100):
    Trial().model(torch.randn(4, 512)).sum().backward()


# case: a global table in another file
import debug

model = nn.Linear(8, 8)
for step in range(100):
    output = model(torch.randn(4096, 8))
    debug.remember(step, output)
    output.sum().backward()
# file: debug.py
SEEN = {}

def remember(key, tensor):
    SEEN[key] = tensor.detach()  # error


# case: keys are a size, a dtype and a device
@functools.cache
def mask(size, dtype, device):
    return torch.ones(size, size, dtype=dtype, device=device).tril()

for _ in range(100):
    batch = torch.randn(64, 512)
    mask(batch.shape[0], batch.dtype, batch.device)


# case: a table keyed by device
WORKSPACES = {}

def workspace(batch):
    if batch.device not in WORKSPACES:
        WORKSPACES[batch.device] = torch.empty(1024, 1024, device=batch.device)
    return WORKSPACES[batch.device]

model = nn.Linear(8, 8)
for _ in range(100):
    batch = torch.randn(4, 8)
    workspace(batch)
    model(batch).sum().backward()


# case: cached_property dies with its object
class Net(nn.Module):
    @functools.cached_property
    def mask(self):
        return torch.ones(512, 512).tril()

for _ in range(100):
    print(Net().mask.shape)


# case: a weak registry
class Trial:
    everyone = weakref.WeakSet()

    def __init__(self):
        self.model = nn.Linear(512, 512)
        Trial.everyone.add(self)

for _ in range(100):
    Trial().model(torch.randn(4, 512)).sum().backward()


# case: backward pops what forward pushed
STACK = []

class Stash(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        STACK.append(x.detach())
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * STACK.pop()

model = nn.Linear(8, 8)
for _ in range(100):
    Stash.apply(model(torch.randn(4096, 8))).sum().backward()


# case: a model that is loaded once by name
from transformers import AutoModel

@functools.lru_cache(maxsize=None)
def load(name):
    return AutoModel.from_pretrained(name)


# case: a cached method of an object without tensors
class Vocabulary:
    def __init__(self, words):
        self.words = list(words)

    @functools.lru_cache(maxsize=None)
    def index(self, word):
        return self.words.index(word)


# case: a table keyed by sequence length
class Attention(nn.Module):
    masks = {}

    def forward(self, x):
        length = x.size(1)
        if length not in self.masks:
            self.masks[length] = torch.ones(length, length).tril()
        return x @ self.masks[length]


# case: a generic helper asks whether the key is a tensor
def describe(value):
    return value.numel() if isinstance(value, torch.Tensor) else 1

@functools.cache
def simplify(expression):
    return describe(expression)


# case: the key holds a table of ranks
class Mesh:
    def __init__(self, ranks, device):
        self.ranks = torch.tensor(ranks, device=device, dtype=torch.int)

@functools.cache
def topology(mesh):
    return 1

def cost(ranks, device):
    return topology(Mesh(ranks, device))


# case: a pool allocates only when its free list is empty
class Pool:
    owned = []
    free = []

    def get(self, shape):
        for index, buffer in enumerate(self.free):
            return self.free.pop(index)
        buffer = torch.zeros(shape, device="cuda")
        self.owned.append(buffer)
        return buffer

class Graphed(nn.Module):
    def forward(self, x):
        return Pool().get(x.shape)


# case: every set-up multiplies a global workspace
_workspace = None


def workspace():
    global _workspace
    if _workspace is None:
        _workspace = torch.empty(1 << 20, device="cuda")
    return _workspace


def use_streams():
    global _workspace
    _workspace = workspace().repeat(3)  # warning


# case: every call joins a batch to a class attribute
class Bank:
    rows = torch.empty(0, 512)

    @staticmethod
    def remember(batch):
        Bank.rows = torch.cat([Bank.rows, batch.detach()])  # warning


# case: a global workspace is multiplied only once
_workspace = None


def use_streams():
    global _workspace
    if _workspace is None:
        _workspace = torch.empty(1 << 20, device="cuda")
        _workspace = _workspace.repeat(3)


# case: a global workspace doubles on demand
_workspace = torch.empty(1024, device="cuda")


def double():
    global _workspace
    _workspace = _workspace.repeat(2)


def reserve(size):
    while _workspace.numel() < size:
        double()


# case: only the newest rows of a global are kept
_rows = torch.empty(0, 512)


def remember(batch):
    global _rows
    _rows = torch.cat([_rows, batch.detach()])
    _rows = _rows[-4096:]


# case: another function resets the global that is enlarged
_rows = torch.empty(0, 512)


def remember(batch):
    global _rows
    _rows = torch.cat([_rows, batch.detach()])


def forget():
    global _rows
    _rows = torch.empty(0, 512)


# case: a table keyed by the length of a batch
MASKS = {}

def mask_for(length):
    if length not in MASKS:
        MASKS[length] = torch.ones(length, 16).tril()
    return MASKS[length]

model = nn.Linear(16, 16)
for step in range(100):
    batch = torch.rand(8 if step % 2 else 12, 16)
    (model(batch) * mask_for(len(batch))).mean().backward()


# case: a table keyed by its own length
SEEN = {}

def remember(tensor):
    SEEN[len(SEEN)] = tensor.detach()  # error

model = nn.Linear(8, 8)
for _ in range(100):
    output = model(torch.randn(4096, 8))
    remember(output)
    output.sum().backward()


# case: a cached method of a module without weights
class Rotary(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.angles = torch.outer(torch.arange(4096.0), torch.rand(width))

    @functools.lru_cache(maxsize=None)
    def table(self, length):
        return self.angles[:length].cos()


# case: a shared decorator makes the cache
def cached(size):
    def decorate(function):
        remembered = functools.lru_cache(maxsize=size)(function)

        def wrapper(*args):
            return remembered(*args)

        return wrapper

    return decorate

class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)

    @cached(32)  # warning, manual fix
    def anchors(self, size):
        return torch.ones(size, self.body.in_features)

for _ in range(100):
    Decoder().anchors(4)


# case: a cached function converts its argument to a tensor
@functools.lru_cache(maxsize=10)
def scaled(mean, factor):
    mean = torch.tensor(mean) * factor
    return mean.clamp(0, 1)


# case: the key is a buffer that lasts as long as its module
@functools.lru_cache(maxsize=32)
def angles(frequencies, length):
    return torch.outer(torch.arange(length), frequencies)

class Rotary(nn.Module):
    def __init__(self):
        super().__init__()
        self.frequencies = 1 / torch.linspace(1, 100, 32)

    def forward(self, x):
        return x * angles(self.frequencies, x.shape[1])


# case: a cached method that never uses its instance becomes static
class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)

    @functools.lru_cache(maxsize=32)  # warning
    def anchors(self, size=4):
        return torch.ones(size, size)

for _ in range(100):
    print(Decoder().anchors(size=2).sum())


# case: a static method would still keep its other argument
class Codec(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(512, 512)

    @functools.lru_cache  # warning, manual fix
    def layers(self, module):
        return tuple(module.modules())

    def forward(self, x):
        return self.encoder(x) * len(self.layers(self.encoder))


# case: a weak key's value is the key itself when it needs no conversion
import weakref

COPIES = weakref.WeakKeyDictionary()


def offload(tensor: torch.Tensor, device):
    moved = tensor.to(device)
    COPIES[tensor] = moved  # warning
    return moved


# case: the entry is added only for a real copy
import weakref

COPIES = weakref.WeakKeyDictionary()


def offload(tensor: torch.Tensor, device):
    moved = tensor.to(device)
    if moved is not tensor:
        COPIES[tensor] = moved
    return moved


# case: a weak key's value is a detached alias
import weakref

COPIES = weakref.WeakKeyDictionary()


def remember(tensor: torch.Tensor):
    COPIES[tensor] = tensor.detach()


# case: a cache is keyed by a model's bound forward
import functools


@functools.cache  # warning
def describe(function):
    return repr(function)


def run(model: torch.nn.Module):
    return describe(model.forward)


# case: it is keyed by the function behind the method
import functools


@functools.cache
def describe(function):
    return repr(function)


def run(model: torch.nn.Module):
    function = getattr(model.forward, "__func__", None)
    return describe(function if function is not None else model.forward)
