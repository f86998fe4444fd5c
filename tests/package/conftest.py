"""These tests run in a Python that has torch and the package torchleak: the build's, or an installed one."""

import subprocess
import sys
import textwrap

import pytest
import torch


@pytest.fixture
def python(tmp_path):
    def run(*arguments, status=0, env=None):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def script(python):
    return lambda source, **options: python("-c", textwrap.dedent(source), **options)


@pytest.fixture(autouse=True)
def _without_global_hooks():
    """A corpus program leaves some."""
    yield
    torch.nn.modules.module._global_forward_hooks.clear()
