"""Measures `torchleak check` beside Ruff and ty: cold, on one file, warm, in memory, and at scale.

Prints a Markdown table, and exits with 1 if a target is missed.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from releases import pinned, unpacked

REPOSITORY = Path(__file__).resolve().parent.parent
# An ordinary file, and one that much of the package depends on.
EDITED = {
    "torch": ("torch/optim/adam.py", "torch/nn/modules/module.py"),
    "deepspeed": ("deepspeed/runtime/lr_schedules.py", "deepspeed/runtime/engine.py"),
}
SMALL_FOLDER = "deepspeed/runtime/pipe"
NATIVE_FILES = "*.c,*.cc,*.cpp,*.cxx,*.cu,*.cuh,*.h,*.hh,*.hpp,*.hxx,*.inl,*.ipp,*.tpp"
QUICK_RUNS = 5
COLD_RUNS = 3
SINGLE_FILES = 20


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Row(NamedTuple):
    work: str
    measured: str
    value: float
    target: float | None = None
    is_minimum: bool = False

    def is_met(self) -> bool:
        return self.target is None or (
            self.value >= self.target if self.is_minimum else self.value <= self.target
        )

    def __str__(self) -> str:
        bound = "at least" if self.is_minimum else "at most"
        outcome = "met" if self.is_met() else "**missed**"
        verdict = "" if self.target is None else f"{bound} {self.target:g}: {outcome}"
        return f"| {self.work} | {self.measured} | {self.value:.3g} | {verdict} |"


def cost_of(command: Sequence[str | Path], folder: Path) -> Cost:
    """Child processes count too."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{command} ended with {process.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def median_of(measure: Callable[[], Cost], runs: int = QUICK_RUNS) -> Cost:
    return median([measure() for _ in range(runs)])


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options

    def torchleak(self, folder: Path, *flags: str) -> Cost:
        return cost_of([self.options.torchleak.resolve(), "check", "--root", ".", *flags], folder)

    def cold(self, folder: Path, *flags: str) -> Cost:
        """It fills the cache, as a user's first run does."""
        shutil.rmtree(folder / ".torchleak_cache", ignore_errors=True)
        return self.torchleak(folder, *flags)

    def after_edit(self, folder: Path, name: str) -> Cost:
        with (folder / name).open("a") as file:
            file.write(f"EDITED = {time.time_ns()}\n")
        return self.torchleak(folder)

    def ty(self, folder: Path, *paths: str) -> Cost:
        return cost_of([self.options.ty.resolve(), "check", "--exit-zero", *paths], folder)

    def single_files(self, name: str, folder: Path, ruff: Cost) -> list[Row]:
        """Each check starts with no cache, as a hook's does on a new machine."""
        paths = sorted(path for path in (folder / name).rglob("*.py") if path.stat().st_size > 1000)
        sample = [str(path.relative_to(folder)) for path in random.Random(0).sample(paths, SINGLE_FILES)]
        ours = [self.cold(folder, path).cpu for path in sample]
        theirs = [self.ty(folder, path).cpu for path in sample]
        ordinary = EDITED[name][0]

        def row(work: str, cpu: float, ty: float, target: float | None = None) -> Row:
            measured = f"{cpu:.2f} s; ty {ty:.2f} s; Ruff on all files {ruff.cpu:.2f} s"
            return Row(f"{name}, cold, {work}: CPU time over Ruff's", measured, cpu / ruff.cpu, target)

        return [
            row(f"one file, median of {SINGLE_FILES}", statistics.median(ours), statistics.median(theirs), 2),
            row(f"one file, slowest of {SINGLE_FILES}", max(ours), max(theirs)),
            row(f"`{Path(ordinary).name}`", self.cold(folder, ordinary).cpu, self.ty(folder, ordinary).cpu),
        ]

    def package(self, name: str, folder: Path) -> list[Row]:
        command = [self.options.ruff.resolve(), "check", "--no-cache", "--select", "F,B"]
        # A shared machine's speed drifts, so Ruff runs beside each of the long checks.
        ruff_runs: list[Cost] = []

        def beside_ruff(*flags: str) -> Cost:
            ruff_runs.extend(cost_of(command, folder) for _ in range(COLD_RUNS))
            return self.cold(folder, *flags)

        ty = self.ty(folder)
        python_alone = beside_ruff("--exclude", NATIVE_FILES)
        one = beside_ruff("--jobs", "1")
        two = median_of(lambda: beside_ruff("--jobs", "2"), COLD_RUNS)
        ruff = median(ruff_runs)
        single_files = self.single_files(name, folder, ruff)
        self.cold(folder)
        ordinary, central = EDITED[name]

        def warm(work: str, cost: Cost) -> Row:
            measured = f"{cost.wall:.2f} s; Ruff {ruff.wall:.2f} s"
            return Row(f"{name}, warm, {work}: wall time over Ruff's", measured, cost.wall / ruff.wall, 0.5)

        def cold(work: str, cost: Cost) -> Row:
            measured = f"{cost.cpu:.1f} s; ty {ty.cpu:.1f} s; Ruff {ruff.cpu:.2f} s"
            return Row(f"{name}, {work}: CPU time over Ruff's", measured, cost.cpu / ruff.cpu, 12)

        return [
            cold("cold", two),
            cold("cold, Python files alone", python_alone),
            *single_files,
            Row(
                f"{name}, cold: gain from two threads",
                f"{one.wall:.1f} s to {two.wall:.1f} s",
                one.wall / two.wall,
                1.7,
                True,
            ),
            Row(f"{name}, cold: peak memory in MB", f"ty {ty.megabytes:.0f}", two.megabytes, 500),
            warm("nothing changed", median_of(lambda: self.torchleak(folder))),
            warm(f"`{Path(ordinary).name}` changed", median_of(lambda: self.after_edit(folder, ordinary))),
            warm(f"`{Path(central).name}` changed", median_of(lambda: self.after_edit(folder, central), 3)),
        ]

    def growth(self, work: str, make: Callable[[Path, int], None], scratch: Path) -> list[Row]:
        costs = []
        for copies in (1, 10):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            make(folder, copies)
            costs.append(self.cold(folder))
        small, large = costs
        sizes = f"{small.megabytes:.0f} MB to {large.megabytes:.0f} MB"
        return [
            Row(f"{work}: CPU time", f"{small.cpu:.2f} s to {large.cpu:.2f} s", large.cpu / small.cpu, 12),
            Row(f"{work}: memory", sizes, large.megabytes / small.megabytes, 12),
        ]

    def scaling(self, deepspeed: Path, scratch: Path) -> list[Row]:
        def many_files(folder: Path, copies: int) -> None:
            # Each copy is a project to itself, with text that the cache has not seen.
            for copy in range(copies):
                for path in (deepspeed / "deepspeed/runtime").rglob("*.py"):
                    target = folder / str(copy) / path.relative_to(deepspeed)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_text(f"{path.read_text()}\n# {copy}\n")

        def long_file(folder: Path, copies: int) -> None:
            text = (deepspeed / "deepspeed/runtime/engine.py").read_text()
            renamed = (text.replace("DeepSpeedEngine", f"Engine{copy}") for copy in range(copies))
            (folder / "engine.py").write_text("".join(renamed))

        return self.growth("ten times the files", many_files, scratch) + self.growth(
            "a file ten times as long", long_file, scratch
        )

    def beside_preflight(self, deepspeed: Path, scratch: Path) -> Row:
        folder = Path(shutil.copytree(deepspeed / SMALL_FOLDER, scratch / "small"))
        ours, theirs = self.cold(folder), cost_of([self.options.preflight.resolve(), "check", "."], folder)
        measured = f"{ours.cpu:.2f} s; torch-preflight {theirs.cpu:.1f} s"
        return Row(
            f"`{SMALL_FOLDER}`, cold: CPU time over torch-preflight's", measured, ours.cpu / theirs.cpu
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torchleak", type=Path, default=REPOSITORY / "build/bin/torchleak")
    parser.add_argument("--ruff", type=Path, default=REPOSITORY / "build/bench/bin/ruff")
    parser.add_argument("--ty", type=Path, default=REPOSITORY / "build/bench/bin/ty")
    parser.add_argument("--preflight", type=Path, default=REPOSITORY / "build/bench/bin/torch-preflight")
    parser.add_argument("--store", type=Path, default=REPOSITORY / "build/releases")
    options = parser.parse_args()
    bench = Bench(options)
    sources = {one.name: unpacked(one, options.store) for one in pinned() if one.name in EDITED}
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for package in EDITED:
            rows += bench.package(package, Path(shutil.copytree(sources[package], scratch / package)))
        rows += bench.scaling(sources["deepspeed"], scratch)
        rows.append(bench.beside_preflight(sources["deepspeed"], scratch))
    print("| Work | Measured | Figure | Target |\n|---|---|---|---|", *rows, sep="\n")
    return 0 if all(row.is_met() for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
