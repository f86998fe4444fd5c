"""Jupyter notebooks, written and read back with Jupyter's own library."""

import json
import subprocess
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

HARM = Path(__file__).resolve().parents[2] / "corpus/harm"
SETUP = "import torch\nmodel = torch.nn.Linear(8, 8)\nhistory = []"
LOOP = 'for step in range(1000):\n    "é😀\\t"; history.append(model(torch.randn(4, 8)))'


def notebook(*cells, **options):
    made = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    for number, cell in enumerate(made):
        cell.id = f"cell-{number}"
    return (nbformat.writes(new_notebook(cells=made), **options) + "\n").encode()


def places(report):
    assert report["summary"]["diagnostics"] == report["summary"]["files_skipped"] == []
    return [(one["cell"], one["line"], one["column"]) for one in report["findings"]]


def test_cells_are_one_program_and_findings_name_theirs(project):
    shown = new_code_cell(SETUP, outputs=[new_output("stream", text="history.append(\n")])
    project.write("study.ipynb", notebook(new_markdown_cell("# It's a title"), shown, "", LOOP))
    report = project.report()
    assert places(report) == [(4, 2, 13)]
    [finding] = report["findings"]
    assert (
        {step["cell"] for step in finding["trace"]}
        == {edit["cell"] for edit in finding["fix"]["edits"]}
        == {4}
    )
    text = project.run("check").stdout
    assert text.startswith("study.ipynb:cell 4:2:13: error[graph-accumulates]")
    assert '\n2 |     "é😀\\t"; history.append' in text


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\n!pip install 'torch\n%env A=(",
        "!echo one \\\n  two (\nx = 1",
        "if x:\n    !ls\nelse:\n    %cd ..",
        "files = !ls *.py\na, b = %sx ls",
        "torch.randn?\n??torch.nn",
        "pip install torch --upgrade\ncd ../data\nls",
        "%%bash\nfor f in *; do\n  echo 'it\ndone",
        "%%writefile other.py\nhistory = None",
        "%timeit -n 10 model(x)\n%time for i in x: pass",
        "x = (1\n% 2\n!= 3)\ns = '''\n!ls\n%%'''\ncat = 1\nrun -= 1",
    ],
)
def test_magics_and_shell_lines_are_ignored(project, cell):
    project.write("study.ipynb", notebook(SETUP, cell, LOOP))
    assert places(project.report()) == [(3, 2, 13)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("%%time\n" + LOOP, [(2, 3, 13)]),
        ("while True:\n  %time history.append(model(torch.randn(8)))", [(2, 2, 9)]),
        ("while True:\n  y = %time model(torch.randn(8))\n  history.append(y)", [(2, 3, 3)]),
        ("%%script false\n" + LOOP, []),
        (LOOP + "  # torchleak: ignore[graph-accumulates]", []),
    ],
)
def test_code_under_a_timer_still_counts(project, cell, expected):
    project.write("study.ipynb", notebook(SETUP, cell))
    assert places(project.report()) == expected


def test_a_broken_cell_costs_only_itself(project):
    project.write("study.ipynb", notebook(SETUP, "x = 1\nprint(x, 'a' 2)", LOOP))
    report = project.report()
    assert [one["cell"] for one in report["findings"]] == [3]
    assert [(gap["cell"], gap["line"]) for gap in report["summary"]["diagnostics"]] == [(2, 2)]


def test_a_notebook_imports_the_module_of_its_own_name(project):
    project.write("study.py", "history = []\ndef log(value):\n    history.append(value)\n")
    loop = "import study\nwhile True:\n    study.log(model(torch.randn(8)))"
    project.write("study.ipynb", notebook(SETUP, loop))
    project.write(".ipynb_checkpoints/study-checkpoint.ipynb", notebook(SETUP, LOOP))
    [finding] = project.findings("study.ipynb")
    assert (finding["path"], "cell" in finding) == ("study.py", False)
    assert (finding["trace"][-1]["path"], finding["trace"][-1]["cell"]) == ("study.ipynb", 2)
    assert project.findings() == [finding]


@pytest.mark.parametrize("options", [{}, {"ensure_ascii": True}, {"split_lines": False}])
@pytest.mark.parametrize("way", ["--fix", "--diff"])
def test_a_fix_gives_the_bytes_that_jupyter_would_save(project, samples, options, way):
    script = project.write("plain.py", samples.warning)
    project.run("check", "--fix")
    fixed = script.read_text()
    path = project.write("study.ipynb", notebook(SETUP, LOOP, samples.warning, **options))
    result = project.run("check", way, "--unsafe-fixes")
    if way == "--diff":
        subprocess.run(["git", "apply"], input=result.stdout, cwd=project.root, encoding="utf-8", check=True)
    assert path.read_bytes() == notebook(SETUP, LOOP[:-1] + ".detach())", fixed, **options)


def test_a_notebook_on_one_line_with_a_mark_is_fixed(project, samples):
    compact = json.dumps(json.loads(notebook(samples.warning.replace("\n", "\r\n"))))
    path = project.write("study.ipynb", compact.encode("utf-8-sig"))
    assert project.run("check", "--fix").returncode == 0
    [cell] = json.loads(path.read_bytes())["cells"]
    assert all(line.endswith("\r\n") and line.count("\n") == 1 for line in cell["source"])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("name", ["nan.ipynb", "surrogate.ipynb"])
def test_a_notebook_that_is_not_standard_json_is_checked(project, check, name):
    project.write(name, (HARM / name).read_bytes())
    report = check(".")
    assert places(report) == [(1, 6, 5)]
    assert report["findings"][0]["rule"] == "graph-accumulates"


def with_output(value, *cells):
    """`value` is JSON text, put both before and after the code."""
    shown = new_output("display_data", data={"application/json": {"loss": "VALUE"}})
    first, last = (new_code_cell(source, outputs=[shown]) for source in (SETUP, "print(NaN)"))
    return notebook(first, *cells, last).replace(b'"VALUE"', value.encode())


@pytest.mark.parametrize(
    "value",
    [
        "NaN",
        "[Infinity,-Infinity]",
        "-1e999",
        pytest.param("9" * 400, id="long"),
        r'"\ud83d"',
        r'"\uDE00\ud83d\ud83d\ude00\ud83d\n"',
        r'{"\udc80": "\\ud83d\\", "NaN\"": NaN}',
    ],
)
def test_an_output_that_jupyter_reads_is_no_obstacle_and_keeps_its_bytes(project, value):
    path = project.write("study.ipynb", with_output(value, LOOP))
    assert len(nbformat.read(path, as_version=4).cells) == 3
    assert places(project.report()) == [(2, 2, 13)]
    assert project.run("check", "--fix", "--unsafe-fixes").returncode == 0
    assert path.read_bytes() == with_output(value, LOOP[:-1] + ".detach())")


@pytest.mark.parametrize("value", ["nan", "-NaN", "+Infinity", "NaN1", "NaN NaN", r'"\ud83"'])
def test_an_output_that_jupyter_rejects_is_rejected(project, value):
    path = project.write("study.ipynb", with_output(value, LOOP))
    with pytest.raises(nbformat.reader.NotJSONError):
        nbformat.read(path, as_version=4)
    assert "is not valid JSON" in project.run("check", "study.ipynb").stderr


def test_half_a_surrogate_pair_in_the_code_does_not_move_a_fix(project):
    loop = LOOP.replace("é", "\ud83d-\udc80")
    path = project.write("study.ipynb", notebook(SETUP, loop, ensure_ascii=True))
    assert project.run("check", "--fix", "--unsafe-fixes").returncode == 0
    assert path.read_bytes() == notebook(SETUP, loop[:-1] + ".detach())", ensure_ascii=True)


def test_of_a_repeated_key_the_last_counts(project):
    content = notebook(SETUP, LOOP).replace(b'"source":', b'"source": "if (", "source":')
    path = project.write("study.ipynb", content.replace(b'"cells":', b'"cells": [{}], "cells":'))
    assert [cell.source for cell in nbformat.read(path, as_version=4).cells] == [SETUP, LOOP]
    assert places(project.report()) == [(2, 2, 13)]


@pytest.mark.parametrize(
    ("content", "reason", "status"),
    [
        (b"", "line 1 is not valid JSON", 2),
        (b'{\n"cells": [\n<<<<<<< HEAD', "line 3 is not valid JSON", 2),
        (b'{"worksheets": [], "nbformat": 3}', "not a notebook of format 4", 2),
        (b'{"cells": {"[]": {"source": "x"}}}', "not a notebook of format 4", 2),
        (b'{"cells": [{"cell_type": "raw"}, {"source": "x"}]}', "the `cell_type` of cell 2 is not code", 2),
        pytest.param(b"[" * 100_000, "nested more than 10000 levels deep", 2, id="deep"),
        (b'{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}', "a notebook in R, not Python", 0),
    ],
)
def test_what_is_no_python_notebook_is_skipped_aloud(project, content, reason, status):
    project.write("odd.ipynb", content)
    assert f"skipped odd.ipynb: {reason}" in project.run("check").stderr
    assert project.run("check", "odd.ipynb").returncode == status


@pytest.mark.parametrize("name", ["study.ipynb", "STUDY.IPYNB"])
def test_verify_says_that_it_leaves_notebooks_out(project, name):
    project.write(name, notebook(SETUP, LOOP))
    assert "left out 1 finding in notebooks" in project.run("verify", "--", "true").stderr
