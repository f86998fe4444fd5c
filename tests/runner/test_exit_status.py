"""A command that fails never gives status 0, and stopping at --steps is no failure."""

import shutil
from pathlib import Path

import pytest

HARM = Path(__file__).resolve().parents[2] / "corpus/harm"
SUITE = """
    import unittest, torch

    class Training(unittest.TestCase):
        def test_a_first(self):
            self.assertTrue({passes})

        def test_b_trains(self):
            model = torch.nn.Linear(16, 16)
            for step in range(20):
                model(torch.rand(64, 16)).sum().backward()

        def test_c_last(self):
            open("went on", "w").close()
    """


@pytest.mark.parametrize("command", ["python crash.py", "python -m pytest failing_suite.py"])
def test_a_failure_without_growth(project, jobs, command):
    shutil.copytree(HARM, project.root, dirs_exist_ok=True)
    result = jobs.run("run", "--", *command.split())
    assert result.returncode == 2
    assert "no-growth" in result.stdout
    assert "failed: the command exited with status 1" in result.stdout


def test_a_kill_without_growth(jobs, training):
    training("if step == 6:\n    os.kill(os.getpid(), 9)", "import os")
    report = jobs.report("run")
    assert (report["processes"][0]["status"], report["result"].returncode) == ("no-growth", 2)
    assert "ended by signal 9" in report["result"].stderr


def test_verify_fails_with_the_command(jobs, training):
    training("if step > len(sys.argv) + 8:\n    history.append(out)\nassert step < 6", "import sys")
    report = jobs.report("verify")
    assert (report["findings"][0]["verdict"]["status"], report["result"].returncode) == ("not-reached", 2)


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
@pytest.mark.parametrize(("passes", "status"), [(True, 0), (False, 2)])
def test_stopping_a_suite_hides_no_earlier_failure(project, jobs, runner, passes, status):
    project.write("test_job.py", SUITE.format(passes=passes))
    report = jobs.report("run", "--steps", "5", command=f"python -m {runner} test_job.py")
    assert (report["processes"][0]["steps"], report["result"].returncode) == (5, status)
    assert not (project.root / "went on").exists()


def test_a_program_that_calls_the_stop_a_failure(project, jobs, training):
    training(steps=20, name="job.py")
    project.write("train.py", "try:\n    import job\nexcept SystemExit:\n    raise SystemExit(3)\n")
    report = jobs.report("run", "--steps", "5")
    assert (report["command"]["exit_status"], report["result"].returncode) == (3, 0)


@pytest.mark.parametrize("launcher", ["", "-m torch.distributed.run --standalone"])
def test_a_script_that_fails_after_the_stop(jobs, training, launcher):
    training(steps=20)
    report = jobs.report("run", "--steps", "5", command=["sh", "-c", f"python {launcher} train.py && exit 3"])
    assert (report["processes"][0]["status"], report["result"].returncode) == ("no-growth", 2)
