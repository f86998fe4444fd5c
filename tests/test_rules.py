"""Holds every rule to the cases in tests/rules/ and to the examples on its page.

In a case file, the text before the first case is put at the top of every file of every case.

    # case: what it shows (torch 1.10)     starts a case; the version is optional
    # file: pkg/mod.py                     starts another file of that case's project
    total += loss  # warning               expects a finding of the rule here: error, warning or note
    kept = load()  # note, safe fix        also expects that grade of its fix: safe, unsafe or manual

A .cpp case file has the same form with `//`, and its cases are CUDA files.

A case with marks may have no other warning or error of the rule. A case without marks may have no
warning or error of any rule. For a rule that only ever gives notes, an unmarked note fails too.

A Python case that gets edits is executed before and after them, and must compute the same, unless it is
marked as having an unsafe fix. Functions that it never calls are given the samples of support/observer.py.
A safe edit must really be executed, unless the case needs a library that is not installed.
"""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from execution import compare_runs

REPOSITORY = Path(__file__).resolve().parent.parent
PAGES = {path.stem: path.read_text() for path in sorted((REPOSITORY / "rules").glob("*.md"))}
CASE_FILES = sorted((REPOSITORY / "tests/rules").glob("*.*"))
SECTIONS = ["Why it leaks", "Example", "Fix", "Severity", "When it stays quiet", "Torch versions"]
NEWEST_TORCH = "2.13"
NOTE_ONLY_RULES = {"cuda-cross-stream-free", "function-returns-saved-input", "graph-overstays"}
MAIN_FILES = {".py": "program.py", "python": "program.py", ".cpp": "program.cu", "cpp": "program.cu"}
MARK = re.compile(r" +(?:#|//) (error|warning|note)(?:, (safe|unsafe|manual) fix)?$")


@dataclass
class Case:
    rule: str
    name: str
    torch: str
    files: dict[str, str] = field(default_factory=dict)
    marks: set[tuple[str, int, str]] = field(default_factory=set)
    grades: dict[tuple[str, int, str], str] = field(default_factory=dict)

    def __str__(self):
        return f"{self.rule}: {self.name}"

    def add_file(self, name, text):
        lines = text.splitlines()
        for number, line in enumerate(lines, 1):
            if mark := MARK.search(line):
                self.marks.add((name, number, mark[1]))
                if mark[2]:
                    self.grades[name, number, mark[1]] = mark[2]
        self.files[name] = "".join(MARK.sub("", line) + "\n" for line in lines)


def split_at(heading, text):
    """The text before the first `# heading: title` line, and each title with the text under it."""
    head, *rest = re.split(rf"^(?:#|//) {heading}: (.+)\n", text, flags=re.MULTILINE)
    return head, list(zip(rest[::2], rest[1::2], strict=True))


def read_cases(path):
    preamble, sections = split_at("case", path.read_text())
    for title, body in sections:
        version = re.search(r"\(torch ([\d.]+)\)$", title)
        case = Case(path.stem, title, version[1] if version else NEWEST_TORCH)
        first, others = split_at("file", body)
        for name, text in [(MAIN_FILES[path.suffix], first), *others]:
            case.add_file(name, preamble + text)
        yield case


def code_blocks(rule, section):
    text = PAGES[rule].partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    return re.findall(r"^```(python|cpp)\n(.*?)^```$", text, flags=re.MULTILINE | re.DOTALL)


def page_case(rule, section):
    """The fix is checked on the torch version that the example needs."""
    version = re.match(r"# torch ([\d.]+)\n", code_blocks(rule, "Example")[0][1])
    ((language, code),) = code_blocks(rule, section)
    return Case(rule, section, version[1] if version else NEWEST_TORCH, {MAIN_FILES[language]: code})


CASES = [case for path in CASE_FILES for case in read_cases(path)]


def check(project, case):
    """Writes the case out and returns the findings of all rules."""
    assert_parses(case.files)
    for name, text in case.files.items():
        project.write(name, text.encode())
    report = project.report(torch=case.torch)
    assert report["summary"]["files_checked"] == len(case.files)
    assert report["summary"]["diagnostics"] == []
    for finding in report["findings"]:
        assert_well_formed(finding)
    return report["findings"]


def assert_parses(files):
    """C++ has no such test without its headers; a broken fix shows there as a finding that stays."""
    for name, text in files.items():
        if name.endswith(".py"):
            ast.parse(text)


def assert_well_formed(finding):
    fix = finding["fix"]
    assert fix["description"]
    assert 1 <= len(finding["trace"]) <= 8
    assert bool(fix["edits"]) == (fix["applicability"] != "manual")
    if fix["applicability"] == "safe":
        # Cutting a graph changes training whenever a later backward needs it.
        assert not any(re.search(r"\.(detach|item)\(", edit["text"]) for edit in fix["edits"])


def assert_results_are_kept(case, fixed, record, *, is_safe):
    if "program.py" not in fixed:
        return
    obstacle = compare_runs(case.files, fixed, is_safe=is_safe)
    record("safe fix" if is_safe else "unsafe fix", obstacle or "executed")
    assert not (is_safe and obstacle) or obstacle.startswith("ModuleNotFoundError"), obstacle


def assert_edits_work(project, case, findings, record):
    """The edits give the same results, remove their findings and only those, and then have nothing to do."""
    own = [finding for finding in findings if finding["rule"] == case.rule]
    manual = [finding for finding in own if not finding["fix"]["edits"]]
    if manual == own:
        return

    def fix(*flags):
        options = ["--select", case.rule, "--severity", "note", "--torch-version", case.torch, "--root", "."]
        result = project.run("check", *options, "--fix", *flags)
        assert result.returncode in (0, 1), result.stderr
        return {name: (project.root / name).read_text() for name in case.files}

    safely_fixed = fix()
    if safely_fixed != case.files:
        assert_results_are_kept(case, safely_fixed, record, is_safe=True)
    fixed = fix("--unsafe-fixes")
    assert fixed != case.files
    assert_parses(fixed)
    if fixed != safely_fixed and "unsafe" not in case.grades.values():
        assert_results_are_kept(case, fixed, record, is_safe=False)
    left = project.findings("--select", case.rule, torch=case.torch)
    assert {finding["message"] for finding in left} <= {finding["message"] for finding in manual}, fixed
    assert fix("--unsafe-fixes") == fixed


def place(finding):
    return finding["path"], finding["line"], finding["severity"]


def describe(findings):
    return "\n".join("{path}:{line}: {severity}: {rule}: {message}".format(**finding) for finding in findings)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_case(project, case, record_property):
    findings = check(project, case)
    judged = [finding for finding in findings if finding["rule"] == case.rule or not case.marks]
    found = {place(each) for each in judged if each["severity"] != "note" or place(each) in case.marks}
    if case.rule in NOTE_ONLY_RULES:
        found |= {place(each) for each in findings if each["rule"] == case.rule}
    assert found == case.marks, describe(findings)
    assert_edits_work(project, case, findings, record_property)
    grades = {place(each): each["fix"]["applicability"] for each in judged if place(each) in case.grades}
    assert grades == case.grades


@pytest.mark.parametrize("rule", PAGES)
def test_page_example_is_reported(project, rule, record_property):
    case = page_case(rule, "Example")
    findings = check(project, case)
    assert rule in {finding["rule"] for finding in findings}, describe(findings)
    assert_edits_work(project, case, findings, record_property)


@pytest.mark.parametrize("rule", PAGES)
def test_page_fix_is_not_reported(project, rule):
    findings = check(project, page_case(rule, "Fix"))
    left = [finding for finding in findings if finding["rule"] == rule or finding["severity"] != "note"]
    assert not left, describe(left)


@pytest.mark.parametrize("rule", PAGES)
def test_page_has_the_common_shape(rule):
    title, summary, _ = PAGES[rule].split("\n\n", 2)
    assert title == f"# {rule}"
    assert re.fullmatch(r".{1,74}\.", summary)
    assert re.findall(r"^## (.+)$", PAGES[rule], flags=re.MULTILINE) == SECTIONS
    assert len(code_blocks(rule, "Example")) == len(code_blocks(rule, "Fix")) == 1
    assert max(map(len, PAGES[rule].splitlines())) <= 100


def test_every_rule_has_a_page_and_a_case_file(project):
    result = project.run("explain")
    assert result.returncode == 0, result.stderr
    rules = set(re.findall(r"^([a-z]+(?:-[a-z]+)+) ", result.stdout, flags=re.MULTILINE))
    assert rules == set(PAGES) == {path.stem for path in CASE_FILES}


@pytest.mark.parametrize("rule", PAGES)
def test_rule_has_leaky_and_correct_cases(rule):
    cases = [case for case in CASES if case.rule == rule]
    assert {bool(case.marks) for case in cases} == {True, False}
    assert len({case.name for case in cases}) == len(cases)
