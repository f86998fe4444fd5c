"""The tables of corpus/ that say what `run` must answer for each program."""

import csv
import shutil
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[2] / "corpus"


def rows_of(folder):
    with (CORPUS / folder / "expected.tsv").open(newline="") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def assert_answer(jobs, folder, arguments, want, holder):
    """`holder` is a part of the first holder's chain, or empty."""
    shutil.copytree(CORPUS / folder, jobs.project.root, dirs_exist_ok=True)
    report = jobs.report("run", command=f"python {arguments}")
    growing = [process for process in report["processes"] if process["status"] == "growth"]
    assert report["result"].returncode == ["no-growth", "growth"].index(want), report
    assert all(process["remedy"] for process in growing)
    if holder:
        assert [holder in process["holders"][0]["chain"] for process in growing] == [True], report
