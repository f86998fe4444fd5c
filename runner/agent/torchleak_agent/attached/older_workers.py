"""Weighs the DataLoader workers that were started before a recording, and so have no agent in them."""

from __future__ import annotations

import re
from typing import Any

from .. import unmocked
from ..heap.references import read
from ..probe import Probe

# As for any other child that is seen only from outside.
LEAST_GAIN = 32 << 20


def private_bytes(pid: int) -> int:
    try:
        with unmocked.open_file(f"/proc/{pid}/smaps_rollup", "rb") as file:
            return 1024 * sum(map(int, re.findall(rb"^Private_Dirty:\s*(\d+)", file.read(), re.MULTILINE)))
    except OSError:
        return 0


class OlderWorkers:
    def __init__(self, torch: Any, probe: Probe) -> None:
        loaders = probe.instances_of([torch.utils.data.dataloader._MultiProcessingDataLoaderIter])
        starts = [read(worker, "_popen") for loader in loaders for worker in read(loader, "_workers") or []]
        self._before = {start.pid: private_bytes(start.pid) for start in starts if start is not None}

    def doubt(self) -> str:
        gain = max((private_bytes(pid) - before for pid, before in self._before.items()), default=0)
        if gain < LEAST_GAIN:
            return ""
        return (
            f"a DataLoader worker gained {gain >> 20} MiB, and it cannot be looked into, since it was "
            "started earlier; make the loader inside the measurement"
        )
