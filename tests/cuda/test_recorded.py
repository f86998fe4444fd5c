"""Traces from a real H100 are judged as their programs deserve. The figures are those of the source."""

import json
from pathlib import Path

import pytest

RUNS = Path(__file__).resolve().parent.parent / "traces/h100/runs"
KIB, MIB = 2**10, 2**20
# The status, what rises on the GPU, and the bytes a step of each row that grows.
VERDICTS = {
    "lost-virtual-memory": ("growth", "live", {"direct": 2 * MIB}),
    "lost-memory-unnamed-step": ("growth", "live", {"direct": MIB}),
    "lost-event": ("growth", "live", {}),
    "pool-live": ("growth", "live", {"direct": 32 * MIB}),
    "pool-pending": ("growth", "pending-frees", {"pending_frees": 32 * MIB}),
    "pool-reserve": ("no-growth", "reserve", {}),
    "pool-level": ("no-growth", None, {}),
    "extension-clean": ("no-growth", None, {}),
    "extension-both": ("growth", "live", {"tensors": 256 * KIB, "direct": MIB}),
    "extension-both-async": ("growth", "live", {"tensors": 256 * KIB, "direct": MIB}),
    "cache-reserve": ("no-growth", "reserve", {}),
    "triton-clean": ("no-growth", None, {}),
    "triton-leak": ("growth", "live", {"tensors": 512 * KIB}),
}


@pytest.fixture
def replay(project):
    def judge(name):
        project.write("traces/run.jsonl", (RUNS / f"{name}.jsonl").read_bytes())
        result = project.run("report", "traces", "--format", "json")
        (process,) = json.loads(result.stdout)["processes"]
        assert result.returncode == ["no-growth", "growth", "inconclusive"].index(process["status"])
        return process

    return judge


@pytest.mark.parametrize("name", VERDICTS)
def test_verdicts(replay, name):
    status, rising, rates = VERDICTS[name]
    process = replay(name)
    gpu = process["gpu"]
    assert (process["status"], gpu["rising"], gpu["problem"]) == (status, rising, None)
    for row in ("tensors", "direct", "pending_frees"):
        assert gpu[row]["bytes_per_step"] == pytest.approx(rates.get(row, 0), rel=0.01), row


def test_a_lost_handle(replay):
    process = replay("lost-event")
    assert (process["memory"], process["gpu"]["handles"]["per_step"]) == ("gpu-handles", 1)


@pytest.mark.parametrize(("name", "chain"), [("extension-both", "kept[*]"), ("triton-leak", "seen[*]")])
def test_holders(replay, name, chain):
    assert [holder["chain"] for holder in replay(name)["holders"]] == [chain]


def test_a_trace_that_doubts_cupti_rules_nothing_out(replay):
    process = replay("profiled-clean")
    assert (process["status"], process["gpu"]["direct"]) == ("inconclusive", None)
