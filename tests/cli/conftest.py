"""Runs that do not depend on the developer's environment."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest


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
