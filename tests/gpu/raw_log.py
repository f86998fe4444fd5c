"""Reads the log of probe/raw_probe.cpp."""

import json
import re
import struct
from typing import NamedTuple

MEMORY2 = 49
ALLOCATE, RELEASE = 1, 2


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


LAYOUT = struct.Struct("<4I3Q32xI28x2Q")


def plain(name):
    """cuMemAlloc for cuMemAlloc_v2."""
    return re.sub(r"(_v\d+|_ptsz|_ptds)+$", "", name)


def records_in(buffer):
    data = bytes.fromhex(buffer["hex"])
    for offset in map(int, buffer["offsets"].split()):
        if struct.unpack_from("<I", data, offset) == (MEMORY2,):
            yield Record._make(LAYOUT.unpack_from(data, offset))


class RawLog:
    def __init__(self, path):
        self.lines = [json.loads(line) for line in path.read_text().splitlines()]
        mark = None
        for line in self.lines:
            mark = line["mark"] = line["name"] if line["type"] == "mark" else mark
        self.marks = {line["name"]: line for line in self.of("mark")}
        self.records = [record for buffer in self.of("buffer") for record in records_in(buffer)]

    def of(self, kind, mark=None):
        """The lines of one type; with a mark, those from it to the next one."""
        return [line for line in self.lines if line["type"] == kind and mark in (None, line["mark"])]

    def calls(self, mark=None):
        """The names of the driver's calls that succeeded."""
        return [plain(call["name"]) for call in self.of("driver", mark) if call["result"] == 0]

    def ids(self, mark):
        return {call["name"]: call["id"] for call in self.of("driver", mark)}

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
