"""Which files are read, which are reported on, and which torch version applies."""

import pytest

LOG = """
    seen = []

    def record(value):
        seen.append(value)
"""


def caller(module):
    return f"""
        import torch
        from {module} import record

        model = torch.nn.Linear(8, 8)
        for step in range(1000):
            record(model(torch.randn(4, 8)))
    """


def errors(report):
    return [finding["path"] for finding in report["findings"] if finding["severity"] == "error"]


@pytest.fixture
def split(project):
    """One leak, whose holder and driver are in different folders."""
    project.write("kit/__init__.py", "")
    project.write("kit/log.py", LOG)
    project.write("jobs/train.py", caller("kit.log"))
    return project


@pytest.mark.parametrize(
    ("marker", "content"),
    [
        (".git/HEAD", ""),
        (".git", "gitdir: elsewhere\n"),
        ("torchleak.toml", ""),
        ("pyproject.toml", "[tool.torchleak]\n"),
    ],
)
def test_the_nearest_marker_is_the_root(split, check, marker, content):
    split.write(marker, content)
    report = check("log.py", cwd="kit")
    assert errors(report) == ["log.py"]
    assert report["summary"]["files_checked"] == 1


def test_without_a_root_only_named_paths_are_read(split, check):
    split.write("pyproject.toml", "[project]\n")
    assert errors(check("kit/log.py")) == []
    assert errors(check("kit/log.py", "jobs/train.py")) == ["kit/log.py"]
    assert errors(check("kit/log.py", "--root", ".")) == ["kit/log.py"]


@pytest.mark.parametrize("named", ["kit/log.py", "jobs/train.py", "jobs/tune.py"])
def test_every_contributor_gets_the_same_finding(split, named):
    split.write("jobs/tune.py", caller("kit.log"))
    [finding] = split.findings()
    assert split.findings(named) == [finding]


def test_context_is_not_reported_on(split, samples):
    split.write("bystander.py", "import kit.log\n")
    split.write("broken.py", "def (:\n")
    split.write("binary.py", b"\0")
    split.write("job.py", samples.error)
    report = split.report("bystander.py")
    assert report["findings"] == report["summary"]["diagnostics"] == report["summary"]["files_skipped"] == []


def test_text_names_the_other_file_of_a_trace(split):
    assert "::: jobs/train.py:" in split.run("check").stdout


@pytest.mark.parametrize("folder", ["src", "libraries/logging/python"])
def test_module_names_come_from_the_chain_of_packages(project, folder):
    project.write(f"{folder}/kit/__init__.py", "")
    project.write(f"{folder}/kit/log.py", LOG)
    project.write("scripts/train.py", caller("kit.log"))
    assert errors(project.report()) == [f"{folder}/kit/log.py"]


def test_a_script_imports_its_own_neighbour(project):
    project.write("first/log.py", "def record(value):\n    pass\n")
    project.write("second/log.py", LOG)
    project.write("first/train.py", caller("log"))
    assert errors(project.report()) == []
    project.write("second/train.py", caller("log"))
    assert errors(project.report()) == ["second/log.py"]


def test_separate_repositories_do_not_mix(project, samples, check):
    for name in ("one", "two"):
        project.write(f"{name}/.git/HEAD", "")
        project.write(f"{name}/job.py", samples.error)
    project.write("one/log.py", LOG)
    project.write("two/train.py", caller("log"))
    assert errors(check("two", "one")) == ["one/job.py", "two/job.py"]


def test_a_file_named_twice_counts_once(project, samples):
    project.write("kit/job.py", samples.error)
    report = project.report(".", "kit", "kit/job.py", "kit/../kit/job.py")
    assert (errors(report), report["summary"]["files_checked"]) == (["kit/job.py"], 1)


@pytest.mark.parametrize(
    "folder", [".tox", "__pycache__", "node_modules", "site-packages", "build", "dist", "venv", "conda"]
)
def test_other_peoples_code_is_read_only_when_named(project, samples, folder):
    project.write("venv/pyvenv.cfg", "")
    project.write("conda/conda-meta/history", "")
    project.write(f"{folder}/job.py", samples.error)
    assert project.report()["summary"]["files_checked"] == 0
    assert errors(project.report(folder)) == [f"{folder}/job.py"]


def test_a_package_called_build_is_read(project, samples):
    project.write("build/__init__.py", samples.error)
    assert errors(project.report()) == ["build/__init__.py"]


def test_links_to_folders_are_not_followed(project, samples):
    project.write("kit/job.py", samples.error)
    (project.root / "kit/loop").symlink_to("..")
    assert errors(project.report()) == ["kit/job.py"]


def test_named_files_need_to_be_python(project, samples):
    project.write("train", "#!/usr/bin/env python3\n" + samples.error)
    project.write("notes.txt", samples.error)
    report = project.report("train", "notes.txt")
    assert errors(report) == ["train"]
    assert [file["path"] for file in report["summary"]["files_skipped"]] == ["notes.txt"]


class TestTorchVersion:
    @pytest.fixture
    def version(self, project, check, venv):
        project.write(".git/HEAD", "")
        return lambda *arguments: check(*arguments, env=venv.env)["summary"]["torch_version"]

    def test_precedence(self, project, venv, version):
        assert version() == "2.13"
        (venv.site / "torchvision-0.19.0.dist-info").mkdir()
        (venv.site / "torch-2.4.1+cu121.dist-info").mkdir()
        assert version() == "2.4"
        project.write("requirements.txt", "torch==1.12.1\n")
        assert version() == "1.12"
        assert version("--torch-version", "1.9.0") == "1.9"

    @pytest.mark.parametrize(
        ("name", "content", "expected"),
        [
            ("requirements.txt", "torch==1.10.2+cu113", "1.10"),
            ("requirements.txt", "torch>=1.8,<1.13", "1.12"),
            ("requirements.txt", "torch >= 1.8, <= 1.11", "1.11"),
            ("requirements.txt", "torch<1.12.1", "1.12"),
            ("requirements.txt", "torch<2", "1.13"),
            ("requirements.txt", "torch~=1.9.0", "1.9"),
            ("requirements.txt", "torch==1.11.*", "1.11"),
            ("requirements.txt", "torch==1.9.0 ; python_version < '3.10'", "1.9"),
            ("requirements.txt", "torch==1.9.0; python_version < '3.8'\ntorch>=2.1", "2.13"),
            ("requirements.txt", "torch>=1.8\ntorch==1.9.0", "1.9"),
            ("requirements.txt", "torch>=1.8", "2.13"),
            ("requirements.txt", "torch>=1.8,!=1.9.0", "2.13"),
            ("requirements.txt", "torch<3", "2.13"),
            ("requirements.txt", "# torch==1.9.0", "2.13"),
            ("requirements.txt", "torchvision==0.10.0\npytorch-lightning==1.5.0\nbotorch==0.6.0", "2.13"),
            ("pyproject.toml", '[project]\ndependencies = ["numpy<2", "torch==2.1.0"]', "2.1"),
            ("pyproject.toml", '[tool.poetry.dependencies]\ntorch = "1.9.0"', "1.9"),
            ("pyproject.toml", '[tool.poetry.dependencies]\ntorch = "^2.1"', "2.13"),
            ("pyproject.toml", '[project]\ndescription = "Ported from torch==1.9"', "2.13"),
            ("setup.py", "setup(install_requires=['torch<=1.12'])", "1.12"),
            ("environment.yml", "dependencies:\n  - pytorch=1.10", "1.10"),
        ],
    )
    def test_requirements(self, project, version, name, content, expected):
        project.write(name, content + "\n")
        assert version() == expected

    @pytest.mark.parametrize(
        "text",
        [
            b"[project\n",
            b"name = '\xff'",
            b"a = " + b"[" * 100_000,
            (b"a." * 900 + b"a = {") * 250 + b"}" * 250,
        ],
        ids=["syntax", "encoding", "nested lists", "nested keys"],
    )
    def test_a_broken_pyproject_leaves_it_to_the_next_file(self, project, version, text):
        project.write("pyproject.toml", text)
        project.write("requirements.txt", "torch==1.10.2\n")
        assert version() == "1.10"

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
    @pytest.mark.parametrize("text", ["torch==1.10.2\r\ntqdm\r\n", "# pins\rtorch==1.10.2\r"])
    def test_requirements_as_pip_reads_them(self, project, version, text, encoding):
        project.write("requirements.txt", f"\ufeff{text}".encode(encoding))
        assert version() == "1.10"


class TestALeakInANestedProject:
    @pytest.fixture(autouse=True)
    def nested(self, project, samples):
        project.write(".git/HEAD", "")
        project.write("inner/torchleak.toml", "")
        project.write("inner/tools.py", samples.warning)
        caller = "from inner.tools import snapshot\ndef save(model):\n    return snapshot(model)\n"
        project.write("train.py", caller)

    def test_it_is_shown_once_and_fixed(self, project, check):
        assert [finding["path"] for finding in check("train.py")["findings"]] == ["inner/tools.py"]
        assert len(check()["findings"]) == 1
        assert "Fixed 1 finding" in project.run("check", "--fix").stdout

    @pytest.mark.parametrize(
        "setting", ['ignore = ["closure-*"]', 'per-file-ignores = {"tools.py" = ["ALL"]}']
    )
    def test_its_own_settings_can_ignore_it(self, project, check, setting):
        project.write("inner/torchleak.toml", setting)
        assert check()["findings"] == check("train.py")["findings"] == []
        assert len(check("--root", ".")["findings"]) == 1


@pytest.mark.parametrize(
    ("imports", "count"),
    [
        ("import numpy", 1),
        ("import paddle", 0),
        ("from tensorflow.keras import layers", 0),
        ("import tensorflow_datasets", 1),
        ("import tensorflow, torch.nn", 1),
    ],
)
def test_another_frameworks_file_has_no_findings(project, imports, count):
    project.write(
        "fit.py",
        f"""
        {imports}

        def fit(model, batches, optimizer):
            total = 0
            for batch in batches:
                loss = model(batch).sum()
                loss.backward()
                optimizer.step()
                total += loss
        """,
    )
    assert len(project.findings()) == count
