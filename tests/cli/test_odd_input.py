"""Broken, unusual and extreme files cost no more than themselves."""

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


def test_a_declared_encoding_is_decoded(project, samples):
    text = "# -*- coding: latin-1 -*-\n" + samples.error.replace("history", "história")
    project.write("job.py", text.encode("latin-1"))
    [finding] = project.findings()
    assert "`história`" in finding["message"]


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


DEPTH = 20_000
EXTREMES = {
    "empty": "",
    "parentheses": "x = " + "(" * DEPTH + "1" + ")" * DEPTH,
    "lists": "x = " + "[" * DEPTH + "]" * DEPTH,
    "unclosed": "x = " + "[" * DEPTH,
    "targets": "[" * DEPTH + "x" + "]" * DEPTH + " = y",
    "sum": "x = y" + " + y" * DEPTH,
    "attributes": "x = y" + ".z()" * DEPTH,
    "negations": "if " + "not " * DEPTH + "x: pass",
    "lambdas": "x = " + "lambda: " * DEPTH + "1",
    "elif": "if x: pass\n" + "elif x: pass\n" * DEPTH,
    "loops": "".join(" " * level + "for x in y:\n" for level in range(90)) + " " * 90 + "z.append(x)",
    "finally": "".join(f"{' ' * n}try: f()\n{' ' * n}finally:\n" for n in range(90)) + " " * 90 + "pass",
    "functions": "".join(" " * level + "def f():\n" for level in range(500)) + " " * 500 + "pass",
    "call chain": "".join(f"def f{n}(x): return f{n + 1}(x) + f{n + 1}(x)\n" for n in range(2000)) + "f0(1)",
    "class chain": "".join(f"class C{n + 1}(C{n}): pass\n" for n in range(3000)) + "C3000().run()",
    "mutual recursion": "def f(x): return g([x])\ndef g(x): return f((x, x))\nf(1)",
    "own base": "class A(A):\n    def run(self): super().run()\nA().run()",
    "container in itself": "import copy\nx = []\nx.append(x)\ny = copy.deepcopy(x) + x\nfor z in y: z += z",
    "endless attribute": "class A:\n    def __getattr__(self, name): return self.other\nA().x",
}


@pytest.mark.parametrize("kind", EXTREMES)
def test_extreme_code_does_not_hide_other_findings(project, samples, kind):
    project.write("extreme.py", EXTREMES[kind].encode() + b"\n")
    project.write("job.py", samples.error)
    assert places(project.report()) == [("job.py", 6)]


def test_import_and_inheritance_cycles(project, samples):
    project.write("one.py", "from two import *\nfrom two import Two, ghost\nclass One(Two): pass\n")
    project.write("two.py", "from one import *\nfrom one import One, ghost\nclass Two(One): pass\n")
    project.write("job.py", samples.error + "import one\none.One().run(one.ghost, one.absent)\n")
    assert places(project.report()) == [("job.py", 6)]


@pytest.mark.parametrize("arguments", [[], ["--fix", "--unsafe-fixes"]])
def test_the_code_is_never_run(project, samples, arguments):
    trap = f"open({str(project.root / 'ran')!r}, 'w').close()\n"
    for name in ("setup.py", "conftest.py", "sitecustomize.py", "torch/__init__.py"):
        project.write(name, trap)
    project.write("job.py", trap + samples.warning)
    result = project.run("check", *arguments, env={"PYTHONPATH": str(project.root)})
    assert "in 5 files" in result.stdout
    assert not (project.root / "ran").exists()
