"""--fix, --unsafe-fixes and --diff."""

import json
import os
import resource
import signal
import stat
import subprocess
import textwrap
from pathlib import Path

import pytest

FIX_ALL = ("check", "--fix", "--unsafe-fixes")


def contents(project):
    files = (
        path for path in project.root.rglob("*") if path.is_file() and ".torchleak_cache" not in path.parts
    )
    return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in files}


def changed(project, before):
    after = contents(project)
    return {name for name in before | after if before.get(name) != after.get(name)}


@pytest.mark.parametrize(
    ("arguments", "files", "status"),
    [
        ("", set(), 1),
        ("--unsafe-fixes", set(), 1),
        ("--diff", set(), 1),
        ("--diff --fix --unsafe-fixes", set(), 1),
        ("--fix", {"warning.py"}, 1),
        ("--fix --unsafe-fixes", {"warning.py", "error.py"}, 0),
        ("--fix --unsafe-fixes --select graph-*", {"error.py"}, 0),
        ("--fix --unsafe-fixes --severity error", {"error.py"}, 0),
    ],
)
def test_which_files_change_and_that_none_is_left_behind(mixed, arguments, files, status):
    before = contents(mixed)
    assert mixed.run("check", *arguments.split()).returncode == status
    assert changed(mixed, before) == files


def test_fixing_reports_what_is_left_and_converges(mixed):
    assert mixed.run(*FIX_ALL).stdout.startswith("Fixed 2 findings.\nFound no leaks")
    before = contents(mixed)
    assert "Fixed" not in mixed.run(*FIX_ALL).stdout
    assert changed(mixed, before) == set()


def test_an_empty_patch_is_status_0(mixed):
    result = mixed.run("check", "--diff", "error.py")
    assert (result.returncode, result.stdout) == (0, "")


FORMS = {
    "plain": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".replace("model", "modèle").encode("latin-1"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_is_kept(project, samples, form):
    text = samples.warning + samples.error
    plain, other = project.write("plain.py", text), project.write("other.py", FORMS[form](text))
    assert project.run(*FIX_ALL).returncode == 0
    assert other.read_bytes() == FORMS[form](plain.read_text())


@pytest.mark.parametrize("form", FORMS)
def test_the_patch_applies_and_equals_the_fix(project, samples, tmp_path_factory, form):
    short = samples.error.replace("\n\n", "; ").replace("\nhistory", "; history")
    originals = {
        "kit/two hunks.py": FORMS[form](samples.warning + "\n" * 10 + samples.error),
        "first_line_as_context.py": FORMS[form](short),
    }
    for name, content in originals.items():
        project.write(name, content)
    patch = tmp_path_factory.mktemp("patch") / "fixes.patch"
    assert project.run("check", "--diff", "--unsafe-fixes", "--output", patch).returncode == 1
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply", patch], cwd=project.root, check=True)
    patched = contents(project)
    for name, content in originals.items():
        project.write(name, content)
    assert project.run(*FIX_ALL).returncode == 0
    assert contents(project) == patched


def test_permissions_and_links_are_kept(project, samples):
    target = project.write("store/job.py", samples.error)
    target.chmod(0o750)
    link = project.root / "link.py"
    link.symlink_to("store/job.py")
    assert project.run(*FIX_ALL, "link.py").returncode == 0
    assert link.is_symlink()
    assert ".detach()" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o750


def test_a_file_seen_under_two_names_is_fixed_once(project, samples):
    target = project.write("job.py", samples.error)
    (project.root / "link.py").symlink_to("job.py")
    assert project.run(*FIX_ALL).returncode == 0
    assert target.read_text().count(".detach()") == 1


@pytest.mark.parametrize("paths", [["job.py"], ["."]], ids=["one name", "both names"])
def test_hard_links_are_kept(project, samples, paths):
    job, link = project.write("job.py", samples.error), project.root / "link.py"
    link.hardlink_to(job)
    before = contents(project)
    result = project.run(*FIX_ALL, *paths)
    assert (result.returncode, result.stderr) == (0, "")
    assert link.samefile(job)
    assert link.read_text().count(".detach()") == 1
    assert changed(project, before) == {"job.py", "link.py"}


def test_extended_attributes_are_kept(project, samples):
    job = project.write("job.py", samples.error)
    try:
        os.setxattr(job, "user.origin", b"cluster")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    assert project.run(*FIX_ALL).returncode == 0
    assert ".detach()" in job.read_text()
    assert os.getxattr(job, "user.origin") == b"cluster"


@pytest.mark.parametrize("links", [[], ["link"]], ids=["one link", "two links"])
def test_a_file_that_has_no_room_to_grow_is_left_alone(project, samples, links):
    job = project.write("job.py", samples.error)
    for name in links:
        (project.root / name).hardlink_to(job)
    before = contents(project)

    def limit_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(samples.error),) * 2)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    _, errors = project.start(*FIX_ALL, "--no-cache", preexec_fn=limit_size, **pipes).communicate()
    assert "job.py was left alone: File too large" in errors
    assert changed(project, before) == set()


@pytest.fixture(scope="module")
def failing_write(tmp_path_factory):
    """The variables that make a write stop halfway."""
    library = tmp_path_factory.mktemp("fault") / "failing_write.so"
    source = Path(__file__).with_name("failing_write.cpp")
    subprocess.run(["c++", "-std=c++17", "-shared", "-fPIC", source, "-o", library], check=True)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer}


def test_an_overwrite_that_fails_is_undone(project, samples, failing_write):
    (project.root / "link").hardlink_to(project.write("job.py", samples.error + samples.warning))
    before = contents(project)
    result = project.run(*FIX_ALL, env=failing_write | {"FAULT": "once"})
    assert "job.py was left alone: No space left" in result.stderr
    assert changed(project, before) == set()


@pytest.mark.parametrize(("fault", "status"), [("always", 2), ("kill", -signal.SIGKILL)])
def test_an_overwrite_that_cannot_be_undone_leaves_the_whole_text(
    project, samples, failing_write, fault, status
):
    text = samples.error + samples.warning
    fixed = project.write("plain.py", text)
    assert project.run(*FIX_ALL).returncode == 0
    job = project.write("job.py", text)
    (project.root / "link").hardlink_to(job)
    result = project.run(*FIX_ALL, env=failing_write | {"FAULT": fault})
    assert result.returncode == status
    assert job.read_text() not in (text, fixed.read_text())
    (copy,) = project.root.glob("job.py.torchleak-*")
    assert copy.read_text() == fixed.read_text()
    assert fault == "kill" or copy.name in result.stderr


def test_the_grade_of_a_cached_fix_follows_an_edit_of_another_file(project, samples):
    project.write(
        "job.py", "import log\n" + samples.warning.replace("    return", "    log.say()\n    return")
    )
    helpers = "import sys\ndef say():\n    pass\ndef other():\n    print({})\n"
    for text, grade in [("1", "safe"), ("sys._getframe(2).f_locals", "unsafe"), ("2", "safe")]:
        project.write("log.py", helpers.format(text))
        assert [finding["fix"]["applicability"] for finding in project.findings()] == [grade]


IMPORTED_GLOBALS = {
    "unread list": """
        kept = []
        with torch.no_grad():
            for step in range(100):
                kept.append(model(torch.randn(4, 8)))
    """,
    "checkpoint": """
        kept = torch.load("last.pt")
        model.load_state_dict(kept["model"])
        for step in range(100):
            model(torch.randn(4, 8)).sum().backward()
    """,
}


@pytest.mark.parametrize("name", IMPORTED_GLOBALS)
@pytest.mark.parametrize(
    "use", ["from job import kept", "import job\njob.kept.copy()", "from job import *\nlen(kept)"]
)
def test_a_global_that_another_file_takes_is_not_cleared(project, name, use):
    def has_edit():
        return any(finding["fix"]["edits"] for finding in project.findings())

    project.write(
        "job.py", "import torch\nmodel = torch.nn.Linear(8, 8)" + textwrap.dedent(IMPORTED_GLOBALS[name])
    )
    project.write("user.py", "import job\nkept = job.model")
    assert has_edit()
    project.write("user.py", use)
    assert not has_edit()


def test_a_magic_may_read_a_name(project):
    lines = [
        "import torch",
        "def main(model, loader, path):",
        "    checkpoint = torch.load(path)",
        "    model.load_state_dict(checkpoint['model'])",
        "    for batch in loader:",
        "        model(batch).sum().backward()",
    ]
    for magic, grade in [("!echo {path}", "safe"), ("!echo {checkpoint['epoch']}", "manual")]:
        cell = {"cell_type": "code", "source": "\n".join([*lines, f"    {magic}"])}
        project.write("job.ipynb", json.dumps({"nbformat": 4, "metadata": {}, "cells": [cell]}))
        assert [finding["fix"]["applicability"] for finding in project.findings()] == [grade]


def test_a_model_tells_of_a_library_that_reads_variables(project, samples):
    project.write(
        "job.py", "import shell\n" + samples.warning.replace("    return", "    shell.open()\n    return")
    )
    project.write(
        "shell.toml", 'version = 1\n[[liveness]]\neffect = "reads-locals"\nfunctions = ["shell.open"]\n'
    )
    for options, grade in [([], "safe"), (["--models", "shell.toml"], "unsafe")]:
        assert [finding["fix"]["applicability"] for finding in project.findings(*options)] == [grade]


def test_context_is_not_edited(project, samples):
    project.write("log.py", "seen = []\ndef record(value):\n    seen.append(value.exp())\n")
    project.write("job.py", "import log\n" + samples.error.replace("history.append", "log.record"))
    before = contents(project)
    assert project.run(*FIX_ALL, "--root", ".", "job.py").returncode == 1
    assert project.run("check", "--diff", "--unsafe-fixes", "--root", ".", "job.py").stdout == ""
    assert changed(project, before) == set()
    project.run(*FIX_ALL, "--root", ".", "log.py")
    assert changed(project, before) == {"log.py"}


@pytest.mark.parametrize(
    ("ending", "mode", "reason"), [("", 0o444, "job.py was left alone"), ("def (:\n", 0o644, "syntax error")]
)
def test_read_only_and_broken_files_are_left_alone(project, samples, ending, mode, reason):
    project.write("job.py", samples.warning + ending).chmod(mode)
    before = contents(project)
    result = project.run(*FIX_ALL)
    assert result.returncode == 1
    assert reason in result.stderr
    assert changed(project, before) == set()


def test_the_patch_leaves_out_a_file_that_would_not_be_fixed(project, samples):
    project.write("job.py", samples.warning + "def (:\n")
    assert project.run("check", "--diff").stdout == ""


@pytest.mark.parametrize(
    ("store", "fixed"),
    [
        ("kept.extend([model(x)])", "kept.extend([model(x).detach()])"),
        ("kept.extend(model(row) for row in [x])", "kept.extend(model(row) for row in [x])"),
        ("kept += [model(x)]", "kept += [model(x).detach()]"),
        ("outputs = [model(x)]; kept.extend(outputs)", "outputs = [model(x)]; kept.extend(outputs)"),
        ("table.update({step: model(x)})", "table.update({step: model(x).detach()})"),
    ],
)
def test_a_container_is_not_detached_as_if_it_were_its_entries(project, store, fixed):
    setup = "import torch\nmodel, x, kept, table = torch.nn.Linear(8, 8), torch.rand(4, 8), [], {}"
    project.write("job.py", f"{setup}\nfor step in range(1000):\n    {store}\n")
    assert len(project.findings()) == 1
    project.run("check", "--fix", "--unsafe-fixes")
    assert (project.root / "job.py").read_text().splitlines()[-1].strip() == fixed


@pytest.mark.parametrize(
    ("ending", "cleared"), [("return model", "checkpoint = renamed = None"), ("return locals()", None)]
)
def test_every_name_for_a_checkpoints_tensors_is_cleared(project, ending, cleared):
    project.write(
        "train.py",
        f"""
        import torch

        def resume(model, optimizer, loader, path):
            checkpoint = torch.load(path)
            renamed = {{name[7:]: weight for name, weight in checkpoint.items()}}
            model.load_state_dict(renamed)
            for batch in loader:
                model(batch).sum().backward()
                optimizer.step()
            {ending}
        """,
    )
    project.run("check", "--fix")
    lines = (project.root / "train.py").read_text().splitlines()
    assert [line.strip() for line in lines if "None" in line] == ([cleared] if cleared else [])
