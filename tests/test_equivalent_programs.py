"""Edits that keep a program's meaning keep its findings, at the same severity and the same statements.

TORCHLEAK_SEED and TORCHLEAK_ROUNDS choose the combinations of edits. Real torch judges the edits on a
seeded sample of the programs, or on all of them with TORCHLEAK_WHOLE_CORPUS.
"""

import csv
import functools
import json
import os
import shutil
from pathlib import Path
from random import Random

import pytest
from edits.combinations import EDITS, Step, apply_steps, draw_steps, shrink
from edits.program import ENTRY, Original
from execution import execute

TESTS = Path(__file__).resolve().parent
CORPUS = TESTS.parent / "corpus"
FOLDERS = ["faults", "founding", "python"]
SEED = os.environ.get("TORCHLEAK_SEED", "0")
ROUNDS = int(os.environ.get("TORCHLEAK_ROUNDS", "2"))


def corpus_rows():
    for folder in FOLDERS:
        with (CORPUS / folder / "expected.tsv").open(newline="") as table:
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
                yield f"{folder}/{row['file']}", row["torch"]


def row_ids(rows):
    return ["-".join(row) for row in rows]


ROWS = list(corpus_rows())
IS_WHOLE_CORPUS = "TORCHLEAK_WHOLE_CORPUS" in os.environ
EXECUTED_ROWS = ROWS if IS_WHOLE_CORPUS else Random(SEED).sample(ROWS, 3)
# The edits that a program's finding is known not to survive; its rule's page names the limit.
MOVES_THE_LIST = {"extract_statements", "keep_variable_in_dict", "keep_variables_in_objects"}
KNOWN_LIMITS = {
    # As an attribute, the table belongs to another rule.
    "faults/server_table/leaky.py": {"keep_variables_in_objects"},
    # To log a list is to read it.
    "python/collection_deleted_unread_in_one_mode/leaky.py": {*MOVES_THE_LIST, "add_logging"},
    "python/collection_never_read/leaky.py": {*MOVES_THE_LIST, "add_logging"},
    "python/collection_only_last_read/leaky.py": {*MOVES_THE_LIST, "add_logging"},
    # Both halves of these shapes have to stand in one function.
    "python/collection_cap_never_applied/leaky.py": {"extract_statements"},
    "python/collection_sibling_table_forgotten/leaky.py": {"extract_statements"},
    "python/release_sibling_attribute/leaky.py": {"extract_statements", "add_class_with_same_methods"},
    # A method that a library's users can call may be a reset, which ends a note.
    "python/hook_context_class_early_return/clean.py": {"set_fields_in_setup"},
}


@functools.cache
def original_of(name, as_library=False):
    return Original((CORPUS / name).read_text(), as_library=as_library)


def rounds_for(name, torch, *, with_libraries=True):
    """Each round's original and edits. Every second one takes the program as a library."""
    for number in range(1, ROUNDS + 1):
        original = original_of(name, with_libraries and number % 2 == 0)
        yield original, draw_steps(f"{SEED} {name} {torch} {number}")


def listing(files):
    """Numbers the lines, and leaves out the middle of each run of options."""
    shown = []
    for path, text in files.items():
        lines = text.splitlines()
        shown.append(f"--- {path}")
        for index, line in enumerate(lines):
            if not all("add_argument(" in each for each in lines[max(index - 1, 0) : index + 2]):
                shown.append(f"{index + 1:4} {line}")
    return "\n".join(shown)


def assert_holds(name, torch, differences_of, *, without=(), **options):
    """`differences_of` takes an edited program, and describes each way in which it is not the original."""
    for number, (original, drawn) in enumerate(rounds_for(name, torch, **options), 1):
        program, steps = apply_steps(original, [step for step in drawn if step.edit not in without])
        if differences_of(program):
            fewest = shrink(original, steps, differences_of)
            program, _ = apply_steps(original, fewest)
            lines = [
                f"{name} on torch {torch}, with TORCHLEAK_SEED={SEED} in round {number}",
                f"edits: {' '.join(map(str, steps))}",
                f"shrunk to: {' '.join(map(str, fewest))}",
                *differences_of(program),
                listing(program.files()),
            ]
            pytest.fail("\n".join(lines), pytrace=False)


def findings_in(project, files, torch):
    for entry in project.root.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for path, text in files.items():
        project.write(path, text.encode())
    report = project.report(torch=torch)
    assert report["summary"]["files_checked"] == len(files), listing(files)
    assert report["summary"]["diagnostics"] == [], listing(files)
    return report["findings"]


def changed_findings(expected, found, program, files):
    unmatched, changes = list(found), []
    for old in expected:
        places = program.places_for(old, files)
        for new in unmatched:
            is_alike = (new["rule"], new["severity"]) == (old["rule"], old["severity"])
            if is_alike and (new["path"], new["line"]) in places:
                unmatched.remove(new)
                break
        else:
            where = " or ".join(f"{path}:{line}" for path, line in sorted(places)[:3])
            changes.append(f"lost: {old['severity']} {old['rule']} at {where}: {old['message']}")
    return changes + [
        f"gained: {new['severity']} {new['rule']} at {new['path']}:{new['line']}: {new['message']}"
        for new in unmatched
    ]


@pytest.mark.parametrize(("name", "torch"), ROWS, ids=row_ids(ROWS))
def test_edits_keep_the_findings(project, name, torch):
    @functools.cache
    def original_findings(text):
        return findings_in(project, {ENTRY: text}, torch)

    def differences_of(program):
        expected, files = original_findings(program.original.text), program.files()
        return changed_findings(expected, findings_in(project, files, torch), program, files)

    assert_holds(name, torch, differences_of, without=KNOWN_LIMITS.get(name, ()))


def record(files, entry):
    """The stand-ins for the loggers are in the recorder, so the checked project never has them."""
    recorder = {"recorder.py": (TESTS / "support/edits/recorder.py").read_text(), "entry.txt": entry}
    # `execute` looks for the device in double quotes.
    outcome = execute(recorder | {path: text.replace("'cuda'", '"cuda"') for path, text in files.items()})
    return outcome if "error" in outcome else json.loads(outcome["output"])


def changed_behavior(old, new):
    if "error" in new:
        return [new["error"]]
    for index, pair in enumerate(zip([*old["operations"], "end"], [*new["operations"], "end"], strict=False)):
        if pair[0] != pair[1]:
            return [f"operation {index} was: {pair[0]}", f"and now is: {pair[1]}"]
    # Logging adds lines, but those of the original still come, and in order.
    printed = iter(new["printed"])
    return [f"no longer printed: {line}" for line in old["printed"] if line not in printed]


@pytest.mark.parametrize(("name", "torch"), EXECUTED_ROWS, ids=row_ids(EXECUTED_ROWS))
def test_edits_keep_results_and_lifetimes(name, torch):
    old = record({ENTRY: original_of(name).text}, ENTRY)
    if old.get("operations") == [] or old.get("error", "").startswith("ModuleNotFoundError"):
        pytest.skip(old.get("error", "its top level computes nothing"))
    assert "error" not in old

    def differences_of(program):
        return changed_behavior(old, record(program.files(), program.entry))

    assert_holds(name, torch, differences_of, with_libraries=False)


@pytest.mark.parametrize(
    "change", [("x * 2", "x * 3"), ("del y", "pass")], ids=["other-result", "longer-lifetime"]
)
def test_execution_notices_a_wrong_edit(change):
    source = "import torch\nx = torch.ones(4)\ny = x * 2\ndel y\nx.sum()\n"
    old, new = (record({ENTRY: text}, ENTRY) for text in (source, source.replace(*change)))
    assert "error" not in new
    assert changed_behavior(old, new)


def test_a_finding_has_to_follow_its_statement():
    original = Original("kept = []\nfor step in range(3):\n    kept.append(step)  # leak\n")
    place = {"path": ENTRY, "line": 3, "column": 5, "end_line": 3, "end_column": 22}
    old = {"rule": "graph-accumulates", "severity": "error", "message": "", **place}
    program, _ = apply_steps(original, [Step("extract_statements", 1)])
    files = program.files()
    lines = dict(enumerate(files[ENTRY].splitlines(), 1))
    accepted = [line for line in lines if not changed_findings([old], [old | {"line": line}], program, files)]
    assert [lines[line] for line in accepted] == ["    kept.append(step)"]
    weaker = old | {"line": accepted[0], "severity": "warning"}
    assert len(changed_findings([old], [weaker], program, files)) == 2


@pytest.mark.parametrize("edit", EDITS)
def test_each_edit_changes_many_programs(edit):
    """Counts within the combinations that the property uses, so that it cannot pass by doing nothing."""
    changed = set()
    for name, torch in ROWS:
        for original, drawn in rounds_for(name, torch):
            if edit in (edits := [step.edit for step in drawn]):
                steps = drawn[: edits.index(edit) + 1]
                program, applied = apply_steps(original, steps)
                if steps[-1] in applied:
                    assert program.files() != apply_steps(original, steps[:-1])[0].files()
                    changed.add(name)
        if len(changed) >= min(4 * ROUNDS, 8):
            return
    pytest.fail(f"{edit} changed only {sorted(changed)}")
