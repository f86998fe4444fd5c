"""`--step` and `verify` alter only what they name, after the program's import hooks and unseen by readers."""

import subprocess

import pytest
from folders import contents_of

SCORING = """
    import torch

    model, history = torch.nn.Linear(16, 16), []

    def main():
        for _ in range(6):
            out = model(torch.rand(4096, 16))
            out.sum().backward()
            history.append(out.exp().mean())
        return "not hooked"
    """

HOOKS = {
    "text": """
        def source_to_code(self, data, path):
            return compile(b"\\n\\n" + data.replace(b"not hooked", b"hooked"), path, "exec")
        """,
    "bytecode": """
        def get_code(self, name):
            def edited(value):
                if hasattr(value, "co_consts"):
                    return value.replace(co_consts=tuple(map(edited, value.co_consts)))
                return "hooked" if value == "not hooked" else value
            return edited(super().get_code(name))
        """,
}


def run_alone(project, jobs, *arguments):
    variables = project.environment({**jobs.env, "PYTHONDONTWRITEBYTECODE": ""})
    command = [jobs.bin / "python", *arguments]
    return subprocess.run(
        command, cwd=project.root, env=variables, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("hook", HOOKS)
def test_an_import_hook_applies_and_its_cache_stays_as_it_is(project, jobs, hook):
    project.write("scoring.py", SCORING)
    project.write(
        "train.py",
        f"""
    import importlib.machinery, importlib.util

    class Loader(importlib.machinery.SourceFileLoader):{HOOKS[hook]}

    spec = importlib.util.spec_from_loader("scoring", Loader("scoring", "scoring.py"))
    scoring = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scoring)
    assert scoring.main() == "hooked"
    """,
    )
    assert run_alone(project, jobs, "train.py").returncode == 0
    (cached,) = project.root.glob("__pycache__/*")
    before = cached.read_bytes()
    verdict = jobs.verdicts("--step", "scoring.py:6", env={"PYTHONDONTWRITEBYTECODE": ""})[9]
    assert (verdict["status"], verdict["tie"]) == ("confirmed", "fix")
    assert cached.read_bytes() == before


def test_pytest_keeps_its_assertions_and_caches_nothing_altered(project, jobs):
    source = SCORING.replace("main", "test_scoring").replace('return "not hooked"', "assert out.dim() == 7")
    project.write("test_job.py", source)
    report = jobs.report(
        "verify", "--severity", "note", command="pytest -q", env={"PYTHONDONTWRITEBYTECODE": ""}
    )
    assert report["findings"][0]["verdict"]["tie"] == "fix"
    assert report["result"].stderr.count("E       assert 2 == 7") == 2
    assert not list(project.root.rglob("*.pyc"))


def test_readers_get_the_plain_function(project, jobs):
    project.write(
        "train.py",
        """
        import marshal, torch

        def power(x):
            total = x
            for _ in range(2):
                total = total * x
            return total

        def score(x):
            history.append(model(x).exp().mean())

        def copied(x):
            others.append(model(x).exp().mean())

        def save(function):
            with open(function.__name__ + ".bin", "wb") as file:
                marshal.dump(function.__code__, file, 2)

        model, history, others = torch.nn.Linear(16, 16), [], []
        for function in (power, score, copied):
            save(function)
        assert torch.jit.script(power)(torch.tensor(2)) == 8
        for _ in range(6):
            power(1)
            score(torch.rand(4096, 16))
            if torch.rand(1) > 1:
                copied(torch.rand(4096, 16))
        """,
    )
    assert run_alone(project, jobs, "train.py").returncode == 0
    before = contents_of(project.root)
    verdicts = jobs.verdicts("--max-runs", "1", "--step", "train.py:4")
    assert contents_of(project.root) == before
    assert (verdicts[10]["status"], verdicts[13]["status"]) == ("confirmed", "inconclusive")
    assert verdicts[13]["reason"].startswith("its function was handed to __main__")
