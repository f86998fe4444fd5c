"""Times edits of DeepSpeed's engine.py in `torchleak server` and `ruff server`, and watches the memory."""

import argparse
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lsp_client import Client
from releases import pinned, unpacked

REPOSITORY = Path(__file__).resolve().parent.parent
TYPED = "total = loss.detach() + 1"
# A server that leaves the file out answers very fast, so it has to show that it did not.
LEAK = """
def keep_losses(batches):
    model, losses = torch.nn.Linear(8, 8), []
    for batch in batches:
        loss = model(batch).sum()
        loss.backward()
        losses.append(loss)
    return losses
"""


def keystrokes(text: str, count: int) -> list[Any]:
    """Types a statement, key by key, into one method after another, and deletes it again."""
    lines = text.split("\n")
    starts = [number for number, line in enumerate(lines) if re.match(r" {8}(if|return|self\.)", line)]
    chance = random.Random(0)
    changes: list[Any] = []

    def add(start: tuple[int, int], end: tuple[int, int], new: str) -> None:
        first, last = ({"line": line, "character": column} for line, column in (start, end))
        changes.append({"range": {"start": first, "end": last}, "text": new})

    while len(changes) < count:
        line = chance.choice(starts)
        add((line, 0), (line, 0), " " * 8 + "\n")
        for index, letter in enumerate(TYPED):
            add((line, 8 + index), (line, 8 + index), letter)
        add((line, 0), (line + 1, 0), "")
    return changes[:count]


def resident_mib(client: Client) -> float:
    status = Path(f"/proc/{client.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def full_check_times(client: Client, uri: str, changes: Iterable[tuple[int, Any]]) -> list[float]:
    """In milliseconds. A request for fixes is never answered from a preview."""
    start_of_file = {"line": 0, "character": 0}
    fixes = {
        "textDocument": {"uri": uri},
        "range": {"start": start_of_file, "end": start_of_file},
        "context": {"diagnostics": []},
    }
    times = []
    for version, change in changes:
        start = time.perf_counter()
        client.change(uri, version, change)
        client.request("textDocument/codeAction", fixes)
        times.append(1000 * (time.perf_counter() - start))
        client.seen.clear()
    return times


def measure(root: Path, options: argparse.Namespace) -> int:
    path = root / "deepspeed/runtime/engine.py"
    uri, text = path.as_uri(), path.read_text() + LEAK
    clients = {
        "torchleak": Client([options.torchleak.resolve(), "server", "--no-cache"], root),
        "ruff": Client([options.ruff.resolve(), "server", "--silent"], root),
    }
    for name, client in clients.items():
        client.initialize({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}}, [root])
        start = time.perf_counter()
        client.open(uri, text)
        client.published(uri)
        print(f"{name}: first diagnostics after {time.perf_counter() - start:.2f} s")
    times: dict[str, list[float]] = {name: [] for name in clients}
    memory = []
    changes = list(enumerate(keystrokes(text, options.edits + options.edits // 5), start=2))
    for version, change in changes[: options.edits]:
        for name, client in clients.items():
            start = time.perf_counter()
            client.change(uri, version, change)
            diagnostics = client.published(uri, version)
            times[name].append(1000 * (time.perf_counter() - start))
            client.seen.clear()
            if name == "torchleak" and not any(one.get("code") == "graph-accumulates" for one in diagnostics):
                sys.exit(f"torchleak missed the planted leak after edit {version - 1}")
        memory.append(resident_mib(clients["torchleak"]))
    times["torchleak, a preview and the full check"] = full_check_times(
        clients["torchleak"], uri, changes[options.edits :]
    )
    slowest = {name: statistics.quantiles(taken, n=20)[-1] for name, taken in times.items()}
    for name, taken in times.items():
        print(f"{name}: median {statistics.median(taken):.0f} ms, 95th percentile {slowest[name]:.0f} ms")
    for client in clients.values():
        client.request("shutdown")
        client.notify("exit")
        client.close()
    ratio = slowest["torchleak"] / slowest["ruff"]
    tenths = memory[len(memory) // 10 - 1 :: len(memory) // 10]
    print(f"ratio at the 95th percentile: {ratio:.1f} (target: at most 10)")
    print("torchleak's memory after each tenth of the edits, MiB:", *(f"{mib:.0f}" for mib in tenths))
    return 0 if ratio <= 10 and tenths[-1] <= 1.05 * tenths[0] else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torchleak", type=Path, default=REPOSITORY / "build/bin/torchleak")
    parser.add_argument("--ruff", type=Path, default=REPOSITORY / "build/bench/bin/ruff")
    parser.add_argument("--store", type=Path, default=REPOSITORY / "build/releases")
    parser.add_argument("--edits", type=int, default=1000)
    options = parser.parse_args()
    source = unpacked(next(one for one in pinned() if one.name == "deepspeed"), options.store)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(source, Path(scratch, "deepspeed"))).resolve()
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        return measure(root, options)


if __name__ == "__main__":
    sys.exit(main())
