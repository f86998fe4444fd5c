"""The JSON report is a contract: later releases may add keys, but not change these."""

import os

import pytest

START = {"path", "line", "column"}
SPAN = START | {"end_line", "end_column"}


def fingerprints(project):
    return [finding["fingerprint"] for finding in project.findings()]


def test_keys_and_values(mixed):
    report = mixed.report()
    summary = {"files_checked": 4, "files_skipped": [], "diagnostics": [], "torch_version": "2.13"}
    assert report["version"] == 1
    assert report["summary"].items() >= summary.items()
    assert [(f["path"], f["line"], f["severity"], f["impact"]) for f in report["findings"]] == [
        ("error.py", 6, "error", "unbounded"),
        ("note.py", 6, "note", "bounded"),
        ("warning.py", 4, "warning", "until-gc"),
    ]
    assert [f["fix"]["applicability"] for f in report["findings"]] == ["unsafe", "unsafe", "safe"]
    for finding in report["findings"]:
        fix = finding["fix"]
        assert finding.keys() >= SPAN
        assert all([finding["rule"], finding["message"], finding["fingerprint"], fix["description"]])
        assert 1 <= len(finding["trace"]) <= 8
        assert all(step.keys() >= START and step["message"] for step in finding["trace"])
        assert all(edit.keys() >= SPAN | {"text"} for edit in fix["edits"])
        assert (fix["applicability"] == "manual") == (fix["edits"] == [])


def test_columns_count_code_points_and_ends_are_exclusive(project, samples):
    text = samples.error.replace("    history", '    label = "é字😀"; history')
    project.write("job.py", text)
    [finding] = project.findings()
    line = text.splitlines()[5]
    assert (
        line[finding["column"] - 1 : finding["end_column"] - 1] == "history.append(model(torch.randn(4, 8)))"
    )
    [edit] = finding["fix"]["edits"]
    edited = line[: edit["column"] - 1] + edit["text"] + line[edit["end_column"] - 1 :]
    assert edited.endswith("history.append(model(torch.randn(4, 8)).detach())")


def test_paths_are_relative_to_the_working_directory(project, samples, check):
    project.write("left/job.py", samples.error)
    project.write("right/other.py", samples.clean)
    [finding] = check(project.root / "left", cwd="right")["findings"]
    located = [finding, *finding["trace"], *finding["fix"]["edits"]]
    assert {place["path"] for place in located} == {"../left/job.py"}


def test_order_depends_on_neither_threads_nor_arguments(project, samples):
    names = [f"part{index % 3}/job{index}.py" for index in range(24)]
    for name in names:
        project.write(name, samples.warning + samples.error)
    report = project.report("--jobs", "1", *names)
    order = [(f["path"], f["line"], f["column"], f["rule"]) for f in report["findings"]]
    assert len(order) == 48
    assert order == sorted(order)
    for jobs in ("2", "16"):
        assert project.report("--jobs", jobs, *reversed(names)) == report


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import torch", "# A heading.\n\n\nimport torch"),
        ("append(model(torch.randn(4, 8)))", "append(\n        model(torch.randn(4,8)),  # why\n    )"),
        ("\n", "\r\n"),
    ],
    ids=["moved", "reformatted", "line ends"],
)
def test_fingerprint_survives(project, samples, old, new):
    project.write("job.py", samples.error)
    [before] = fingerprints(project)
    project.write("job.py", samples.error.replace(old, new).encode())
    assert fingerprints(project) == [before]


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("'''it's # \\n \"a\"'''", "0d0849530d645dd8"),
        ("x or#c\n1.0", "bc0c12a26ec796c0"),
        ("f'{x['#']}' r''", "b99ba2317b74e6e3"),
    ],
    ids=["triple quotes", "comment", "f-string"],
)
def test_odd_statements_keep_their_fingerprints(project, samples, argument, expected):
    """Baselines hold these values."""
    project.write("job.py", samples.error.replace("randn(4, 8)", f"randn(4, 8, names={argument})"))
    assert fingerprints(project) == [expected]


def test_fingerprint_ignores_the_working_directory(project, samples, check):
    project.write("kit/job.py", samples.error)
    [finding] = check("--root", "..", cwd="kit")["findings"]
    assert fingerprints(project) == [finding["fingerprint"]]


def test_identical_statements_get_different_fingerprints(project, samples):
    project.write("one.py", samples.error * 2)
    project.write("two.py", samples.error + samples.warning + samples.warning.replace("snapshot", "other"))
    assert len(set(fingerprints(project))) == 5


def test_a_file_name_that_is_not_utf8_keeps_the_report_valid(project, samples):
    project.write(os.fsdecode(b"caf\xe9.py"), samples.error)
    assert [finding["path"] for finding in project.findings()] == ["caf\ufffd.py"]
