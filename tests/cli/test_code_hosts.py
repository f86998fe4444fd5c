"""`--format sarif` and `--format github`."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import nbformat
import pytest

PATH = "my src/é,#%.py"
STATEMENT = "history.append(model(torch.randn(4, 8)))"


@pytest.fixture
def repository(mixed, samples):
    subprocess.run(["git", "init", "-q", mixed.root], check=True)
    mixed.write(PATH, samples.error.replace(STATEMENT, f'"é😀"; {STATEMENT}'))
    mixed.write("stage.cu", "#include <cuda_runtime.h>\nvoid stage() { void* p; cudaMalloc(&p, 8); }\n")
    mixed.write("broken.py", "def f(:\n")
    mixed.write("binary.py", b"\0")
    cells = [nbformat.v4.new_code_cell(samples.warning)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), mixed.root / "study.ipynb")
    return mixed


def sarif(project, *arguments, **options):
    result = project.run("check", "--format", "sarif", "--severity", "note", *arguments, **options)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def path_of(location):
    return unquote(location["physicalLocation"]["artifactLocation"]["uri"])


def result_in(log, path):
    [result] = [one for one in log["runs"][0]["results"] if path_of(one["locations"][0]) == path]
    return result


def split_at(text, region):
    """The text before, in and after a region, whose columns count UTF-16 units."""
    lines = [line.encode("utf-16-le") for line in text.splitlines(keepends=True)]
    begin, end = (
        sum(map(len, lines[: region[f"{side}Line"] - 1])) + 2 * (region[f"{side}Column"] - 1)
        for side in ("start", "end")
    )
    whole = b"".join(lines)
    return [part.decode("utf-16-le") for part in (whole[:begin], whole[begin:end], whole[end:])]


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA does not name the OASIS schema")
def test_the_log_is_valid_by_the_schema(repository):
    sarif_schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text())
    for log in (sarif(repository), sarif(repository, "clean.py")):
        jsonschema.validate(log, sarif_schema, format_checker=jsonschema.FormatChecker())


def test_the_log_has_what_github_requires(repository):
    log = sarif(repository)
    assert (log["version"], bool(log["$schema"])) == ("2.1.0", True)
    [run] = log["runs"]
    assert (run["tool"]["driver"]["name"], run["columnKind"]) == ("torchleak", "utf16CodeUnits")
    rules = run["tool"]["driver"]["rules"]
    assert len(rules) == len(repository.run("explain").stdout.splitlines())
    for rule in rules:
        assert 0 < len(rule["shortDescription"]["text"]) < len(rule["fullDescription"]["text"]) <= 1024
        assert rule["help"]["text"].startswith(f"# {rule['id']}\n")
        assert "## Fix" in rule["help"]["markdown"]
        assert rule["defaultConfiguration"]["level"] in ("note", "warning", "error")
        assert set(rule["properties"]) == {"tags", "precision", "problem.severity"}
    assert len(run["results"]) == 6
    for result in run["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["message"]["text"]
        assert re.fullmatch("[0-9a-f]{1,16}:1", result["partialFingerprints"]["primaryLocationLineHash"])
        steps = [step["location"] for step in result["codeFlows"][0]["threadFlows"][0]["locations"]]
        assert all(step["message"]["text"] for step in steps)
        for location in [*result["locations"], *steps]:
            physical = location["physicalLocation"]
            assert re.fullmatch(r"[\w%][\w%./-]*", physical["artifactLocation"]["uri"], re.ASCII)
            assert physical["artifactLocation"]["uriBaseId"] in run["originalUriBaseIds"]
            assert set(physical["region"]) == {"startLine", "startColumn", "endLine", "endColumn"}
    notified = run["invocations"][0]["toolExecutionNotifications"]
    assert [path_of(one["locations"][0]) for one in notified] == ["binary.py", "broken.py"]


def test_sarif_tools_read_it(repository):
    repository.run("check", "--format", "sarif", "--output", "out.sarif")
    command = [sys.executable, "-m", "sarif", "csv", "--output", "out.csv", "out.sarif"]
    subprocess.run(command, cwd=repository.root, check=True)
    with (repository.root / "out.csv").open(encoding="utf-8") as file:
        rows = [
            (unquote(row["Location"]), row["Line"], row["Severity"], row["Code"])
            for row in csv.DictReader(file)
        ]
    assert len(rows) == 5
    assert (PATH, "6", "error", "graph-accumulates") in rows


def test_paths_start_at_the_repository_and_columns_count_utf16(repository):
    repository.write("my src/torchleak.toml", "")
    location = result_in(sarif(repository, cwd="my src"), PATH)["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == "my%20src/%C3%A9%2C%23%25.py"
    assert split_at((repository.root / PATH).read_text(), location["region"])[1] == STATEMENT


@pytest.mark.parametrize("path", [PATH, "warning.py", "study.ipynb"])
def test_fixes_make_the_change_that_fix_makes(repository, path):
    [change] = result_in(sarif(repository), path)["fixes"][0]["artifactChanges"]
    text = (repository.root / path).read_text()
    for replacement in reversed(change["replacements"]):
        before, _, after = split_at(text, replacement["deletedRegion"])
        text = before + replacement["insertedContent"]["text"] + after
    repository.run("check", "--fix", "--unsafe-fixes")
    assert text == (repository.root / path).read_text()


def test_a_notebooks_place_is_in_its_json_and_its_message_names_the_cell(repository):
    result = result_in(sarif(repository), "study.ipynb")
    region = result["locations"][0]["physicalLocation"]["region"]
    assert "visit" in split_at((repository.root / "study.ipynb").read_text(), region)[1]
    assert "(cell 1, line 4)" in result["message"]["text"]


def test_source_text_is_no_link_placeholder_or_command(project, samples):
    holder = 'kept["[a](1){0}%0A\x1b"]'
    project.write(
        "x\n::error::y.py",
        samples.error.replace("history = []", f"kept = {{}}\n{holder} = []").replace("history", holder),
    )
    [result] = sarif(project)["runs"][0]["results"]
    assert result["message"]["text"].startswith('`kept\\["\\[a\\](1){{0}}%0A\ufffd"\\]`')
    [line] = project.run("check", "--format", "github").stdout.splitlines()
    assert ",file=x%0A%3A%3Aerror%3A%3Ay.py," in line
    assert "{0}%250A\ufffd" in line


def test_annotations(repository):
    result = repository.run("check", "--format", "github", "--severity", "note", cwd="my src")
    assert result.returncode == 1
    assert result.stdout.startswith(
        "::error title=torchleak (graph-accumulates),file=my src/é%2C#%25.py,"
        "line=6,endLine=6,col=11,endColumn=51::é,#%25.py:6:11: `history` keeps"
    )
    lines = repository.run("check", "--format", "github", "--severity", "note").stdout.splitlines()
    assert sorted(line.split()[0] for line in lines) == ["::error"] * 2 + ["::notice"] + ["::warning"] * 5


def test_run_has_no_findings_to_put_in_these_formats(project):
    assert project.run("run", "--format", "sarif", "--", "true").returncode == 2
