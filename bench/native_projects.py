"""Times cold checks of C++ and CUDA files in real projects, and of all of DeepSpeed beside another build.

Prints CPU times, child processes included, and exits with 1 if a target is missed. Each file's findings must
also be those that a check of its whole project has in it.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from native_speed import Run, timed
from releases import SOURCES, pinned, unpacked
from speed import COLD_RUNS, SINGLE_FILES, Row

BUILD = Path(__file__).resolve().parent.parent / "build"
TRANSFORMER_ENGINE = "d0067d0da6"
FASTER_TRANSFORMER = "f8e42aac45"
SLOW_FILE = "src/fastertransformer/layers/sampling_layers/BaseSamplingLayer.cc"
MOST_SECONDS = 10
MEDIAN_SECONDS = 2


def checked_out(clone: Path, commit: str, folder: Path) -> Path:
    folder.mkdir()
    names = subprocess.check_output(["git", "-C", clone, "ls-tree", "-r", "--name-only", commit], text=True)
    sources = [name for name in names.splitlines() if name.endswith(SOURCES) and not name.endswith(".py")]
    for name in sources:
        content = subprocess.run(["git", "-C", clone, "show", f"{commit}:{name}"], capture_output=True)
        if content.returncode == 0:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.stdout)
    return folder


def check(program: Path, root: Path, path: str) -> Run:
    options = ["--no-cache", "--format", "json", "--root", "."]
    return timed([str(program.resolve()), "check", *options, path], root, statuses=(0, 1))


def findings_in(path: str, run: Run) -> set[tuple[int, str, str]]:
    findings = json.loads(run.output)["findings"]
    return {(it["line"], it["rule"], it["severity"]) for it in findings if it["path"] == path}


def single_files(name: str, program: Path, root: Path) -> list[Row]:
    whole = check(program, root, ".")
    native = [path for path in root.rglob("*") if path.name.endswith(SOURCES) and path.suffix != ".py"]
    files = sorted(str(path.relative_to(root)) for path in native if path.stat().st_size > 1000)
    runs = {path: check(program, root, path) for path in random.Random(0).sample(files, SINGLE_FILES)}
    seconds = [run.seconds for run in runs.values()]
    slowest = max(runs, key=lambda path: runs[path].seconds)
    flagged = {it["path"] for it in json.loads(whole.output)["findings"]} & set(files)
    runs |= {path: check(program, root, path) for path in sorted(flagged - runs.keys())}
    differing = [path for path, run in runs.items() if findings_in(path, run) != findings_in(path, whole)]
    return [
        Row(f"{name}, one file, median of 20: seconds", "", statistics.median(seconds), MEDIAN_SECONDS),
        Row(f"{name}, one file, slowest of 20: seconds", Path(slowest).name, max(seconds), MOST_SECONDS),
        Row(
            f"{name}, files with other findings alone",
            f"of {len(runs)} {' '.join(differing)}",
            len(differing),
            0,
        ),
    ]


def beside(program: Path, other: Path, root: Path) -> Row:
    pairs = [[check(one, root, ".").seconds for one in (program, other)] for _ in range(COLD_RUNS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return Row(
        "DeepSpeed, all: over the other build's", f"{ours:.1f} s; {theirs:.1f} s", ours / theirs, 1 / 3
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torchleak", type=Path, default=BUILD / "bin/torchleak")
    parser.add_argument("--other", type=Path, required=True, help="the program of release 0.1, d78767a")
    parser.add_argument("--transformer-engine", type=Path, required=True, help="a clone of it")
    parser.add_argument("--faster-transformer", type=Path, required=True, help="a clone of it")
    options = parser.parse_args()
    program = options.torchleak
    [deepspeed] = (unpacked(one, BUILD / "releases") for one in pinned() if one.name == "deepspeed")
    with tempfile.TemporaryDirectory() as scratch:
        engine = checked_out(options.transformer_engine, TRANSFORMER_ENGINE, Path(scratch, "engine"))
        faster = checked_out(options.faster_transformer, FASTER_TRANSFORMER, Path(scratch, "faster"))
        slow = check(program, faster, SLOW_FILE)
        rows = [
            *single_files("TransformerEngine", program, engine),
            *single_files("DeepSpeed", program, deepspeed),
            Row("FasterTransformer, one file: seconds", Path(SLOW_FILE).name, slow.seconds, MOST_SECONDS),
            beside(program, options.other, deepspeed),
        ]
    print("| Work | Measured | Figure | Target |\n|---|---|---|---|", *rows, sep="\n")
    return 0 if all(row.is_met() for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
