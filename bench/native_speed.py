"""Times `torchleak check` against Clang's own analyzer on bench/extension.cpp.

Prints the CPU time of each, child processes included, and their ratio. Clang reads the real torch and CUDA
headers, since it cannot do without them. Exits with 1 if the ratio is over 0.1, or if torchleak does not
find the file's one leak both with its stub headers and with the real ones.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
SOURCE = "extension.cpp"
LARGEST_RATIO = 0.1
# A run this short is noisy, so the median of several counts.
QUICK_RUNS = 5


@dataclass(frozen=True)
class Run:
    seconds: float
    output: str


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: list[str], folder: Path, statuses: tuple[int, ...] = (0,)) -> Run:
    before = children_seconds()
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if run.returncode not in statuses:
        sys.exit(f"{command[0]} ended with status {run.returncode}: {run.stderr}")
    return Run(children_seconds() - before, run.stdout)


def check(program: Path, folder: Path, *extra: str) -> Run:
    options = ["--format", "json", "--no-cache", "--root", ".", *extra]
    return timed([str(program), "check", *options, SOURCE], folder, statuses=(0, 1))


def finds_only_the_leak(run: Run) -> bool:
    lines = (BENCH / SOURCE).read_text().splitlines()
    [leak] = (number for number, line in enumerate(lines, start=1) if "cudaMalloc(" in line)
    report = json.loads(run.output)
    found = [(finding["rule"], finding["line"]) for finding in report["findings"]]
    return found == [("cuda-memory-leak", leak)] and not report["summary"]["diagnostics"]


def compiler_flags(arguments: argparse.Namespace) -> list[str]:
    """Those that torch.utils.cpp_extension would pass."""
    torch = arguments.torch / "include"
    folders = [torch, torch / "torch/csrc/api/include", arguments.cuda / "include", arguments.python_include]
    return ["-std=c++20", "-DTORCH_EXTENSION_NAME=extension", *(f"-isystem{f.resolve()}" for f in folders)]


def default_cuda() -> Path:
    if home := os.environ.get("CUDA_HOME"):
        return Path(home)
    nvcc = shutil.which("nvcc")
    return Path(nvcc).resolve().parent.parent if nvcc else Path("/usr/local/cuda")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    build = BENCH.parent / "build"
    torch = next(build.glob("torch/lib/python3*/site-packages/torch"), build / "torch")
    parser.add_argument("--torchleak", type=Path, default=build / "bin" / "torchleak")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--torch", type=Path, default=torch, help="the folder of the torch package")
    parser.add_argument("--cuda", type=Path, default=default_cuda(), help="the CUDA toolkit's folder")
    parser.add_argument(
        "--python-include", type=Path, default=sysconfig.get_path("include"), help="the folder of Python.h"
    )
    arguments = parser.parse_args()
    for needed, remedy in [
        (arguments.torchleak, "build it, or pass --torchleak"),
        (arguments.torch / "include/torch/extension.h", "run `./dev test slow`, or pass --torch"),
        (arguments.cuda / "include/cuda_runtime.h", "install the CUDA toolkit, or pass --cuda"),
        (arguments.python_include / "Python.h", "install python3-dev, or pass --python-include"),
    ]:
        if not needed.is_file():
            parser.error(f"{needed} is missing: {remedy}")
    if not shutil.which(arguments.clang):
        parser.error(f"{arguments.clang} is missing: install it, or pass --clang")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    program, flags = arguments.torchleak.resolve(), compiler_flags(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(BENCH / SOURCE, folder)
        stubbed = [check(program, folder) for _ in range(QUICK_RUNS)]
        clang = timed([arguments.clang, "--analyze", *flags, SOURCE], folder)
        entry = {"directory": scratch, "file": SOURCE, "arguments": ["c++", *flags, "-c", SOURCE]}
        (folder / "compile_commands.json").write_text(json.dumps([entry]))
        real = check(program, folder, "--real-headers")

    seconds = statistics.median(run.seconds for run in stubbed)
    ratio = seconds / clang.seconds
    print(f"{'torchleak check':32}{seconds:7.2f} s")
    print(f"{'torchleak check --real-headers':32}{real.seconds:7.2f} s")
    print(f"{arguments.clang + ' --analyze':32}{clang.seconds:7.2f} s")
    print(f"torchleak check takes {ratio:.4f} of Clang's time; the limit is {LARGEST_RATIO}")
    wrong = {
        name: run for name, run in [("stub", stubbed[0]), ("real", real)] if not finds_only_the_leak(run)
    }
    for name, run in wrong.items():
        print(f"with {name} headers, expected the one leak and no diagnostic, but got: {run.output}")
    return 0 if ratio <= LARGEST_RATIO and not wrong else 1


if __name__ == "__main__":
    sys.exit(main())
