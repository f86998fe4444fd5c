"""Times the training of a small transformer with and without `torchleak run`. It fails above 1.3 times."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
TARGET = 1.3
JOB = """
import sys, torch
from torch import nn

threads, steps, width = map(int, sys.argv[1:])
torch.set_num_threads(threads)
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


def seconds(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torchleak", type=Path, default=BUILD / "bin/torchleak")
    parser.add_argument("--threads", type=int, default=max(2, os.cpu_count() or 2))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    measuring = [str(options.torchleak), "run", "--quiet", "--"]
    ratios = []
    print("width  steps  plain   measured  ratio")
    for width, steps in ((128, 20), (128, 200), (32, 1000)):
        job = [str(BUILD / "torch/bin/python"), "-c", JOB, str(options.threads), str(steps), str(width)]
        # Alternating keeps a change in the machine's load from falling on one side.
        pairs = [(seconds(job), seconds(measuring + job)) for _ in range(options.repeats)]
        plain, measured = (statistics.median(times) for times in zip(*pairs, strict=True))
        ratios.append(measured / plain)
        print(f"{width:5}  {steps:5}  {plain:5.1f} s  {measured:5.1f} s   {ratios[-1]:.2f}", flush=True)
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
