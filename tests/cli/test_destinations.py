"""No flag that writes replaces the user's own files, and a refusal comes before any work."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

TRACES = Path(__file__).resolve().parent.parent / "traces/v1"
WRITERS = [
    "check --output {}",
    "check --fix --output {}",
    "check --diff --output {}",
    "check --write-baseline {}",
    "check --cache-dir {}",
    "run --output {} -- touch ran",
    "run --html {} -- touch ran",
    "run --trace-dir {} -- touch ran",
    "verify --output {} -- touch ran",
    "verify --html {} -- touch ran",
    "verify --trace-dir {} -- touch ran",
    "report traces --output {}",
    "report traces --html {}",
]
OWN_FILES = {
    "train.py": b"print(1)\n",
    "TRAIN.PY": b"print(1)\n",
    "pkg/__init__.py": b"",
    "report.py": b"Found no leaks in 1 file.\n",
    "study.ipynb": b'{"cells": []}',
    "kernel.CU": b"",
    "ops.hh": b"int f();\n",
    "lib.rs": b"fn main() {}\n",
    "fast.pyx": b"cdef int x\n",
    "launch": b"python train.py\n",
    "launch.txt": b"#!/bin/sh\npython train.py\n",
    "Makefile": b"all:\n",
    "CMakeLists.txt": b"project(a)\n",
    "requirements-dev.txt": b"torch\n",
    "requirements/base.txt": b"torch\n",
    ".gitignore": b"data\n",
    "torchleak.toml": b"",
    "models.toml": b"version = 1\n",
    "config.yaml": b"lr: 1\n",
    "ds_config.json": b'{"version": 1, "zero_optimization": {}}',
    "index.html": b"<!DOCTYPE html><title>Mine</title>",
    "README.md": b"# Mine\n",
    "model.pt": b"PK\3\4\0",
    "a.out": b"\x7fELF\0",
}


def contents(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


@pytest.fixture
def tree(mixed):
    shutil.copytree(TRACES, mixed.root / "traces")
    return mixed


def refusal(project, arguments):
    """No cache, fix or `ran` appears either."""
    before = contents(project)
    result = project.run(*arguments.split())
    assert (result.returncode, result.stdout) == (2, ""), arguments
    assert contents(project) == before, arguments
    return result.stderr


@pytest.mark.parametrize("writer", WRITERS)
def test_the_users_files_are_refused(tree, writer):
    for name, content in OWN_FILES.items():
        tree.write(name, content)
    for name in OWN_FILES:
        assert name in refusal(tree, writer.format(name))


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_to_them_are_refused(tree, writer, link):
    for number, name in enumerate(["train.py", "pkg/__init__.py", "lib.rs"]):
        link(tree.write(name, OWN_FILES[name]), tree.root / f"report{number}.txt")
        assert f"report{number}.txt" in refusal(tree, writer.format(f"report{number}.txt"))


def test_a_glob_after_output_costs_no_source_file(mixed):
    expanded = " ".join(sorted(path.name for path in mixed.root.glob("*.py")))
    assert "clean.py was left alone: it is source code" in refusal(mixed, f"check --output {expanded}")


def test_a_baseline_is_not_replaced_by_a_report(tree):
    tree.run("check", "--write-baseline", "report.json")
    assert "report.json was left alone" in refusal(tree, "check --format json --output report.json")


@pytest.mark.parametrize(
    "arguments",
    [
        "check --output in.txt in.txt",
        "check --output in.txt --config ./in.txt",
        "check --output in.txt --models in.txt",
        "run --output in.txt --step in.txt:1 -- touch ran",
        "run --output in.txt -- cp in.txt ran",
        "run --html new.txt -- dd if=in.txt of=new.txt",
    ],
)
def test_a_file_with_another_use_in_the_command_line_is_refused(tree, arguments):
    tree.write("in.txt", "version = 1\n")
    assert "also names this file" in refusal(tree, arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        "run --output out --html ./out -- touch ran",
        "verify --output out --trace-dir out -- touch ran",
        "report traces --output out --html traces/../out",
        "check --output out --cache-dir out",
    ],
)
def test_two_flags_cannot_share_a_file(tree, arguments):
    assert "both name" in refusal(tree, arguments)


@pytest.mark.parametrize(
    "writer",
    [
        *(f"check --format {form} --output {{}}" for form in ("text", "concise", "json", "sarif", "github")),
        "check clean.py --output {}",
        "check --fix --output {}",
        "check --diff --output {}",
        "verify clean.py --html {} -- true",
        "run --output {} -- true",
        *(f"report traces --format {form} --output {{}}" for form in ("text", "concise", "json")),
        "report traces --html {}",
    ],
)
def test_an_earlier_report_is_replaced_under_any_name(tree, writer):
    tree.run(*writer.format("leaks.md").split())
    assert (tree.root / "leaks.md").stat().st_size > 0
    assert tree.run("check", "note.py", "leaks.md", "--output", "leaks.md").returncode == 0
    assert (tree.root / "leaks.md").read_text() == tree.run("check", "note.py").stdout


@pytest.mark.parametrize(
    ("name", "content"),
    [("tmp.Xa3f", ""), ("out.txt", "old"), ("job.log", "old"), ("report.json", "{}"), ("a.sarif", "{}")],
)
def test_an_empty_file_and_the_output_of_other_tools_are_replaced(tree, name, content):
    path = tree.write(name, content)
    assert tree.run("check", "--output", name).returncode == 1
    assert path.read_text() == tree.run("check").stdout


def test_devices_and_pipes_take_a_report(tree):
    expected = tree.run("check").stdout
    assert tree.run("check", "--output", "/dev/stdout").stdout == expected
    assert tree.run("check", "--output", "/dev/stderr").stderr == expected
    assert tree.run("report", "traces", "--output", "/dev/null", "--html", "/dev/null").returncode == 1
    os.mkfifo(tree.root / "pipe")
    writer = tree.start("check", "--output", "pipe")
    assert (tree.root / "pipe").read_text() == expected
    assert writer.wait() == 1


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_report_to_a_redirected_stream_keeps_what_the_job_printed(tree, stream):
    log = tree.write("job.12", "earlier\n")
    with log.open("a") as file:
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: file}
        tree.start(
            "run", "--output", f"/dev/{stream}", "--", "sh", "-c", "echo job; echo job >&2", **streams
        ).wait()
    assert log.read_text().startswith("earlier\njob\n")
    assert "inconclusive" in log.read_text()


def test_a_file_that_the_job_has_put_there_is_kept_and_so_is_the_report(tree):
    result = tree.run("run", "--output", "model.pt", "--", "sh", "-c", "echo weights > model.pt")
    assert (tree.root / "model.pt").read_text() == "weights\n"
    assert (result.returncode, "inconclusive" in result.stdout) == (2, True)
    assert "model.pt was left alone" in result.stderr
