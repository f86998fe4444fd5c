"""Real commits through real pre-commit, with the hook that uses an installed torchleak."""

import json
import sys

import pytest


@pytest.fixture
def hooked(user, installed, source):
    """A user who has committed clean code."""
    user.env["PATH"] = f"{installed}/bin:{user.env['PATH']}"
    user.use_hook(source, "torchleak-system")
    user.write_python(leaks=False)
    assert "Passed" in user.commit()
    return user


def test_the_manifest_is_valid(user, source):
    user.run(sys.executable, "-m", "pre_commit", "validate-manifest", source / ".pre-commit-hooks.yaml")


def test_a_leak_is_blocked_and_its_fix_passes(hooked):
    hooked.write_cuda(leaks=True)
    assert "cuda-memory-leak" in hooked.commit(is_blocked=True)
    hooked.write_cuda(leaks=False)
    assert "Passed" in hooked.commit()


def test_a_leak_is_blocked_when_only_the_caller_changed(hooked):
    hooked.write_python(leaks=True)
    assert "history.py:6:9: error[graph-accumulates]" in hooked.commit(is_blocked=True)
    assert hooked.run("git", "diff", "--cached", "--name-only").stdout == "train.py\n"
    hooked.write("train.py", (hooked.folder / "train.py").read_text().replace("(loss)", "(loss.detach())"))
    assert "Passed" in hooked.commit()


def test_an_old_leak_does_not_block_other_work(hooked):
    hooked.write_python(leaks=True)
    hooked.run("git", "commit", "--all", "--no-verify", "--message", "An old leak")
    hooked.write("other.py", "print('unrelated')\n")
    assert "Passed" in hooked.commit()


def test_an_excluded_file_is_not_checked(hooked):
    hooked.write_cuda(leaks=True)
    hooked.commit(is_blocked=True)
    hooked.write("torchleak.toml", 'exclude = ["stage.cu"]\n')
    assert "Passed" in hooked.commit()


def test_a_notebook_is_checked(hooked):
    code = (hooked.folder / "train.py").read_text().replace(".item()", "")
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None, "source": code}
    hooked.write(
        "try.ipynb", json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]})
    )
    assert "graph-accumulates" in hooked.commit(is_blocked=True)
