"""Times jobs plain, under `torchleak run` with and without --peak, and under memray. It weighs long runs too.

It needs build/frameworks, which `./dev test real` installs. The exit status is 1 if a target is missed.
"""

import argparse
import fnmatch
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

BUILD = Path(__file__).resolve().parent.parent / "build"
PYTHON = str(BUILD / "frameworks/bin/python")
MIB = 1 << 20
# With ten times the steps.
MOST_EXTRA_MEMORY = 4 * MIB
MOST_TRACE_RATIO = 2
# For the first job.
MOST_PEAK_RATIO = 1.2

START = """
import os, sys, torch
from torch import nn

torch.set_num_threads(1)
steps = int(sys.argv[1])
"""
TRANSFORMER = """
layer = nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True)
model = nn.Sequential(nn.Embedding(1000, width), nn.TransformerEncoder(layer, 4), nn.Linear(width, 1000))
optimizer = torch.optim.AdamW(model.parameters())
for step in range(steps):
    tokens = torch.randint(1000, (8, width // 2))
    loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""
PERCEPTRON = """
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for step in range(steps):
    optimizer.zero_grad()
    model(torch.rand(8, 16)).pow(2).mean().backward()
    optimizer.step()
"""
INFERENCE = """
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 1))
with torch.no_grad():
    for step in range(steps):
        model(torch.rand(8, 16))
"""
PLAIN_PYTHON = """
def count_words(text):
    counts = {}
    for word in text.split():
        counts[word] = counts.get(word, 0) + 1
    return counts

text = " ".join(str(number % 97) for number in range(1000))
for step in range(steps):
    count_words(text)
"""
END = """
for process in (os.getpid(), os.getppid()):
    print(next(line for line in open(f"/proc/{process}/status") if "VmHWM" in line).split()[1])
"""


class Job(NamedTuple):
    name: str
    source: str
    steps: int
    target: float


JOBS = (
    Job("small transformer", "width = 128" + TRANSFORMER, 120, 1.05),
    Job("tiny steps: a transformer", "width = 32" + TRANSFORMER, 1000, 1.15),
    Job("tiny steps: a perceptron", PERCEPTRON, 40_000, 1.15),
    Job("tiny steps: inference", INFERENCE, 300_000, 1.15),
    Job("plain Python", PLAIN_PYTHON, 100_000, 1.15),
)


class Cost(NamedTuple):
    # Of the processor, with all children.
    seconds: float
    # Peaks of resident memory.
    job_bytes: int
    parent_bytes: int
    written_bytes: int


def cost_of(job: Job, steps: int, before_script: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.py").write_text(START + job.source + END)
        Path(folder, "out").mkdir()
        with Path(folder, "log").open("w") as log:
            command = [*before_script, "job.py", str(steps)]
            usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log).pid, 0)[2]
        output = Path(folder, "log").read_text()
        peaks = [1024 * int(line) for line in output.splitlines() if line.isdecimal()]
        if len(peaks) != 2:
            sys.exit(f"{job.name} failed:\n{output}")
        written = sum(file.stat().st_size for file in Path(folder, "out").iterdir())
        return Cost(usage.ru_utime + usage.ru_stime, peaks[0], peaks[1], written)


def seconds_on_one_core(job: Job, commands: list[list[str]], cores: SimpleQueue[int]) -> list[float]:
    """They share the core in slices of milliseconds, so that a change in its speed falls on all alike."""
    core = cores.get()
    with ThreadPoolExecutor(len(commands)) as pool:
        pinned = [["taskset", "--cpu-list", str(core), *command] for command in commands]
        costs = list(pool.map(lambda command: cost_of(job, job.steps, command), pinned))
    cores.put(core)
    return [cost.seconds for cost in costs]


def compare_times(jobs: list[Job], measuring: list[str], repeats: int) -> bool:
    commands = [[PYTHON], measuring, [PYTHON, "-m", "memray", "run", "--quiet", "--output", "out/memray.bin"]]
    cores: SimpleQueue[int] = SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    print("| Job | Steps | Plain | `run` | Range | Target | memray |\n|---|---|---|---|---|---|---|")
    is_met = True
    with ThreadPoolExecutor(cores.qsize()) as pool:
        tasks = [
            [pool.submit(seconds_on_one_core, job, commands, cores) for _ in range(repeats)] for job in jobs
        ]
        for job, rounds in zip(jobs, tasks, strict=True):
            times = [one.result() for one in rounds]
            ratios = [measured / plain for plain, measured, _ in times]
            ratio = statistics.median(ratios)
            is_met &= ratio <= job.target
            outcome = "met" if ratio <= job.target else "**missed**"
            print(
                f"| {job.name} | {job.steps:,} | {statistics.median(one[0] for one in times):.1f} s"
                f" | {ratio:.2f} | {min(ratios):.2f} to {max(ratios):.2f} | {job.target}: {outcome}"
                f" | {statistics.median(profiled / plain for plain, _, profiled in times):.2f} |",
                flush=True,
            )
    return is_met


def compare_peak(job: Job, measuring: list[str], repeats: int) -> bool:
    cores: SimpleQueue[int] = SimpleQueue()
    cores.put(min(os.sched_getaffinity(0)))
    commands = [[PYTHON], measuring, [*measuring[:2], "--peak", *measuring[2:]]]
    times = [seconds_on_one_core(job, commands, cores) for _ in range(repeats)]
    to_plain, to_run = (statistics.median(one[2] / one[base] for one in times) for base in (0, 1))
    outcome = "met" if to_plain <= MOST_PEAK_RATIO else "**missed**"
    print(f"\n`--peak`, {job.name}: {to_plain:.2f} ({MOST_PEAK_RATIO}: {outcome}); {to_run:.2f} of `run`")
    return to_plain <= MOST_PEAK_RATIO


def compare_lengths(jobs: list[Job], measuring: list[str]) -> bool:
    print(
        "\n| Job | Steps | The job's peak | torchleak's peak | Trace | Bounded |\n|---|---|---|---|---|---|"
    )
    is_met = True
    for job in jobs:
        short, long = (cost_of(job, steps, measuring) for steps in (job.steps // 4, job.steps // 4 * 10))
        is_bounded = (
            long.job_bytes + long.parent_bytes <= short.job_bytes + short.parent_bytes + MOST_EXTRA_MEMORY
            and long.written_bytes <= MOST_TRACE_RATIO * short.written_bytes
        )
        is_met &= is_bounded
        print(
            f"| {job.name} | {job.steps // 4:,} and {job.steps // 4 * 10:,}"
            f" | {short.job_bytes / MIB:.0f} and {long.job_bytes / MIB:.0f} MiB"
            f" | {short.parent_bytes / MIB:.0f} and {long.parent_bytes / MIB:.0f} MiB"
            f" | {short.written_bytes >> 10} and {long.written_bytes >> 10} KiB"
            f" | {'yes' if is_bounded else '**no**'} |",
            flush=True,
        )
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torchleak", type=Path, default=BUILD / "bin/torchleak")
    parser.add_argument("--only", default="*", metavar="GLOB", help="such as 'tiny*'")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    measuring = [str(options.torchleak.resolve()), "run", "--quiet", "--trace-dir", "out", "--", PYTHON]
    jobs = [job for job in JOBS if fnmatch.fnmatch(job.name, options.only)]
    are_fast = compare_times(jobs, measuring, options.repeats)
    if JOBS[0] in jobs:
        are_fast &= compare_peak(JOBS[0], measuring, options.repeats)
    are_bounded = compare_lengths([job for job in jobs if job.source in (PERCEPTRON, INFERENCE)], measuring)
    return int(not (are_fast and are_bounded))


if __name__ == "__main__":
    sys.exit(main())
