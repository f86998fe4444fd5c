"""Processes that the agent does not measure, whose memory the launcher reads from outside."""

import json
import shutil
import subprocess

import pytest

MIB = 1 << 20
STEPS = 100

# Each step waits for every child, so what they hold depends on the step and not on the machine's speed.
JOB = """\
import multiprocessing
import os
import subprocess
import time

kept = []


def leak(step):
    kept.append(b"x" * (1 << 20))


def load_and_level_off(step):
    if step < 60:
        kept.append(b"x" * (2 << 20))


def empty_now_and_then(step):
    kept.append(b"x" * (4 << 20))
    if step % 15 == 0:
        kept.clear()


def start(*command):
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


if __name__ == "__main__":
    spawn = multiprocessing.get_context("spawn")
    pools = {task: spawn.Pool(1) for task in (leak, load_and_level_off, empty_now_and_then)}
    programs = [start("./leaky", "keep"), start("./tidy")]
    import torch

    # It shares these pages, and the parent then writes to them.
    shared = bytearray(b"x" * (100 << 20))
    idle = multiprocessing.get_context("fork").Process(target=time.sleep, args=(900,), daemon=True)
    idle.start()
    model = torch.nn.Linear(16, 16)
    for step in range(100):
        model(torch.rand(64, 16)).sum().backward()
        shared[step << 20 : (step + 1) << 20] = bytes(1 << 20)
        for task, pool in pools.items():
            pool.apply(task, (step,))
        for program in programs:
            program.stdin.write(b".")
            program.stdout.read(1)
        time.sleep(0.11)
    with open("pids.txt", "w") as file:
        print(pools[leak].apply(os.getpid), programs[0].pid, file=file)
    for pool in pools.values():
        pool.terminate()
"""

SERVER = """\
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char** words) {
  for (char request; read(0, &request, 1) == 1;) {
    char* block = memset(malloc(2 << 20), request, 2 << 20);
    if (write(1, block, 1) != 1) return 1;
    if (count == 1) free(block);
  }
}
"""


def test_only_the_children_that_leak_are_reported(project, jobs):
    project.write("train.py", JOB)
    subprocess.run(["cc", project.write("server.c", SERVER), "-o", project.root / "leaky"], check=True)
    shutil.copy(project.root / "leaky", project.root / "tidy")
    command = "torchrun --standalone --nproc-per-node 1 train.py"
    report = jobs.report("run", "--trace-dir", "traces", command=command)
    assert (report["command"]["exit_status"], report["result"].returncode) == (0, 1), report["result"].stderr
    rank, program, pool = report["processes"]
    assert (rank["status"], rank["child"]) == ("no-growth", None)
    assert [pool["pid"], program["pid"]] == list(map(int, (project.root / "pids.txt").read_text().split()))
    assert (program["child"], program["status"], program["memory"]) == ("leaky", "growth", "private")
    assert program["bytes_per_step"] == pytest.approx(2 * MIB, rel=0.2)
    assert pool["child"].endswith(", multiprocessing")
    assert pool["bytes_per_step"] == pytest.approx(MIB, rel=0.2)
    later = project.run("report", "traces", "--format", "json")
    assert (later.returncode, json.loads(later.stdout)["processes"]) == (1, report["processes"])


def lines(pid, records, **header):
    header = {"type": "torchleak-trace", "version": 1, "run": "run", "host": "node", "pid": pid, **header}
    return "".join(json.dumps(record) + "\n" for record in [header, *records]).encode()


def level_trace(pid, *extra, **header):
    records = [
        {"type": "torch", "version": "2.13.0"},
        *extra,
        {"type": "clock", "clock": 0, "kind": "optimizer"},
    ]
    for step in range(1, STEPS + 1):
        records += [{"type": kind, "clock": 0, "step": step, "live": MIB} for kind in ("step", "sample")]
    return lines(pid, [*records, {"type": "end", "steps": [STEPS]}], **header)


def child(mebibytes=lambda step: step, pid=20, name="server", steps=range(2, 101, 2), pace=1.0, parent=7):
    readings = [[pace * step, (50 + mebibytes(step)) * MIB, [[parent, [step]]]] for step in steps]
    return {"type": "child", "pid": pid, "name": name, "readings": readings}


@pytest.fixture
def judge(project):
    """The exit status, and the entries beside that of rank 0, which is level."""

    def write_and_report(*children):
        project.write("traces/rank.jsonl", level_trace(7))
        project.write("traces/children.jsonl", lines(5, [*children, {"type": "end"}], writer="launcher"))
        result = project.run("report", "traces", "--format", "json")
        processes = json.loads(result.stdout)["processes"]
        return result.returncode, [process for process in processes if process["pid"] != 7]

    return write_and_report


GROWING = {
    "steady": child(),
    "in stairs": child(lambda step: step // 15 * 15),
    "under a saw": child(lambda step: step + step % 3 * 10),
    "after loading": child(lambda step: 100 * min(step, 10) + step),
    "beginning late": child(lambda step: max(0, step - 30)),
    "cleaning up at the end": child(lambda step: step % 100),
}
LEVEL = {
    "small": child(lambda step: step / 5),
    "levelling off": child(lambda step: 10 * min(step, 70)),
    "filling a cache": child(lambda step: 500 * (1 - 0.95**step)),
    "loading late": child(lambda step: 10 * max(0, step - 70)),
    "loading twice": child(lambda step: 200 * (step > 20) + 200 * (step > 80)),
    "emptied in each epoch": child(lambda step: 10 * (step % 26)),
    "still starting": child(pace=0.05),
    "short-lived": child(steps=range(2, 60)),
    "without readings": child(steps=()),
    "beside no known process": child(parent=8),
}


@pytest.mark.parametrize("shape", GROWING)
def test_a_lasting_rise_is_growth(judge, shape):
    status, (process,) = judge(GROWING[shape])
    assert (status, process["status"], process["child"], process["pid"]) == (1, "growth", "server", 20)
    assert process["bytes_per_step"] == pytest.approx(MIB, rel=0.2)
    assert "maxtasksperchild" in process["remedy"]


@pytest.mark.parametrize("shape", LEVEL)
def test_other_rises_are_not_mentioned(judge, shape):
    assert judge(LEVEL[shape]) == (0, [])


def test_what_the_agent_judged_is_not_judged_again(project, judge):
    project.write("traces/worker.jsonl", level_trace(20, {"type": "worker", "parent": 7}))
    assert judge(child(pid=20), child(pid=7)) == (0, [])


def test_a_child_has_the_rank_of_its_parent(project, judge):
    project.write("traces/other.jsonl", level_trace(8, rank=1))
    _, processes = judge(child(parent=8))
    assert [(process["rank"], process["child"]) for process in processes] == [(1, None), (1, "server")]


def test_the_worst_of_a_pool_stands_for_all(judge):
    _, (process,) = judge(child(), child(lambda step: 2 * step, pid=21))
    assert (process["pid"], process["reason"].split("; ")[1]) == (21, "2 processes of this name grow")


def test_damage_is_no_all_clear(judge):
    status, (process,) = judge({"type": "child", "readings": [[1]]})
    assert (status, process["reason"]) == (2, "line 2 of the trace is damaged")


def test_a_name_stays_text(project, judge):
    judge(child(name="<script>\x1b[2J"))
    text = project.run("report", "traces", "--html", "page.html").stdout
    assert "rank 0: no-growth" in text
    assert "process 20 (<script>\ufffd[2J) beside rank 0: growth" in text
    assert "<script>" not in (project.root / "page.html").read_text()
