"""`report` on stored and on damaged traces, and the usage errors of the commands that measure."""

import json
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).resolve().parent.parent / "traces"


def trace(rank=0, world_size=None, rise=0, steps=8, version=1, extra=(), host="node"):
    header = {"type": "torchleak-trace", "version": version, "run": host, "host": host, "pid": 7}
    records = [
        {**header, "rank": rank, "world_size": world_size},
        {"type": "torch", "version": "2.13.0"},
        *extra,
        {"type": "clock", "clock": 0, "kind": "optimizer"},
    ]
    for step in range(1, steps + 1):
        figures = {"clock": 0, "step": step, "live": 10**6 + rise * step}
        records += [{"type": "step", **figures}, *([{"type": "sample", **figures}] if step > 1 else [])]
    return "".join(
        json.dumps(record) + "\n" for record in [*records, {"type": "end", "steps": [steps]}]
    ).encode()


@pytest.fixture
def judge(project):
    def write_and_report(*traces):
        for number, content in enumerate(traces):
            project.write(f"traces/{number}.jsonl", content)
        result = project.run("report", "traces", "--format", "json")
        return result.returncode, json.loads(result.stdout)["processes"]

    return write_and_report


def test_traces_of_format_1_open_whole(project):
    shutil.copytree(STORED / "v1", project.root / "traces")
    result = project.run("report", "traces", "--format", "json", "--html", "page.html")
    quiet, leaking = json.loads(result.stdout)["processes"]
    assert (result.returncode, result.stderr) == (1, "")
    assert (quiet["rank"], quiet["status"], quiet["complete"]) == (0, "no-growth", True)
    assert (leaking["rank"], leaking["impact"], leaking["bytes_per_step"]) == (1, "unbounded", 2**18)
    assert (leaking["allocations"][0]["line"], leaking["holders"][0]["chain"]) == (8, "kept[*]")
    assert (project.root / "page.html").read_text().count("<svg") == 2


def test_traces_of_format_1_from_the_double_of_a_gpu_open_whole(judge):
    status, (torch, cudarc) = judge(*(path.read_bytes() for path in (STORED / "v1-gpu").glob("*.jsonl")))
    assert (status, torch["gpu"]["problem"], cudarc["gpu"]["problem"]) == (1, None, None)
    assert torch["reason"] == "live CUDA memory grows by 1.0 MiB a step; besides, tensors grow by 256 KiB"
    assert (torch["bytes_per_step"], torch["gpu"]["tensors"]["bytes_per_step"]) == (2**20 + 2**18, 2**18)
    assert (torch["allocations"][0]["caller"]["line"], torch["holders"][0]["chain"]) == (9, "outputs[*]")
    assert (cudarc["memory"], cudarc["bytes_per_step"]) == ("pending-frees", 2**22)
    assert (cudarc["clock"]["kind"], cudarc["steps"], cudarc["complete"]) == ("allocation", 30, True)


def test_nodes_are_merged_by_rank_and_a_missing_one_is_named(judge):
    status, processes = judge(trace(2, 3, host="b"), trace(0, 3, host="a"))
    assert status == 2
    assert [(one["rank"], one["status"], one["host"]) for one in processes] == [
        (0, "no-growth", "a"),
        (1, "inconclusive", ""),
        (2, "no-growth", "b"),
    ]


def test_growth_outweighs_a_rank_that_says_nothing(judge):
    status, processes = judge(trace(0, 2, rise=4096), trace(1, 2, steps=2))
    assert (status, [one["status"] for one in processes]) == (1, ["growth", "inconclusive"])


def test_a_launcher_is_no_rank(judge):
    status, processes = judge(trace(None, steps=0), trace(0, 1))
    assert (status, len(processes)) == (0, 1)


def test_a_job_on_a_gpu_that_cupti_did_not_watch_is_not_called_healthy(judge):
    status, (process,) = judge(trace(extra=[{"type": "device", "name": "cuda"}]))
    assert status == 2
    assert process["reason"].endswith("GPU was not measured: CUPTI did not start in this process")


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda text: text[:-30], id="cut-short"),
        pytest.param(lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"), id="from-windows"),
        pytest.param(
            lambda text: text + b'{"type": "of a later release", "step": []}\n', id="unknown-record"
        ),
    ],
)
def test_harmless_changes(judge, change):
    status, (process,) = judge(change(trace(rise=4096)))
    assert (status, process["bytes_per_step"]) == (1, 4096)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (trace(version=2), "format version 2"),
        (trace(version="one"), "first line is damaged"),
        (trace().replace(b'"step": 5', b'"step": 1'), "line 11 of the trace is damaged"),
        (trace().replace(b"1000000", b"1e300", 1), "line 4 of the trace is damaged"),
        (trace().replace(b'"clock": 0, "step"', b'"clock": 9, "step"'), "line 4 of the trace is damaged"),
        (trace() + trace(), "line 20 of the trace is damaged"),
        (trace(extra=[{"type": "problem", "message": "lost records"}]), "lost records"),
    ],
    ids=range(8),
)
def test_an_untrustworthy_trace_is_inconclusive(judge, content, reason):
    status, processes = judge(trace(rank=1), content)
    assert (status, processes[0]["status"]) == (2, "inconclusive")
    assert reason in processes[0]["reason"]


def test_text_from_a_trace_stays_text(project):
    project.write("traces/a.jsonl", trace(extra=[{"type": "problem", "message": "\x1b[2J<script>"}]))
    project.write("traces/metrics.jsonl", '{"loss": 1}\n')
    result = project.run("report", "traces", "--html", "page.html")
    assert result.stdout == "rank 0: inconclusive: \ufffd[2J<script>\n"
    assert "skipped traces/metrics.jsonl: not a torchleak trace" in result.stderr
    assert "<script>" not in (project.root / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "after `--`"),
        ("run python job.py --lr 1", "after `--`"),
        ("verify job.py", "after `--`"),
        ("run -- no-such-program", "cannot run `no-such-program`"),
        ("run --steps 3 -- touch ran", "--steps"),
        ("verify --max-runs 0 -- touch ran", "--max-runs"),
        ("verify --fix -- touch ran", "--fix"),
        ("run --step job.py -- touch ran", "expected FILE:LINE"),
        ("run --step job.py:9 -- touch ran", "no line 9"),
        ("run --step other.py:1 -- touch ran", "No such file"),
        ("run --html missing/page.html -- touch ran", "cannot write missing/page.html"),
        ("run --output . -- touch ran", "cannot write ."),
        ("run --trace-dir job.py -- touch ran", "job.py: not a folder"),
        ("report missing", "missing: No such file"),
        ("report .", "holds no traces"),
    ],
)
def test_bad_usage_runs_nothing(project, arguments, message):
    project.write("job.py", "pass\n")
    result = project.run(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not (project.root / "ran").exists()


def test_verify_without_findings_runs_the_command_and_says_what_it_could_not_judge(project):
    project.write("job.py", "pass\n")
    result = project.run("verify", "--", "touch", "ran")
    assert result.returncode == 2
    assert result.stdout.startswith("`check` has no finding in 1 file.\nGrowth could not be judged: ")
    assert (project.root / "ran").exists()
