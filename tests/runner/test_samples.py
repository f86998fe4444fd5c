"""A sample can come at any point of the program, and must leave it as it was."""

import pytest

START = """\
import torch

model = torch.nn.Linear(64, 64)
x, kept = torch.rand(1024, 64), []
"""

PROGRAMS = {
    "inside eval": """
def main():
    scale = 2.0
    for _ in range(12):
        kept.append(eval("model(x).detach() * scale + scale"))
main()
""",
    "under the tracer": """
def unroll(x):
    return torch.stack([x + step for step in range(12)])
torch.jit.trace(unroll, x)
for _ in range(6):
    kept.append(x + 1)
""",
    "under mocks": """
from unittest import mock
with mock.patch("builtins.open") as opened, mock.patch("gc.collect") as collect:
    with mock.patch("time.monotonic") as clock:
        for _ in range(12):
            kept.append(x + 1)
assert not (opened.called or collect.called or clock.called)
""",
    "beside threads that train": """
import threading
def train():
    layers = torch.nn.Sequential(*[torch.nn.Linear(64, 64) for _ in range(60)])
    for _ in range(30):
        layers.zero_grad()
        layers(x[:8]).sum().backward()
        kept.append(x + 1)
threads = [threading.Thread(target=train) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert len(kept) == 90
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_program_succeeds_and_its_leak_is_found(project, jobs, name):
    project.write("train.py", START + PROGRAMS[name])
    assert jobs.process()["status"] == "growth"
