"""Times the steps of a transformer on a GPU: plain, and under `torchleak run` with and without --peak.

Run it with a Python that has torch. It uses $TORCHLEAK, or the one that `./dev bundle` makes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

BUNDLED = Path(__file__).resolve().parent.parent / "build/bundle/bin/torchleak"
TORCHLEAK = str(Path(os.environ.get("TORCHLEAK", BUNDLED)).resolve())
RUN = [TORCHLEAK, "run", "--quiet", "--format", "json", "--output", "report.json"]
LAUNCHERS = {"plain": [], "run": [*RUN, "--"], "run --peak": [*RUN, "--peak", "--"]}

JOB = """
import sys, time, torch
from torch import nn

WARM_UP = 10
device = sys.argv[1]
width, layers, batch, length, steps = map(int, sys.argv[2:])
wait = torch.get_device_module(device).synchronize
with torch.device(device):
    layer = nn.TransformerEncoderLayer(width, width // 64, 4 * width, batch_first=True)
    model = nn.TransformerEncoder(layer, layers)
    inputs = torch.randn(batch, length, width)
optimizer = torch.optim.AdamW(model.parameters())
for step in range(WARM_UP + steps):
    if step == WARM_UP:
        wait()
        started = time.perf_counter()
    optimizer.zero_grad()
    with torch.autocast(device, torch.bfloat16):
        loss = model(inputs).square().mean()
    loss.backward()
    optimizer.step()
wait()
print(1000 * (time.perf_counter() - started) / steps)
"""


class Size(NamedTuple):
    width: int
    layers: int
    batch: int
    length: int
    steps: int


SIZES = (Size(128, 4, 8, 32, steps=150), Size(1024, 12, 16, 512, steps=40))


def milliseconds_a_step(mode: str, size: Size, device: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.py").write_text(JOB)
        command = [*LAUNCHERS[mode], sys.executable, "job.py", device, *map(str, size)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        report = Path(folder, "report.json")
        processes = json.loads(report.read_text())["processes"] if report.exists() else []
    if not done.stdout:
        sys.exit(f"{mode} failed:\n{done.stderr}")
    for process in processes:
        problems = [process[part]["problem"] for part in ("gpu", "peak") if process[part]]
        if process["status"] != "no-growth" or any(problems):
            print(f"warning: this time may not be typical: {json.dumps(process)}", file=sys.stderr)
    milliseconds = float(done.stdout)
    print(f"width {size.width}, {mode}: {milliseconds:.2f} ms", file=sys.stderr)
    return milliseconds


def row_of(size: Size, device: str, repeats: int) -> str:
    """The modes take turns, so that a change in the machine's speed falls on all alike."""
    rounds = [[milliseconds_a_step(mode, size, device) for mode in LAUNCHERS] for _ in range(repeats)]
    plain, *measured = (statistics.median(times) for times in zip(*rounds, strict=True))
    cells = " | ".join(f"{one:.1f} ms | {one / plain:.2f}" for one in measured)
    return f"| {', '.join(map(str, size[:-1]))} | {size.steps} | {plain:.1f} ms a step | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=("cuda", "cpu"))
    parser.add_argument("--width", type=int, choices=[size.width for size in SIZES], help="only this size")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    sizes = [size for size in SIZES if options.width in (None, size.width)]
    rows = [row_of(size, options.device, options.repeats) for size in sizes]
    print("| Width, layers, batch, length | Steps | Plain | Under `run` | Ratio | With `--peak` | Ratio |")
    print("|---|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
