"""Small programs with one known finding each, and runs that do not depend on the developer's environment."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

# graph-accumulates at line 6, with an unsafe fix.
ERROR = """\
import torch

model = torch.nn.Linear(8, 8)
history = []
for step in range(1000):
    history.append(model(torch.randn(4, 8)))
"""

# closure-recursive-capture at line 4, with a safe fix.
WARNING = """\
def snapshot(model):
    weights = {}

    def visit(module):
        for name, parameter in module.named_parameters(recurse=False):
            weights[name] = parameter.detach().clone()
        for child in module.children():
            visit(child)

    visit(model)
    return weights
"""

# function-keeps-tensor at line 6.
NOTE = """\
import torch

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.x = x
        return x * x

    @staticmethod
    def backward(ctx, upstream):
        return 2 * ctx.x * upstream

Square.apply(torch.nn.Linear(8, 8)(torch.randn(4, 8))).sum().backward()
"""


@pytest.fixture
def samples():
    return SimpleNamespace(error=ERROR, warning=WARNING, note=NOTE, clean="answer = 42\n")


@pytest.fixture
def mixed(project, samples):
    """A project with one finding of each severity."""
    for name, text in vars(samples).items():
        project.write(f"{name}.py", text)
    return project


@pytest.fixture
def check(project):
    """The JSON report of `check` with no other option added."""

    def run(*arguments, **options):
        result = project.run("check", "--format", "json", *arguments, **options)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture
def venv(tmp_path_factory):
    """A real, empty virtual environment, and the variables that activate it."""
    prefix = tmp_path_factory.mktemp("venv").resolve()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    [site] = prefix.glob("lib/python3*/site-packages")
    return SimpleNamespace(prefix=prefix, site=site, env={"VIRTUAL_ENV": str(prefix), "PYTHONPATH": ""})
