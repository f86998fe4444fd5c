"""Runs the manual's examples of the Python package, the pytest plugin and the magics."""

import re
import subprocess

import pytest
from manual import assert_shows, blocks

TRAINER = """
import pytest, torch

class Trainer:
    def __init__(self):
        self.model, self.history = torch.nn.Linear(256, 256), []

    def step(self, batch):
        out = self.model(batch)
        out.sum().backward()
        if {leaks}:
            self.history.append(out.detach())

    def fit(self):
        for _ in range(8):
            self.step(torch.rand(64, 256))

    evaluate = fit
"""
FIXTURES = """
trainer = pytest.fixture(lambda: Trainer(), name="trainer")
batch = pytest.fixture(lambda: torch.rand(64, 256), name="batch")
"""
API, MARKERS = blocks("docs/python.md", "python")


@pytest.fixture
def python(jobs, project):
    package = jobs.executable.parent.parent / "libexec/torchleak/python"
    env = project.environment({**jobs.env, "PYTHONPATH": str(package)})
    return lambda *words: subprocess.run(
        ["python", *words], cwd=project.root, env=env, capture_output=True, encoding="utf-8", check=False
    )


@pytest.mark.parametrize(("leaks", "status", "words"), [(False, 0, "no-growth"), (True, 1, "LeakError")])
def test_the_assertions(python, project, leaks, status, words):
    project.write(
        "job.py", TRAINER.format(leaks=leaks) + "trainer, batch = Trainer(), torch.rand(64, 256)\n" + API
    )
    result = python("job.py")
    assert result.returncode == status, result.stderr
    assert words in result.stdout + result.stderr


def test_the_markers(python, project):
    project.write("test_job.py", TRAINER.format(leaks=True) + FIXTURES + MARKERS)
    output = python("-m", "pytest", "--torchleak").stdout
    assert "FAILED test_job.py::test_training_step" in output
    assert "1 failed, 1 passed" in output


def test_the_notebook_session(python):
    [session] = blocks("docs/out-of-memory.md", "ipython")
    cells = re.findall(r"^In \[\d+\]: (.*)", session, re.MULTILINE)
    shell = "from IPython import InteractiveShell\nshell = InteractiveShell.instance(history_length=0)\n"
    result = python("-c", f"{shell}for cell in {cells}: shell.run_cell(cell, store_history=True)")
    assert_shows(result.stdout, session.rpartition(cells[-1])[2])
