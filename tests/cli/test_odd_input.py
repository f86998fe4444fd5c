"""Broken, unusual and extreme files cost no more than themselves."""

import json
import os

import pytest


def places(report):
    return [(finding["path"], finding["line"]) for finding in report["findings"]]


@pytest.mark.parametrize(
    "broken",
    [
        "def broken(:\n    pass\n",
        "def broken():\n    return (1,\n",
        "def broken():\n    text = 'unclosed\n",
        "def broken():\n    if True\n        pass\n",
        "class Broken:\n    def method(self):\n        x = = 1\n",
    ],
)
def test_a_syntax_error_costs_only_its_definition(project, samples, broken):
    project.write("job.py", samples.warning + broken + samples.warning.replace("snapshot", "other"))
    first, length = samples.warning.count("\n") + 1, broken.count("\n")
    report = project.report()
    assert places(report) == [("job.py", 4), ("job.py", first + length + 3)]
    [diagnostic] = report["summary"]["diagnostics"]
    assert diagnostic["path"] == "job.py"
    assert first <= diagnostic["line"] < first + length


def test_a_broken_method_spares_its_class(project, samples):
    method = "".join(
        f"    {line}\n" for line in samples.warning.replace("(model):", "(self, model):").splitlines()
    )
    project.write("job.py", "class Saver:\n    def broken(self):\n        return (1,\n" + method)
    assert places(project.report()) == [("job.py", 7)]


def test_a_syntax_error_is_mentioned_and_leaves_the_status_alone(project):
    project.write("job.py", "x = 1\ndef broken(:\n")
    result = project.run("check", "job.py")
    assert result.returncode == 0
    assert "job.py:2: " in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "encoding", "column"),
    [
        ("", "", "utf-8-sig", 5),
        ("\n", "\r\n", "utf-8", 5),
        ("\n", "\r", "utf-8", 5),
        ("    ", "\t", "utf-8", 2),
        ("history = []", "\fhistory = []", "utf-8", 5),
        ("history", "história", "utf-8", 5),
        ("\n\n", "\n# coding: latin-1, café\n", "utf-8", 5),
    ],
    ids=["BOM", "CRLF", "CR", "tabs", "form feed", "non-ASCII name", "coding line"],
)
def test_positions_in_every_form_of_source(project, samples, old, new, encoding, column):
    project.write("job.py", samples.error.replace(old, new).encode(encoding))
    report = project.report()
    assert [(finding["line"], finding["column"]) for finding in report["findings"]] == [(6, column)]
    assert report["summary"]["diagnostics"] == []


@pytest.mark.parametrize(
    ("declared", "codec", "name"),
    [
        ("latin-1", "latin-1", "história"),
        ("iso-latin-1-unix", "latin-1", "história"),
        ("iso-8859-15", "iso-8859-15", "cœur"),
        ("; vim: set fileencoding=cp1252", "cp1252", "cœur"),
        ("u8", "utf-8", "história"),
        ("shift_jis", "shift_jis", "表示"),
    ],
)
def test_a_declared_encoding_is_decoded(project, samples, declared, codec, name):
    text = f"# -*- coding: {declared} -*-\n" + samples.error.replace("history", name).replace(
        " = ", " = \\\n"
    )
    project.write("job.py", text.encode(codec))
    report = project.report()
    assert report["summary"]["diagnostics"] == []
    [finding] = report["findings"]
    assert f"`{name}`" in finding["message"]


UNREADABLE = {
    "binary": lambda path: path.write_bytes(bytes(range(256))),
    "UTF-16": lambda path: path.write_bytes("x = 1\n".encode("utf-16")),
    "undeclared latin-1": lambda path: path.write_bytes(b"x = 'caf\xe9'\n"),
    "unknown encoding": lambda path: path.write_bytes(b"# coding: nonesuch\nx = '\xe9'\n"),
    "FIFO": os.mkfifo,
    "dangling link": lambda path: path.symlink_to("absent"),
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_an_unreadable_file_is_an_error_only_when_named(project, samples, kind):
    project.write("clean.py", samples.clean)
    UNREADABLE[kind](project.root / "odd.py")
    summary = project.report()["summary"]
    [skipped] = summary["files_skipped"]
    assert (skipped["path"], summary["files_checked"]) == ("odd.py", 1)
    found, named = project.run("check"), project.run("check", "odd.py")
    assert (found.returncode, named.returncode) == (0, 2)
    assert f"odd.py: {skipped['reason']}" in found.stderr
    assert "odd.py" in named.stderr


SYNTAX = {
    "3.8": "if (n := 1): print(f'{n=}')\ndef f(a, /, b): return a, *[b]",
    "3.9": "@a[0].b\ndef f(): pass\nfor x in *a, *b: pass",
    "3.10": "match x:\n    case {'a': [1, *r], **k} | P(y=0) if r: pass\nwith (a as b, c as d,): pass",
    "3.11": "try: pass\nexcept* OSError as e: pass\ndef f(*a: *T) -> G[*T]: x[*a] = 1",
    "3.12": "type A[T] = list[T]\nclass C[T: (int, str), *U, **P]: pass\nf'{x['a']!r:>{w}} {\n1 # }\n}'",
    "3.13": "def f[T = int](x): pass\nclass C[T: list[int] = list[int], *U = *tuple[int]]: pass",
    "3.14": "t'{x} {y!r}'\ntry: pass\nexcept A, B: pass",
    "template strings": "a = rt'\\{x}' Tr\"{t'{y}'}\"\nb = 't', \"it't\", f'{t}t', t'''{\nx}'''",
    "several exceptions": "try: pass\nexcept A, b.B, (C, D): pass\ntry: pass\nexcept *A, B, C: pass",
    "body after a generic return type": "def f(a) -> G[T, U[V]]: x[a] = 1",
    "dedent in brackets": "def f():\n    x = (a.\nb +\n  c)\n    return x",
    "soft keywords": "match = type = print = exec = case = 1\nmatch(type); print >> exec; type[match] = 1",
    "continuations": "x = 1 + \\\n  2\ns = 'a\\\n#b'\nif x: \\\n  pass",
    "odd comments": "def f():\n# (\n        # '\n    return [  # ]\n\n        1]\n  # \\",
    "odd strings": "a = rb'\\'#' f'{{#}}\\N{DASH}' rf'\\{x}' '\"\"\"' f'{x:\"^9}{x:#x}{(lambda: 1)}'",
}


@pytest.mark.parametrize("kind", SYNTAX)
def test_valid_syntax_is_understood(project, samples, kind):
    project.write("job.py", f"{SYNTAX[kind]}\n{samples.error}".rstrip().encode())
    report = project.report()
    assert places(report) == [("job.py", SYNTAX[kind].count("\n") + 7)]
    assert report["summary"]["diagnostics"] == []


def test_links_that_loop_stop_nothing(project, samples):
    project.write("src/job.py", samples.error)
    (project.root / "src/again").symlink_to("..")
    (project.root / "self.py").symlink_to("self.py")
    for name in (".gitignore", "pyproject.toml", "requirements.txt"):
        os.mkfifo(project.root / name)
    report = project.report()
    assert places(report) == [("src/job.py", 6)]
    assert [file["path"] for file in report["summary"]["files_skipped"]] == ["self.py"]


@pytest.mark.parametrize("arguments", [[], ["--fix", "--unsafe-fixes"]])
def test_the_code_is_never_run(project, samples, arguments):
    trap = f"open({str(project.root / 'ran')!r}, 'w').close()\n"
    for name in ("setup.py", "conftest.py", "sitecustomize.py", "torch/__init__.py"):
        project.write(name, trap)
    project.write("job.py", trap + samples.warning)
    result = project.run("check", *arguments, env={"PYTHONPATH": str(project.root)})
    assert "in 5 files" in result.stdout
    assert not (project.root / "ran").exists()


def test_an_ending_in_upper_case_is_read_and_fixed(project, samples):
    cell = {"cell_type": "code", "source": samples.error}
    project.write("STUDY.IPYNB", json.dumps({"cells": [cell]}))
    project.write("TRAIN.PY", samples.error)
    project.write("GUI.PYW", samples.error)
    assert [one["path"] for one in project.findings(".", "GUI.PYW")] == ["GUI.PYW", "STUDY.IPYNB", "TRAIN.PY"]
    assert project.run("check", "--fix", "--unsafe-fixes").returncode == 0
    assert ".detach()" in json.loads((project.root / "STUDY.IPYNB").read_text())["cells"][0]["source"]


def test_an_import_means_the_file_with_the_lower_case_ending(project, samples):
    project.write("log.PY", "def keep(value):\n    pass\n")
    project.write("log.py", "history = []\ndef keep(value):\n    history.append(value)\n")
    project.write("train.py", "from log import keep\n" + samples.error.replace("history.append", "keep"))
    assert [finding["path"] for finding in project.findings("train.py")] == ["log.py"]
