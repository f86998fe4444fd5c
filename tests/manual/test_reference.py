"""Holds the manual's links, flags, keys and example files to the product."""

import json
import re

import pytest
from manual import FENCE, PAGES, REPOSITORY, blocks

FOLDERS = ("analysis", "corpus", "rules", "runner", "tests/traces")
MARKDOWN = sorted(
    {*PAGES, *REPOSITORY.glob("*.md"), *(file for it in FOLDERS for file in (REPOSITORY / it).rglob("*.md"))}
)
FLAG = r"(?<![\w-])--[a-z]+(?:-[a-z]+)*(?![\w-])"


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_the_manual_stays_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in PAGES) <= 15_000


def test_every_link_leads_somewhere():
    broken = []
    for page in MARKDOWN:
        for path, anchor in re.findall(
            r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", re.sub("`[^`\n]*`", "", prose(page))
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(REPOSITORY)}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_the_manual_has_the_flags_of_the_help(project):
    commands = ("check", "explain", "report", "run", "server", "verify")
    offered = set(re.findall(FLAG, "".join(project.run(it, "--help").stdout for it in commands)))
    pages = [page for page in PAGES if page.stem not in ("benchmarks", "install")]
    documented = set(re.findall(FLAG, "".join(page.read_text(encoding="utf-8") for page in pages)))
    assert documented - offered == {"--torchleak"}
    assert {it for it in offered - documented if it.replace("--no-", "--") not in documented} == {"--help"}


def test_the_manual_names_every_key_of_real_reports(jobs, project, examples):
    def measured(*words, program):
        return jobs.report(*words, command=f"python {program}.py", cwd=examples / "symptoms")

    reports = [
        measured("run", "--peak", "--trace-dir", project.root / "before", program="peak"),
        measured("run", program="at_once"),
        measured("verify", "--steps", "8", "saving.py", program="saving"),
        measured("verify", "--steps", "8", "--select", "hook-*", program="after_hours"),
    ]
    measured("run", "--steps", "6", "--trace-dir", project.root / "after", program="after_hours")
    reports.append(
        json.loads(project.run("report", "after", "--compare", "before", "--format", "json").stdout)
    )
    named = set(re.findall(r"\w+", " ".join(re.findall("`([^`]*)`", prose(REPOSITORY / "docs/json.md")))))
    assert keys_in(reports) - named == {"result"}


def test_the_example_configuration_applies(project, samples):
    [settings] = blocks("docs/configuration.md", "toml")
    project.write("pyproject.toml", settings)
    project.write("mine.py", samples.error)
    project.write("third_party/theirs.py", samples.error)
    assert {finding["path"] for finding in project.findings()} == {"mine.py"}


def test_the_example_suppressions_are_well_formed(project):
    [code] = blocks("docs/configuration.md", "python")
    project.write("train.py", code)
    assert {it["kind"] for it in project.report()["summary"]["diagnostics"]} == {"unused-suppression"}


@pytest.mark.parametrize(("kept", "rules"), [("out", ["graph-accumulates"]), ("acme.freeze(out.sum())", [])])
def test_the_example_model_decides_a_finding(project, kept, rules):
    [model] = blocks("docs/models.md", "toml")
    project.write("acme.toml", model)
    project.write(
        "train.py",
        f"""
        import acme, torch
        model, kept = acme.load_model(), []
        for step in range(1000):
            out = model(torch.rand(64, 64))
            kept.append({kept})
        print(kept)
        """,
    )
    assert [it["rule"] for it in project.findings("--models", "acme.toml", severity="warning")] == rules
