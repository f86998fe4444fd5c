"""Numba, dill and Datasets read a function's bytecode, and get that of a plain run."""

import shutil
import subprocess
from pathlib import Path

import pytest

HARM = Path(__file__).resolve().parents[2] / "corpus/harm"
with_and_without_a_step = pytest.mark.parametrize("has_step", [False, True], ids=["run", "step"])


@pytest.fixture
def jobs(project, jobs_in):
    for program in HARM.glob("with_*.py"):
        shutil.copy(program, project.root)
    return jobs_in("frameworks")


def output_alone(jobs, *arguments):
    return subprocess.check_output([jobs.bin / "python", *arguments], cwd=jobs.project.root, text=True)


def output_under_run(jobs, program, step_line):
    step = ["--step", f"{program}:{step_line}"] if step_line else []
    result = jobs.run("run", "--output", "report.txt", *step, "--", "python", program)
    assert "Traceback" not in result.stderr
    return result.stdout


@with_and_without_a_step
def test_numba_compiles(jobs, has_step):
    assert output_under_run(jobs, "with_numba.py", has_step and 7) == "10\n"


@with_and_without_a_step
def test_a_function_from_dill_runs_in_plain_python(project, jobs, has_step):
    output_under_run(jobs, "with_dill.py", has_step and 7)
    assert b"torchleak_" not in (project.root / "total.pkl").read_bytes()
    assert output_alone(jobs, "-c", "import dill; print(dill.load(open('total.pkl', 'rb'))(5))") == "10\n"


@with_and_without_a_step
def test_datasets_finds_its_cache(jobs, has_step):
    assert output_under_run(jobs, "with_datasets.py", has_step and 9) == output_alone(
        jobs, "with_datasets.py"
    )


def test_a_pickled_function_is_still_watched(project, jobs):
    project.write(
        "train.py",
        """
        import dill, torch
        from datasets.fingerprint import Hasher

        def score(model, history):
            history.append(model(torch.rand(4096, 16)).exp().mean())

        model, history = torch.nn.Linear(16, 16), []
        for _ in range(6):
            model(torch.rand(16)).sum().backward()
            score(model, history)
            print(Hasher.hash(score))
        with open("score.pkl", "wb") as file:
            dill.dump(score, file, recurse=True)
        """,
    )
    report = jobs.report("verify", "train.py", "--max-runs", "1")
    assert report["findings"][0]["verdict"]["status"] == "confirmed"
    output_alone(jobs, "-c", "import dill, torch; dill.load(open('score.pkl', 'rb'))(torch.nn.ReLU(), [])")
    (fingerprint,) = set(output_alone(jobs, "train.py").split())
    assert report["result"].stderr.count(fingerprint) == 6
