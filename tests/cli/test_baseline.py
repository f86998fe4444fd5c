"""`--write-baseline` and `--baseline`."""

import json
import subprocess
import sys

import pytest

UNTIDY = """\
import torch
model = torch.nn.Linear(8, 8)
kept, sums = [], {}
for step in range(1000):
    kept.append( model(torch.randn(4, 8,) * .5 + 1E+3 - 0XAB + 2. * len(u'it\\'s' "#" F'{step+1}')) );
    sums[(step)] = model(torch.randn(4, 8))+model(torch.randn(4, 8))+model(torch.randn(4, 8)) \\
        + model(torch.randn(4, 8)) + model(torch.randn(4, 8))  # a comment
"""


def write(project, *arguments):
    result = project.run("check", "--write-baseline", "known.json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads((project.root / "known.json").read_text())["findings"]


def new(check, *arguments):
    return [(one["path"], one["line"]) for one in check("--baseline", "known.json", *arguments)["findings"]]


@pytest.fixture(autouse=True)
def rooted(project):
    project.write("torchleak.toml", "")


def test_only_new_findings_fail(mixed, samples, check):
    assert [entry["path"] for entry in write(mixed)] == ["error.py", "warning.py"]
    result = mixed.run("check", "--baseline", "known.json")
    assert result.returncode == 0
    assert "(1 more with --severity note, 2 in the baseline)" in result.stdout
    mixed.write("copy.py", samples.error)
    mixed.write(
        "error.py", samples.error.replace("print(history)", "    history.append(model(torch.randn(4, 8)))")
    )
    assert new(check) == [("copy.py", 6), ("error.py", 7)]


def test_it_survives_moved_lines_and_a_real_formatter(project, check):
    path = project.write("train.py", UNTIDY)
    assert len(write(project)) == 2
    before = (project.root / "known.json").read_bytes()
    path.write_bytes(b'"""Trains."""\r\n\r\n' + UNTIDY.replace("\n", "\r\n").encode())
    subprocess.run(
        [sys.executable, "-m", "ruff", "format", "--no-cache", "--line-length=50", path], check=True
    )
    assert path.read_text().count("\n") > 20
    assert new(check) == []
    write(project)
    assert (project.root / "known.json").read_bytes() == before


def test_a_new_finding_is_one_new_line(mixed, samples):
    write(mixed)
    before = (mixed.root / "known.json").read_text().splitlines()
    mixed.write("fresh é.py", samples.error)
    write(mixed)
    after = (mixed.root / "known.json").read_text().splitlines()
    [added] = [line for line in after if line not in before]
    assert len(after) == len(before) + 1
    assert added.startswith('    {"path": "fresh é.py", "rule": "graph-accumulates", "severity": "error"')


def test_a_finding_that_grew_graver_is_new(mixed, check):
    write(mixed)
    mixed.write("torchleak.toml", 'severities = {"closure-*" = "error", "graph-*" = "warning"}')
    assert new(check) == [("warning.py", 4)]


def test_entries_of_mended_code_are_mentioned(mixed, samples, check):
    write(mixed)
    mixed.write("error.py", samples.clean)
    assert "has 1 leak no longer found" in mixed.run("check", "--baseline", "known.json").stdout
    for narrower in (["warning.py"], ["--select", "closure-*"]):
        assert check("--baseline", "known.json", *narrower)["summary"]["stale_in_baseline"] == 0


def test_writing_for_some_paths_keeps_the_rest(mixed, samples):
    mixed.write("gone.py", samples.error)
    mixed.write("broken.py", samples.error)
    write(mixed)
    (mixed.root / "gone.py").unlink()
    mixed.write("broken.py", samples.error.replace("in range", "in in range"))
    mixed.write("error.py", samples.clean)
    assert [entry["path"] for entry in write(mixed, "error.py", "broken.py")] == ["broken.py", "warning.py"]


def test_the_configured_baseline_applies_from_any_folder(mixed, check):
    mixed.write("torchleak.toml", 'baseline = "known.json"')
    mixed.write("docs/index.md", "")
    assert "known.json: No such file or directory; --write-baseline makes one" in mixed.run("check").stderr
    assert len(write(mixed)) == len(write(mixed)) == 2
    assert check("..", cwd="docs")["findings"] == []
    assert len(check("--no-baseline")["findings"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import torch\n", "line 1 is not valid JSON"),
        ('{\n<<<<<<< HEAD\n"a": 1}', "line 2 is not valid JSON; it has a merge conflict"),
        ('{"version": 1, "findings": []}', "not a torchleak baseline"),
        ("[1e999]", "not a torchleak baseline"),
        pytest.param("[" * 100_000 + "]" * 100_000, "not a torchleak baseline", id="deep"),
        ('{"format": "torchleak-baseline", "version": "1"}', "it has no `version` number"),
        ('{"format": "torchleak-baseline", "version": 2}', "this torchleak reads version 1"),
        ('{"format": "torchleak-baseline", "version": 1, "findings": [3]}', "finding 1 has no `severity`"),
    ],
)
@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
def test_any_other_file_is_refused_and_kept(mixed, flag, text, message):
    path = mixed.write("known.json", text.encode())
    result = mixed.run("check", flag, "known.json")
    assert result.returncode == 2
    assert message in result.stderr
    assert path.read_text() == text


def test_writing_keeps_what_it_could_not_have_seen(mixed):
    write(mixed)
    before = (mixed.root / "known.json").read_bytes()
    mixed.write("empty/torchleak.toml", "")
    mixed.write("torchleak.toml", 'exclude = ["empty"]')
    for narrower in (["--severity", "error"], ["--force-exclude", "empty"], ["empty"]):
        write(mixed, *narrower)
        assert (mixed.root / "known.json").read_bytes() == before


def test_writing_with_no_root_keeps_the_other_folders(project, samples):
    (project.root / "torchleak.toml").unlink()
    for folder in "ab":
        project.write(f"{folder}/train.py", samples.error)
        entries = write(project, folder)
    assert [entry["path"] for entry in entries] == ["a/train.py", "b/train.py"]


@pytest.mark.parametrize("marker", [".git", "torchleak.toml"])
def test_nested_projects_share_a_baseline_however_they_are_named(project, samples, check, marker):
    project.write(f"inner/{marker}", "")
    project.write("inner/train.py", samples.error)
    assert [entry["path"] for entry in write(project)] == ["inner/train.py"]
    assert new(check, "inner/train.py") == []
    project.write("train.py", samples.error)
    assert new(check) == [("train.py", 6)]
    write(project, "train.py")
    assert [entry["path"] for entry in write(project, "inner")] == ["inner/train.py", "train.py"]


def test_a_copy_outside_the_project_still_applies(mixed, check, tmp_path_factory):
    write(mixed)
    copy = tmp_path_factory.mktemp("elsewhere") / "copy.json"
    copy.write_bytes((mixed.root / "known.json").read_bytes())
    assert check("--baseline", copy)["findings"] == []
