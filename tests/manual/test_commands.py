"""Runs the manual's commands: those of the README in a checkout, and the others in examples/."""

import re
import shlex
import subprocess

import pytest
from manual import PAGES, assert_shows, blocks

BLOCKS = [
    pytest.param(page, block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(blocks(page, "sh", "console"), 1)
    if re.search(r"^(\$ )?torchleak ", block, re.MULTILINE)
]


def commands_in(block):
    """Each command, with the output that is shown for it."""
    if not block.startswith("$ "):
        return [(line, None) for line in block.splitlines() if line.startswith("torchleak ")]
    return [part.partition("\n")[::2] for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]


@pytest.mark.parametrize(("page", "block"), BLOCKS)
def test_a_block_runs_and_prints_what_it_shows(jobs, project, examples, page, block):
    for command, shown in commands_in(block):
        result = subprocess.run(
            [jobs.executable, *shlex.split(command, comments=True)[1:]],
            cwd=project.root if page.name == "README.md" else examples,
            env=project.environment(jobs.env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        assert result.returncode in ((0, 1, 2) if shown and "out-of-memory[" in shown else (0, 1)), (
            result.stdout
        )
        assert result.stdout.strip()
        if shown:
            assert_shows(result.stdout, shown)


def test_the_remedy_leads_to_a_verified_fix(jobs, examples):
    job = {"command": "python after_hours.py", "cwd": examples / "symptoms"}
    [edit] = jobs.process("--steps", "20", **job)["holders"][0]["advice"]["edits"]
    program = examples / "symptoms" / edit["path"]
    lines = program.read_text().split("\n")
    line = lines[edit["line"] - 1]
    lines[edit["line"] - 1] = line[: edit["column"] - 1] + edit["text"] + line[edit["end_column"] - 1 :]
    program.write_text("\n".join(lines))
    report = jobs.report("verify", "--steps", "20", "after_hours.py", **job)
    assert (report["result"].returncode, report["processes"][0]["status"]) == (0, "no-growth")


@pytest.mark.parametrize("shown", ["grows by 2.0 MiB", "a step\n...\ngrows", "shrinks"])
def test_other_output_is_not_accepted(shown):
    assert_shows("it grows by 1.0 MiB\n  a step", "grows by 1000 KiB a step")
    with pytest.raises(AssertionError):
        assert_shows("it grows by 1.0 MiB\n  a step", shown)
