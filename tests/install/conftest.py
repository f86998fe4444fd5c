"""A user's side of an installation. `./dev test wheel` and `./dev test install` name the wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

REPOSITORY = Path(__file__).resolve().parents[2]

HISTORY = """\
class History:
    def __init__(self):
        self.losses = []

    def add(self, loss):
        self.losses.append(loss)
"""

TRAIN = """\
import torch
from history import History

model = torch.nn.Linear(256, 256)
history = History()
for _ in range(20):
    loss = model(torch.randn(512, 256)).square().mean()
    history.add({kept})
"""

# Without the standard headers, Clang would drop the loop and the leak in it.
STAGE = """\
#include <torch/extension.h>
#include <unistd.h>

#include <span>

void stage(std::span<off_t> sizes) {
  for (off_t size : sizes) {
    void* buffer;
    cudaMalloc(&buffer, size);
  }
}
"""


class User:
    """Someone with a git repository, whose `history.py` leaks only if its caller gives it a graph."""

    def __init__(self, home):
        self.folder = home / "project"
        self.folder.mkdir(parents=True)
        unwanted = ("TORCHLEAK", "GIT_DIR", "GIT_INDEX", "GIT_WORK", "PYTHONPATH", "VIRTUAL_ENV")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        self.env |= {"PRE_COMMIT_HOME": str(home / "pre-commit"), "GIT_CONFIG_GLOBAL": os.devnull}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "A User", f"GIT_{role}_EMAIL": "user@example.com"}
        self.run("git", "init", "--quiet")

    def run(self, *command, status=0, env=None):
        """Standard output and error come as `stdout` and `stderr`. A `status` of None accepts any."""
        result = subprocess.run(
            command, cwd=self.folder, env=self.env | (env or {}), capture_output=True, text=True, check=False
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def write_python(self, leaks):
        self.write("history.py", HISTORY)
        self.write("train.py", TRAIN.format(kept="loss" if leaks else "loss.item()"))

    def write_cuda(self, leaks):
        self.write("stage.cu", STAGE if leaks else STAGE.replace("size);", "size);\n    cudaFree(buffer);"))

    def install(self, package, environment):
        self.run(sys.executable, "-m", "venv", environment)
        self.run(environment / "bin/pip", "install", package)
        return environment

    def assert_finds_both_leaks(self, *torchleak):
        self.write_python(leaks=True)
        self.write_cuda(leaks=True)
        report = json.loads(self.run(*torchleak, "check", "--format", "json", status=1).stdout)
        assert report["summary"]["files_skipped"] == report["summary"]["diagnostics"] == []
        found = [(finding["path"], finding["rule"]) for finding in report["findings"]]
        assert found == [("history.py", "graph-accumulates"), ("stage.cu", "cuda-memory-leak")]

    def assert_confirms_a_leak(self, *torchleak):
        self.write_python(leaks=True)
        job = [REPOSITORY / "build/torch/bin/python", "train.py"]
        result = self.run(*torchleak, "verify", "--format", "json", "train.py", "--", *job, status=1)
        (finding,) = json.loads(result.stdout)["findings"]
        assert finding["verdict"]["status"] == "confirmed"
        assert finding["verdict"]["bytes_per_step"] >= 2**20

    def use_hook(self, repository, hook):
        revision = self.run("git", "-C", repository, "rev-parse", "HEAD").stdout.strip()
        config = {"repos": [{"repo": repository.as_uri(), "rev": revision, "hooks": [{"id": hook}]}]}
        self.write(".pre-commit-config.yaml", json.dumps(config))
        self.run(sys.executable, "-m", "pre_commit", "install")

    def commit(self, is_blocked=False):
        """Commits everything, and gives what the hooks printed."""
        self.run("git", "add", "--all")
        output = self.run("git", "commit", "--message", "A change", status=int(is_blocked)).stderr
        assert ("Failed" in output) == is_blocked, output
        assert bool(self.run("git", "status", "--porcelain").stdout) == is_blocked
        return output


class Action:
    """Runs the shell steps of action.yml as a runner would. The cache's steps are GitHub's, and left out."""

    definition = yaml.safe_load((REPOSITORY / "action.yml").read_text())

    def __init__(self, user, temporary):
        self.user = user
        self.output = temporary / "output"
        self.env = {"GITHUB_ACTION_PATH": REPOSITORY, "GITHUB_OUTPUT": self.output, "RUNNER_TEMP": temporary}

    def run(self, inputs, only=None):
        """The result of the step that failed, or of the last. `only` names the steps to run."""
        values = {name: spec["default"] for name, spec in self.definition["inputs"].items()} | inputs
        for step in self.definition["runs"]["steps"]:
            # Every condition asks for no package, and some for a miss in the cache.
            is_due = "if" not in step or not values["package"]
            if "run" not in step or not is_due or (only and step["name"] not in only):
                continue
            env = {
                name: values[re.fullmatch(r"\$\{\{ inputs\.(\S+) \}\}", text)[1]]
                for name, text in step.get("env", {}).items()
            }
            shell = [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c"]
            result = self.user.run(*shell, step["run"], env=self.env | env, status=None)
            if result.returncode != 0:
                break
        return result


@pytest.fixture
def action(user, tmp_path):
    (tmp_path / "runner").mkdir()
    return Action(user, tmp_path / "runner")


@pytest.fixture
def user(tmp_path):
    return User(tmp_path.resolve())


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    if "TORCHLEAK_WHEEL" not in os.environ:
        pytest.skip("`./dev test wheel` makes the wheel")
    return Path(shutil.copy(os.environ["TORCHLEAK_WHEEL"], tmp_path_factory.mktemp("wheel")))


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """A new virtual environment with the wheel in it."""
    home = tmp_path_factory.mktemp("installed")
    return User(home).install(wheel, home / "venv")


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A git repository of the working tree, with changes that are not committed here."""
    author = User(tmp_path_factory.mktemp("source"))
    listing = author.run(
        "git", "-C", REPOSITORY, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    for name in listing.stdout.split("\0"):
        if (REPOSITORY / name).is_file():
            (author.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, author.folder / name)
    author.commit()
    return author.folder
