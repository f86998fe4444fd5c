"""What the kernel says of this process's memory."""

from __future__ import annotations

import os
import re

from .. import unmocked

PAGE = os.sysconf("SC_PAGE_SIZE")


def anonymous_bytes() -> int:
    """Quick to read, but without what is swapped out."""
    with unmocked.open_file("/proc/self/statm", "rb", buffering=0) as file:
        _, resident, shared, *_ = map(int, file.read().split())
    return (resident - shared) * PAGE


def private_bytes(is_worker: bool) -> int:
    """A forked worker copies its parent's pages as it writes to them, which only the slower file shows."""
    name, rows = ("smaps_rollup", b"Private_Dirty|SwapPss") if is_worker else ("status", b"RssAnon|VmSwap")
    try:
        with unmocked.open_file(f"/proc/self/{name}", "rb") as file:
            found = re.findall(rb"^(?:%b):\s*(\d+)" % rows, file.read(), re.MULTILINE)
    except OSError:
        found = []
    # Sandboxes such as gVisor have neither.
    return 1024 * sum(map(int, found)) or anonymous_bytes()


def shared_bytes() -> tuple[int, int]:
    """The segments that are mapped: torch's, in which workers' batches arrive, and all others."""
    with unmocked.open_file("/proc/self/maps", "rb") as maps:
        text = maps.read()
    sizes = {True: 0, False: 0}
    for line in text.splitlines() if b" /dev/shm/" in text else []:
        if b" /dev/shm/" in line:
            start, end = line.split(maxsplit=1)[0].split(b"-")
            sizes[b"/dev/shm/torch_" in line] += int(end, 16) - int(start, 16)
    return sizes[True], sizes[False]
