"""Reads the log of probe/raw_probe.cpp."""

import json
import re
import struct
from collections import Counter
from typing import NamedTuple

MEMORY2, MEMORY_POOL = 49, 50
ALLOCATE, RELEASE = 1, 2
CONTEXT_DESTROY_STARTING = 2
ACQUIRES = "cuMem(Host)?Alloc.*|cu(Mem|Event|Stream)Create.*"
RELEASES = "cuMemFree.*|cuMemRelease|cu(Event|Stream)Destroy"


class Record(NamedTuple):
    """The fields of a MEMORY2 record that every release of CUDA 12 and 13 has."""

    kind: int
    operation: int
    memory_kind: int
    correlation: int
    address: int
    bytes: int
    time: int
    is_async: int
    pool_size: int
    pool_used: int


class PoolRecord(NamedTuple):
    kind: int
    operation: int
    correlation: int
    size: int
    used: int


LAYOUTS = {
    MEMORY2: (Record, struct.Struct("<4I3Q32xI28x2Q")),
    MEMORY_POOL: (PoolRecord, struct.Struct("<2I4xI24xQ16xQ")),
}


def matching(pattern, names):
    return [name for name in names if re.fullmatch(pattern, name)]


def plain(name):
    """cuMemAlloc for cuMemAlloc_v2."""
    return re.sub(r"(_v\d+|_ptsz|_ptds)+$", "", name)


def records_in(buffer, kind):
    record, layout = LAYOUTS[kind]
    data = bytes.fromhex(buffer["hex"])
    for offset in map(int, buffer["offsets"].split()):
        if struct.unpack_from("<I", data, offset) == (kind,):
            yield record._make(layout.unpack_from(data, offset))


class RawLog:
    def __init__(self, path):
        self.lines = [json.loads(line) for line in path.read_text().splitlines()]
        mark = None
        for line in self.lines:
            mark = line["mark"] = line["name"] if line["type"] == "mark" else mark
        self.marks = {line["name"]: line for line in self.of("mark")}
        self.records = [record for buffer in self.of("buffer") for record in records_in(buffer, MEMORY2)]
        self.pool_records = [
            record for buffer in self.of("buffer") for record in records_in(buffer, MEMORY_POOL)
        ]

    def of(self, kind, mark=None):
        """The lines of one type; with a mark, those from it to the next one."""
        return [line for line in self.lines if line["type"] == kind and mark in (None, line["mark"])]

    def calls(self, mark=None):
        """The names of the driver's calls that succeeded."""
        return [plain(call["name"]) for call in self.of("driver", mark) if call["result"] == 0]

    def ids(self, mark):
        return {call["name"]: call["id"] for call in self.of("driver", mark)}

    def acquired(self, *marks):
        return Counter(name for mark in marks for name in matching(ACQUIRES, self.calls(mark)))

    def released(self, *marks):
        """Libraries free address 0 to start the runtime, which releases nothing."""
        calls = [call for mark in marks for call in self.of("driver", mark) if call["result"] == 0]
        return Counter(matching(RELEASES, [plain(call["name"]) for call in calls if call.get("freed") != 0]))

    def context_ends(self):
        """The marks after which a context was destroyed."""
        return [each["mark"] for each in self.of("resource") if each["id"] == CONTEXT_DESTROY_STARTING]

    def allocations(self, mark=None):
        return [call for call in self.of("driver", mark) if "allocated" in call]

    def records_at(self, address, operation):
        return [each for each in self.records if (each.address, each.operation) == (address, operation)]

    def records_during(self, mark):
        correlations = {call["correlation"] for call in self.of("driver", mark) + self.of("runtime", mark)}
        return [record for record in self.records if record.correlation in correlations]

    def unrecorded(self):
        """The addresses with more allocation callbacks than allocation records."""
        addresses = [call["allocated"] for call in self.allocations()]
        return [
            each for each in set(addresses) if len(self.records_at(each, ALLOCATE)) < addresses.count(each)
        ]
