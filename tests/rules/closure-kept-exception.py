import logging
import traceback

import torch
from torch import nn


def score(model, batch):
    output = model(batch)
    if not output.isfinite().all():
        raise ValueError("diverged")
    return output.mean().item()


# case: failures are collected with their step
model, failures = nn.Linear(8, 8), []
for step in range(100):
    try:
        score(model, torch.randn(4096, 8))
    except ValueError as error:
        failures.append((step, error))  # error


# case: a local outlives the handler
def attempt(model, batch):
    failure = None
    try:
        score(model, batch)
    except ValueError as error:
        failure = error  # warning
    return failure is None

model = nn.Linear(8, 8)
for _ in range(100):
    attempt(model, torch.randn(4096, 8))


# case: the last failure is an attribute
class Worker:
    def __init__(self):
        self.model = nn.Linear(8, 8)

    def run(self, batch):
        try:
            score(self.model, batch)
        except ValueError as error:
            self.failure = error  # note


# case: only the text is kept
model, failures = nn.Linear(8, 8), []
for step in range(100):
    try:
        score(model, torch.randn(4096, 8))
    except ValueError as error:
        failures.append((f"{error}", type(error).__name__, traceback.format_exc()))


# case: the retry follows the handler
def predict(model, batch):
    try:
        return model(batch)
    except torch.cuda.OutOfMemoryError:
        pass
    return model(batch[: len(batch) // 2])


# case: the failure is logged and raised again
model = nn.Linear(8, 8)
for step in range(100):
    try:
        score(model, torch.randn(4096, 8))
    except ValueError as error:
        logging.warning("step %d failed: %s", step, error)
        raise RuntimeError("giving up") from error


# case: the guarded code has no tensors
def parse(lines):
    failures = []
    for line in lines:
        try:
            int(line)
        except ValueError as error:
            failures.append(error)
    return failures


# case: the local is cleared in a finally
def attempt(model, batch):
    failure = None
    try:
        score(model, batch)
    except ValueError as error:
        failure = error
    try:
        return failure is None
    finally:
        failure = None

model = nn.Linear(8, 8)
for _ in range(100):
    attempt(model, torch.randn(4096, 8))


# case: a program retries inside the out-of-memory handler
model = nn.Linear(8, 8)
for _ in range(100):
    try:
        output = model(torch.randn(4096, 8))
    except torch.OutOfMemoryError:
        output = model(torch.randn(2048, 8))  # warning


# case: a batch that runs out of memory is skipped
def train(model, loader):
    for batch in loader:
        try:
            model(batch).mean().backward()
        except torch.cuda.OutOfMemoryError:
            torch.cuda.empty_cache()
            continue


# case: sys.exc_info is collected
import sys

model, failures = nn.Linear(8, 8), []
for step in range(100):
    try:
        score(model, torch.randn(4096, 8))
    except ValueError:
        failures.append(sys.exc_info())  # error


# case: a retry inside the out-of-memory handler
def predict(model, batch):
    try:
        return model(batch)
    except torch.cuda.OutOfMemoryError:
        torch.cuda.empty_cache()
        return model(batch[: len(batch) // 2])  # warning


# case: the handler adds context and raises again
import sys

model = nn.Linear(8, 8)

def traced(x):
    try:
        return model(x)
    except ValueError as error:
        kind, value, traceback = sys.exc_info()
        raise kind(f"while tracing: {value}").with_traceback(traceback) from error

for _ in range(100):
    traced(torch.randn(4, 8)).sum().backward()


# case: the retry is on the CPU
def quantize(function, weight):
    try:
        return function(weight)
    except torch.cuda.OutOfMemoryError:
        return function(weight.to("cpu"))


# case: the handler only logs, through a callable that the loop also uses
def train(model, loader, log):
    try:
        for batch in loader:
            model(batch).sum().backward()
            log("step")
    except torch.OutOfMemoryError:
        log("out of memory")
