"""What users stored with an earlier release opens whole, and means the same."""

import json
import re
import shutil
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
RELEASE = TESTS / "stored/release-0.1"
VERDICTS = json.loads((RELEASE / "traces/verdicts.json").read_text())
# Copies of the configured project's `leak.py`, each of which a setting is about.
COPIES = ["accepted.py", "ignored.py", "scripts/plot.py", "third_party/a.py", "src/x/old_b.py", "api_pb2.py"]
SHOWN = {
    ("leak.py", "graph-accumulates", 6),
    ("ignored.py", "graph-accumulates", 6),
    ("modelled.py", "graph-accumulates", 6),
    ("rules.py", "hook-backward-cycle", 4),
    ("rules.py", "graph-create-graph", 7),
    ("rules.py", "function-keeps-tensor", 19),
    *(("csrc/flags.cu", "cuda-memory-leak", line) for line in (6, 9, 12, 15)),
}


def copy(project, folder):
    shutil.copytree(folder, project.root, dirs_exist_ok=True)


def whole(report):
    assert report["summary"]["files_skipped"] == report["summary"]["diagnostics"] == []
    return report["findings"]


def places(report):
    return {(one["path"], one["rule"], one["line"]) for one in whole(report)}


def test_the_small_project(project, check):
    copy(project, TESTS / "stored/version-1")
    report = check()
    assert whole(report) == []
    assert [report["summary"][key] for key in ("in_baseline", "stale_in_baseline", "suppressed")] == [3, 0, 1]


@pytest.fixture
def configured(project):
    """Returns the text of the configuration."""
    copy(project, RELEASE / "config")
    for name in COPIES:
        project.write(name, (project.root / "leak.py").read_bytes())
    project.write(".gitignore", "ignored.py\n")
    return (project.root / "torchleak.toml").read_text()


@pytest.mark.parametrize("name", ["torchleak.toml", "pyproject.toml"])
def test_the_configuration(project, check, configured, name):
    if name == "pyproject.toml":
        (project.root / "torchleak.toml").unlink()
        project.write(name, "[tool.torchleak]\n" + configured.replace("\n[", "\n[tool.torchleak."))
    report = check(".", "api_pb2.py")
    assert places(report) == SHOWN
    severities = {one["rule"]: one["severity"] for one in report["findings"]}
    assert (severities["function-keeps-tensor"], severities["graph-create-graph"]) == ("note", "warning")
    # Only on an old torch.
    assert severities["hook-backward-cycle"] == "error"
    assert (report["summary"]["torch_version"], report["summary"]["in_baseline"]) == ("1.10", 1)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("select", ("rules.py", "hook-registered-repeatedly", 24)),
        ("ignore", ("rules.py", "graph-carried", 12)),
        ("severity", ("rules.py", "function-keeps-tensor", 19)),
        ("exclude", ("third_party/a.py", "graph-accumulates", 6)),
        ("exclude", ("src/x/old_b.py", "graph-accumulates", 6)),
        ("extend-exclude", ("api_pb2.py", "graph-accumulates", 6)),
        ("force-exclude", ("api_pb2.py", "graph-accumulates", 6)),
        ("respect-gitignore", ("ignored.py", "graph-accumulates", 6)),
        ("models", ("modelled.py", "graph-accumulates", 6)),
        ("baseline", ("accepted.py", "graph-accumulates", 6)),
        ('"scripts/*"', ("scripts/plot.py", "graph-accumulates", 6)),
        ('"!csrc/*"', ("outside.cu", "cuda-memory-leak", 3)),
        ("include-paths", ("csrc/flags.cu", "cuda-memory-leak", 6)),
        ("macros", ("csrc/flags.cu", "cuda-memory-leak", 9)),
        ("compile-commands", ("csrc/flags.cu", "cuda-memory-leak", 12)),
        ("real-headers", ("csrc/flags.cu", "cuda-memory-leak", 15)),
    ],
)
def test_each_key_decides_on_a_finding(project, check, configured, key, change):
    project.write("torchleak.toml", re.sub(rf"(?m)^{re.escape(key)} = .*", "", configured))
    assert change in places(check(".", "api_pb2.py")) ^ SHOWN


def test_the_models(project):
    copy(project, RELEASE / "models")
    marked = {
        (path.name, number, *mark.groups())
        for path in project.root.iterdir()
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (mark := re.search(r"  (?:#|//) ([a-z-]+): ([a-z-]+)$", line))
    }
    # A rule that came later may have more to say.
    rules = ",".join({rule for _, _, rule, _ in marked})
    options = ["--models", "models.toml", "--models", "vocabulary.toml", "--select", rules]
    findings = whole(project.report(*options, torch="2.4"))
    assert {(one["path"], one["line"], one["rule"], one["impact"]) for one in findings} == marked
    assert any("pool block" in one["message"] for one in findings)


def test_the_baseline(project, check):
    copy(project, RELEASE / "baseline")
    stored = json.loads((project.root / "baseline.json").read_text())["findings"]
    rules = ["--select", ",".join({entry["rule"] for entry in stored})]
    report = check(*rules)
    assert whole(report) == []
    assert (report["summary"]["in_baseline"], report["summary"]["stale_in_baseline"]) == (len(stored), 0)

    assert project.run("check", *rules, "--write-baseline", "baseline.json").returncode == 0
    written = json.loads((project.root / "baseline.json").read_text())["findings"]
    before, after = (
        {(one["path"], one["rule"], one["fingerprint"]) for one in two} for two in (stored, written)
    )
    assert after == before


def known_part(value, stored):
    """A later release may add keys."""
    if isinstance(value, dict) and isinstance(stored, dict):
        return {key: known_part(value[key], stored[key]) for key in stored.keys() & value.keys()}
    if isinstance(value, list) and isinstance(stored, list) and len(value) == len(stored):
        return list(map(known_part, value, stored))
    return value


@pytest.mark.parametrize("folder", VERDICTS)
def test_the_traces(project, folder):
    copy(project, TESTS / folder)
    result = project.run("report", ".", "--format", "json")
    assert result.stderr == ""
    verdict = {"exit_status": result.returncode, **json.loads(result.stdout)}
    assert known_part(verdict, VERDICTS[folder]) == VERDICTS[folder]
