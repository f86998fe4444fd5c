"""Runs every program in corpus/ under `torchleak run` and `torchleak verify`, and compares with its label.

The exit status is 1 if a result differs from its label in a way that KNOWN does not explain.
"""

import argparse
import csv
import fnmatch
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
CORPUS = REPOSITORY / "corpus"
GROWING = ("unbounded", "until-gc", "graph-only")
PYTHONS = {"2.13": "torch", "1.10": "torch-1.10", "1.9": "torch-1.9"}
KNOWN = {
    # It is labelled `graph-only`, since it gains no tensors, and `run` calls its heap's growth unbounded.
    ("run", "python/library_profiler_without_schedule/leaky.py"),
    # What a library or a weak table keeps, and a helper's `del`, have no holder that `verify` can measure.
    ("verify", "python/collection_weak_value_holds_key/leaky.py"),
    ("verify", "python/library_cycle_over_loader/leaky.py"),
    ("verify", "python/library_profiler_without_schedule/leaky.py"),
    ("verify", "python/release_helper_caller_holds/leaky.py"),
    # It gains only small dicts and aliases, which is below every threshold.
    ("run", "python/state_appended_same_model/leaky.py"),
    # It is labelled `none`, but dropping its `retain_graph=True` does lower its peak.
    ("verify", "python/graph_retain_graph_total_loss/clean.py"),
}


class ProgramError(Exception):
    pass


class Program(NamedTuple):
    name: str
    torch: str
    measured: str


class Result(NamedTuple):
    command: str
    program: Program
    # What the result counts towards.
    figure: str
    is_right: bool
    detail: str


def programs(pattern: str) -> list[Program]:
    found = []
    for folder in ("founding", "python"):
        with (CORPUS / folder / "expected.tsv").open(newline="") as table:
            rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
            found += [Program(f"{folder}/{row['file']}", row["torch"], row["class"]) for row in rows]
    return [program for program in found if fnmatch.fnmatch(program.name, pattern)]


def source_on(device: str, path: Path) -> str:
    """The program, with its line numbers."""
    text = path.read_text()
    if device == "cpu":
        return text
    moved = f'import torch; torch.set_default_device("{device}")'
    text, count = re.subn("^import torch$", moved, text, flags=re.MULTILINE)
    if count == 0:
        raise ProgramError("it has no line `import torch`")
    return text


def report_of(options: argparse.Namespace, program: Program, *arguments: str) -> Any:
    path = CORPUS / program.name
    python = REPOSITORY / "build" / PYTHONS[program.torch] / "bin/python"
    command = [options.torchleak, *arguments, "--format", "json", "--", str(python), path.name]
    # One program runs on each core.
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    # Alone in a folder, its twins are no part of its project.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, path.name).write_text(source_on(options.device, path))
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
    report = json.loads(done.stdout or "{}")
    if not report or report.get("command", {}).get("exit_status", 0) != 0:
        raise ProgramError(done.stderr)
    return report


def measure_class(options: argparse.Namespace, program: Program) -> list[Result]:
    (process,) = report_of(options, program, "run")["processes"]
    found = process["impact"] or process["status"]
    wanted = program.measured if program.measured in GROWING else "no-growth"
    kind = "growing" if program.measured in GROWING else f"`{program.measured}`"
    figure = f"{program.name.split('/')[0]}/: {kind} programs given their class"
    holders = "; ".join(holder["chain"] for holder in process["holders"])
    return [Result("run", program, figure, found == wanted, f"{found}: {process['reason']} [{holders}]")]


def measure_verdicts(options: argparse.Namespace, program: Program) -> list[Result]:
    path = CORPUS / program.name
    lines = enumerate(path.read_text().splitlines(), 1)
    marked = {number for number, line in lines if line.endswith("# leak")}
    results = []
    for finding in report_of(options, program, "verify", "--severity", "note", "--root", ".", path.name)[
        "findings"
    ]:
        verdict = finding["verdict"]
        is_confirmed = verdict["status"] == "confirmed"
        detail = f"{finding['rule']} on line {finding['line']}: {verdict['status']}: {verdict['reason']}"
        if program.measured == "none":
            figure, is_right = "findings in `none` programs that are not confirmed", not is_confirmed
        elif marked & {step["line"] for step in [finding, *finding["trace"]]}:
            figure, is_right = "true findings that are confirmed", is_confirmed
        else:
            figure, is_right = "findings on unmarked lines of programs that leak (not scored)", True
        results.append(Result("verify", program, figure, is_right, detail))
    return results


def measure(options: argparse.Namespace, command: str, program: Program) -> list[Result]:
    try:
        return {"run": measure_class, "verify": measure_verdicts}[command](options, program)
    except ProgramError as error:
        if options.device == "cpu":
            sys.exit(f"{program.name} failed:\n{error}")
        # The programs were written for the host, and some call `.numpy()`, for one.
        cause = (re.findall(r"^\w*Error.*", str(error), re.MULTILINE) or [str(error)])[-1]
        figure = f"programs that fail on {options.device} under `{command}` (not scored)"
        return [Result(command, program, figure, True, cause)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torchleak", default=str(REPOSITORY / "build/bin/torchleak"))
    parser.add_argument("--only", default="*", metavar="GLOB", help="such as 'python/hooks_*'")
    parser.add_argument("--command", choices=("run", "verify"), help="default: both")
    parser.add_argument("--all", action="store_true", help="list the right results too")
    parser.add_argument(
        "--device", choices=("cpu", "cuda"), default="cpu", help="torch's default device; cuda takes torch 2"
    )
    options = parser.parse_args()
    chosen = [one for one in programs(options.only) if options.device == "cpu" or one.torch.startswith("2.")]
    results: list[Result] = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tasks = [
            pool.submit(measure, options, command, program)
            for command in ([options.command] if options.command else ["run", "verify"])
            for program in chosen
        ]
        for result in (result for task in tasks for result in task.result()):
            results.append(result)
            if options.all or not result.is_right:
                mark = "ok   " if result.is_right else "WRONG"
                print(mark, result.command, *result.program, result.detail, flush=True)
    for figure in sorted({result.figure for result in results}):
        rights = [result.is_right for result in results if result.figure == figure]
        print(f"{sum(rights):4} of {len(rights):<4} {figure}")
    return int(
        any(not result.is_right and (result.command, result.program.name) not in KNOWN for result in results)
    )


if __name__ == "__main__":
    sys.exit(main())
