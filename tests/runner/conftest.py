"""Runs small jobs on the real PyTorch that `./dev test` installs."""

import textwrap

import pytest

# Each step allocates 256 KiB for `x`, and as much for `out`. BODY ends the step.
TRAINING = """\
import torch
from torch import nn

model = nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 16))
history = []
{setup}
for step in range({steps}):
    x = torch.rand(4096, 16)
    out = model(x)
    loss = out.pow(2).mean()
    loss.backward()
{body}
"""


@pytest.fixture
def training(project):
    """Writes train.py. With no setup, `out` is computed on line 9 and the body starts on line 12."""

    def write(body="pass", setup="", steps=8, name="train.py"):
        body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        setup = textwrap.dedent(setup).strip("\n")
        return project.write(name, TRAINING.format(setup=setup, body=body, steps=steps).encode())

    return write
