"""A program gives the same output, files and exit status alone and under `run`.

`./dev test real` sets TORCHLEAK_WHOLE_CORPUS; otherwise the measured programs are a seeded sample.
"""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from folders import contents_of

CORPUS = Path(__file__).resolve().parents[2] / "corpus"
MEASURED = sorted(
    str(path.relative_to(CORPUS)) for part in ("founding", "python") for path in (CORPUS / part).rglob("*.py")
)
WARNS_FROM_BACKWARD = "founding/backward_hook/builtin_loss.py"
if "TORCHLEAK_WHOLE_CORPUS" not in os.environ:
    MEASURED = [*random.Random(0).sample(MEASURED, 6), WARNS_FROM_BACKWARD]

# The measured programs print nothing, so this shows what they compute, in ways that an exit can lose.
OBSERVER = """
    import atexit, gc, hashlib, torch

    torch.manual_seed(0)
    unflushed = open("outputs.txt", "w")
    backward = torch.Tensor.backward

    def show_loss(loss, *arguments, **options):
        print("loss", loss.detach().sum().item())
        backward(loss, *arguments, **options)

    def show_output(module, inputs, output):
        if isinstance(output, torch.Tensor):
            print(type(module).__name__, output.detach().sum().item(), file=unflushed)

    @atexit.register
    def show_state():
        generator = hashlib.sha256(bytes(torch.get_rng_state().tolist())).hexdigest()
        print("state", generator, gc.isenabled(), gc.get_freeze_count(), torch.is_grad_enabled())

    torch.Tensor.backward = show_loss
    torch.nn.modules.module.register_module_forward_hook(show_output)
    """


def own_lines(text):
    lines = (line for line in text.splitlines() if not line.startswith("torchleak: "))
    return [re.sub(r"0x[0-9a-f]+|in [\d.]+s|^\[W[\d :.]+", "", line) for line in lines]


@pytest.fixture
def compare(project, jobs, tmp_path_factory):
    """Runs the command both ways, each time on the same files in the same place. Returns the plain run's."""

    def run_both(*arguments):
        start, report = tmp_path_factory.mktemp("start"), tmp_path_factory.mktemp("report") / "report.json"
        shutil.copytree(project.root, start, dirs_exist_ok=True)
        command = [jobs.bin / "python", *arguments]
        options = {"cwd": project.root, "env": project.environment(jobs.env), "input": "", "text": True}
        alone = subprocess.run(command, capture_output=True, check=False, **options)
        files = contents_of(project.root)
        shutil.rmtree(project.root)
        shutil.copytree(start, project.root)
        measured = jobs.run("run", "--format", "json", "--output", report, "--", *command)
        assert own_lines(measured.stdout) == own_lines(alone.stdout)
        assert own_lines(measured.stderr) == own_lines(alone.stderr)
        assert contents_of(project.root) == files
        assert json.loads(report.read_text())["command"]["exit_status"] == alone.returncode
        return alone, files

    return run_both


@pytest.mark.parametrize("name", MEASURED)
def test_a_measured_program(project, compare, name):
    project.write("observer.py", OBSERVER)
    project.write("job.py", b"import observer\n" + (CORPUS / name).read_bytes())
    alone, _ = compare("job.py")
    assert "state" in alone.stdout


@pytest.mark.parametrize(
    ("command", "status", "written", "lines"),
    [
        ("unflushed.py", 0, "result.txt", 100),
        ("finalizer.py", 0, "result.txt", 10),
        ("checkpoint.py", 0, "model.pt", None),
        ("own_code.py", 0, "result.txt", 1),
        ("import_hook.py", 0, "result.txt", 1),
        ("crash.py", 1, None, None),
        ("sigterm.py", 0, None, None),
        ("-m pytest -q --tb=line --assert=plain failing_suite.py", 1, None, None),
    ],
)
def test_a_program_that_is_easily_harmed(project, compare, command, status, written, lines):
    shutil.copytree(CORPUS / "harm", project.root, dirs_exist_ok=True)
    alone, files = compare(*command.split())
    assert alone.returncode == status
    assert written is None or files[written]
    assert lines is None or files[written].count(b"\n") == lines


def test_nothing_stands_in_the_way_of_plain_python(project, compare):
    inspection = """
import builtins, importlib.machinery, os, runpy, sys, types
os.remove("result.txt")
print(count.__code__.co_code, sys._getframe().f_code.co_code, sys.gettrace(), sys.getprofile())
print(sorted(vars(builtins)), sorted(vars(importlib.machinery.SourceFileLoader)))
print(runpy._get_code_from_file.__module__, vars(types.FunctionType)["__code__"])
print([name for name in sys.modules if name.startswith("torchleak_agent.rewrite")])
"""
    project.write("job.py", (CORPUS / "harm/python_loops.py").read_bytes() + inspection.encode())
    alone, _ = compare("job.py")
    assert alone.returncode == 0


@pytest.mark.parametrize("start", [["job.py"], ["-m", "job"], ["-c", "exec(open('job.py').read())"]])
@pytest.mark.parametrize("ending", ["", "raise SystemExit(3)", "model(torch.ones(4)).backward()"])
def test_finalizers_run_in_the_same_order_and_state(project, compare, start, ending):
    project.write(
        "job.py",
        f"""
        import atexit, weakref

        class Log:
            def __init__(self, name, is_cycle):
                self.name, self.rows = name, ["a", "b"]
                self.cycle = self if is_cycle else None

            def __del__(self):
                for row in self.rows:
                    print(self.name, row, SETTING, "__file__" in globals())

        SETTING = 1
        early = Log("early", True)
        import torch

        model = torch.nn.Linear(4, 4)
        model.log, late = Log("on the model", False), Log("late", True)
        weakref.finalize(model, print, "finalize")
        atexit.register(print, "atexit")
        for step in range(5):
            model(torch.ones(4)).sum().backward()
        {ending}
        """,
    )
    alone, _ = compare(*start)
    assert "late b" in alone.stdout
