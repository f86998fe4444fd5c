"""Usage: profiled.py CASE

Profiles some of its steps, and fails if the profile has no kernel.
"""

import sys

import torch
from torch.profiler import ProfilerActivity, profile


def train():
    model = torch.nn.Linear(16, 16, device="cuda")
    for _ in range(4):
        model(torch.ones(4096, 16, device="cuda")).mean().backward()
    torch.cuda.synchronize()


def before_cuda():
    with profile() as profiler:
        train()
    return profiler.events()


def later():
    train()
    return before_cuda()


def twice():
    later()
    return later()


def after_the_host():
    """torch 2.11 asks for CUPTI once, at its first profile of any kind."""
    train()
    with profile(activities=[ProfilerActivity.CPU]):
        train()
    return later()


def autograd():
    train()
    with torch.autograd.profiler.profile(use_device="cuda", use_kineto=True) as profiler:
        train()
    return profiler.function_events


cases = {case.__name__: case for case in (before_cuda, later, twice, after_the_host, autograd)}
events = cases[sys.argv[1]]()
train()
assert any(event.device_type.name == "CUDA" for event in events), "the profile has no kernel"
