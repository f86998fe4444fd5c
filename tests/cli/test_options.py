"""Options, exit statuses and `explain`."""

import re
from pathlib import Path

import pytest

PAGES = Path(__file__).resolve().parents[2] / "rules"


def rules_of(report):
    return {finding["rule"] for finding in report["findings"]}


def test_version(project):
    result = project.run("--version")
    assert result.returncode == 0
    assert re.fullmatch(r"torchleak \d+\.\d+\.\d+\n", result.stdout)


@pytest.mark.parametrize(
    ("command", "word"), [([], "explain"), (["check"], "--torch-version"), (["explain"], "RULE")]
)
def test_help(project, command, word):
    result = project.run(*command, "--help")
    assert result.returncode == 0
    assert word in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("clean.py", 0),
        ("note.py", 0),
        ("note.py --severity note", 1),
        ("warning.py", 1),
        ("warning.py --severity error", 0),
        ("error.py --severity error", 1),
        ("error.py --exit-zero", 0),
        ("error.py --no-cache", 1),
        ("error.py --ignore graph-*", 0),
        ("", 1),
    ],
)
def test_status_says_whether_findings_are_shown(mixed, arguments, status):
    assert mixed.run("check", *arguments.split()).returncode == status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "check"),
        ("inspect", "inspect"),
        ("check absent.py", "absent.py"),
        ("check absent.py --exit-zero", "absent.py"),
        ("check --bogus", "--bogus"),
        ("check --format yaml", "yaml"),
        ("check --severity fatal", "fatal"),
        ("check --jobs 0", "--jobs"),
        ("check --jobs many", "--jobs"),
        ("check --torch-version newest", "newest"),
        ("check --root absent", "absent"),
        ("check --root clean.py", "not a folder"),
        ("check --output absent/report.txt", "absent/report.txt"),
        ("check --select nothing-*", "nothing-*"),
        ("check --select graph", "`graph-*`"),
        ("check --ignore graph-acumulates", "`graph-accumulates`"),
        ("explain graph-acumulates", "`graph-accumulates`"),
    ],
)
def test_bad_usage_is_status_2_with_the_cause(mixed, arguments, cause):
    result = mixed.run(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "graph-accumulates closure-recursive-capture"),
        ("--severity note", "graph-accumulates closure-recursive-capture function-keeps-tensor"),
        ("--severity error", "graph-accumulates"),
        ("--select closure-*", "closure-recursive-capture"),
        ("--select closure-*,graph-accumulates", "graph-accumulates closure-recursive-capture"),
        ("--select closure-* --select graph-*", "graph-accumulates closure-recursive-capture"),
        ("--ignore closure-*", "graph-accumulates"),
        ("--select closure-* --ignore closure-recursive-capture", ""),
        ("--select * error.py", "graph-accumulates"),
    ],
)
def test_choosing_findings(mixed, check, arguments, expected):
    assert rules_of(check(*arguments.split())) == set(expected.split())


@pytest.mark.parametrize("form", ["text", "concise", "json"])
def test_output_goes_to_a_file(mixed, form):
    expected = mixed.run("check", "--format", form).stdout
    result = mixed.run("check", "--format", form, "--output", "report.out")
    assert (result.returncode, result.stdout) == (1, "")
    assert (mixed.root / "report.out").read_text(encoding="utf-8") == expected


def test_explain_lists_each_rule_and_prints_its_page(project):
    listing = project.run("explain")
    assert listing.returncode == 0, listing.stderr
    summaries = dict(line.split(maxsplit=1) for line in listing.stdout.splitlines())
    assert set(summaries) == {page.stem for page in PAGES.glob("*-*.md")}
    for rule in summaries:
        page = project.run("explain", rule)
        assert (page.returncode, page.stdout) == (0, (PAGES / f"{rule}.md").read_text(encoding="utf-8"))
