"""Compares the findings with what was measured for each program in corpus/, and executes the fixes."""

import csv
import re
from pathlib import Path

import pytest
from edits.renaming import with_variables_renamed
from execution import compare_runs, execute

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
MARKER = re.compile(r"[ \t]*(#|//) leak$", re.MULTILINE)
SEVERITIES = {"flag": {"warning", "error"}, "note": {"note", "warning"}}
# Only `run` finds these: a graph that several records pass along, and a cache in native code.
MISSED = {"wild/graph_finished_systems/leaky.py", "wild/native_kernels_per_length/leaky.py"}


def scored_rows(*folders):
    for folder in folders:
        with (CORPUS / folder / "expected.tsv").open(newline="") as table:
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
                name = f"{folder}/{row['file']}"
                if row["expect"] != "either":
                    yield pytest.param(name, row["torch"], row["expect"], id=f"{name}-{row['torch']}")


def test_renaming_changes_only_variables():
    source = "def step(model, dim):\n    loss = model.head(dim=dim)\n    return loss + len(loss)\n"
    renamed = "def step(v1_, dim):\n    v0_ = v1_.head(dim=dim)\n    return v0_ + len(v0_)\n"
    assert with_variables_renamed(source) == renamed


@pytest.mark.parametrize("rewrite", [str, with_variables_renamed], ids=["as-written", "renamed"])
@pytest.mark.parametrize(("name", "torch", "expect"), list(scored_rows("faults", "founding", "python")))
def test_measured_program(project, name, torch, expect, rewrite):
    assert_as_measured(project, name, torch, expect, rewrite)


@pytest.mark.parametrize(
    ("name", "torch", "expect"), [row for row in scored_rows("wild") if row.values[0] not in MISSED]
)
def test_program_from_a_bug_report(project, name, torch, expect):
    assert_as_measured(project, name, torch, expect, with_variables_renamed)


@pytest.mark.parametrize(("name", "torch", "expect"), list(scored_rows("native")))
def test_measured_extension(project, name, torch, expect):
    assert_as_measured(project, name, torch or "2.13", expect, str)


@pytest.mark.parametrize(("name", "torch", "expect"), list(scored_rows("native-faults")))
def test_extension_labelled_from_documentation(project, name, torch, expect):
    assert_as_measured(project, name, torch or "2.13", expect, str)


@pytest.mark.parametrize(
    "name", sorted({row.values[0] for row in scored_rows("founding", "python") if row.values[2] != "quiet"})
)
def test_fixes_keep_what_a_measured_program_computes(project, name, record_property):
    assert_fixes_keep_results(project, name, record_property)


@pytest.mark.parametrize("name", sorted(f"harm/fixes/{path.name}" for path in CORPUS.glob("harm/fixes/*.py")))
def test_a_name_that_is_still_read_is_not_cleared(project, name, record_property):
    """The leak is still reported, so the program is right because of the fix's grade."""
    program = project.write("program.py", (CORPUS / name).read_bytes())
    assert project.findings()
    before = execute({program.name: program.read_text()})
    assert before["output"]
    assert_fixes_keep_results(project, name, record_property)
    assert execute({program.name: program.read_text()})["output"] == before["output"]


def assert_fixes_keep_results(project, name, record):
    original = last = (CORPUS / name).read_text()
    program = project.write("program.py", original.encode())
    for grade, flags in {"safe": [], "unsafe": ["--unsafe-fixes"]}.items():
        result = project.run("check", "--severity", "note", "--torch-version", "2.13", "--fix", *flags)
        assert result.returncode in (0, 1), result.stderr
        if program.read_text() != last:
            last = program.read_text()
            obstacle = compare_runs({program.name: original}, {program.name: last}, is_safe=grade == "safe")
            record(f"{grade} fix", obstacle or "executed")
            assert obstacle is None


def assert_as_measured(project, name, torch, expect, rewrite):
    program = "program" + Path(name).suffix
    source = (CORPUS / name).read_text()
    marked = {number for number, line in enumerate(source.splitlines(), 1) if MARKER.search(line)}
    # Neither the file's name nor its markers may be a hint.
    project.write(program, rewrite(MARKER.sub("", source)).encode())
    report = project.report(program, torch=torch)
    assert report["summary"]["files_checked"] == 1
    assert report["summary"]["diagnostics"] == []

    findings = report["findings"]
    if expect == "quiet":
        assert [finding for finding in findings if finding["severity"] != "note"] == []
    else:
        shown = [finding for finding in findings if finding["severity"] in SEVERITIES[expect]]
        assert marked & {step["line"] for finding in shown for step in [finding, *finding["trace"]]}, findings
