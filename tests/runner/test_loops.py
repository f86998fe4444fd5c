"""Loops are found by the stacks that recur, and what piles up inside them is told from a step's own work."""

import pytest

MODEL = """\
import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64))
x, kept = torch.rand(1024, 64), []
"""
TENSOR = 1024 * 64 * 4


@pytest.fixture
def answer(project, jobs):
    def run(*lines, command="python train.py"):
        project.write("train.py", (MODEL + "\n".join(lines) + "\n").encode())
        return jobs.process(command=command)

    return run


def test_a_pass_that_allocates_only_inside_layers_is_one_step(answer):
    process = answer("for _ in range(12):", "    kept.append(model(x).detach())")
    assert (process["steps"], process["bytes_per_step"], process["clock"]["line"]) == (12, TENSOR, 6)


def test_a_thread_that_the_main_one_only_waits_for(answer):
    process = answer(
        "import threading",
        "def serve():",
        "    return sum(kept.append(model(x + 1).detach()) or 0 for _ in range(12))",
        "thread = threading.Thread(target=serve)",
        "thread.start(), thread.join()",
    )
    assert (process["steps"], process["bytes_per_step"]) == (12, TENSOR)
    assert [holder["chain"] for holder in process["holders"]] == ["kept[*]"]


def test_a_long_loop_is_counted_without_a_call_for_each_pass(answer):
    process = answer(
        "for step in range(50_000):", "    y = x[0] + 1", "    if step > 49_900: kept.append(x + 1)"
    )
    assert (process["status"], process["steps"]) == ("growth", 50_000)


def test_a_graph_that_backward_uses_up_is_no_pile(answer):
    process = answer(
        "for _ in range(5):",
        "    state = x",
        "    for _ in range(20):",
        "        state = model(state + 1)",
        "    state.sum().backward()",
    )
    assert (process["status"], process["steps"], process["growing_loops"]) == ("no-growth", 5, [])


def test_a_large_batch_that_is_put_together_for_each_step_is_no_pile(answer):
    process = answer(
        "with torch.no_grad():",
        "    for _ in range(5):",
        "        model(torch.cat([torch.rand(4096, 64) for _ in range(24)]))",
    )
    assert process["status"] == "no-growth"


@pytest.mark.parametrize(
    ("ending", "status"), [("print(torch.cat(kept).mean())", "no-growth"), ("", "growth")]
)
def test_small_results_that_are_collected_and_used(answer, ending, status):
    process = answer("for _ in range(30):", "    kept.append(model(x + 1).detach().sum(1))", ending)
    assert process["status"] == status


def test_a_leak_beside_a_queue_that_is_filling(answer):
    process = answer(
        "import collections",
        "queue, owners = collections.deque(maxlen=99), [{}, {'name': kept}]",
        "del kept",
        "for _ in range(30):",
        "    queue.append(x + 1)",
        "    owners[1]['name'].append(torch.rand(1024))",
    )
    assert process["bytes_per_step"] == pytest.approx(4096, rel=0.05)
    assert [holder["chain"] for holder in process["holders"]] == ["owners[1]['name'][*]"]


def test_a_ring_that_is_refilled_from_another_line(answer):
    process = answer(
        "kept = [x.clone() for _ in range(40)]",
        "for step in range(30):",
        "    kept[step] = model(x + 1).detach()",
    )
    assert process["status"] == "no-growth"


@pytest.mark.parametrize(
    ("line", "memory"),
    [
        ("kept.append(mmap.mmap(-1, 2 << 20, mmap.MAP_PRIVATE)), kept[-1].write(page)", "private"),
        ("room[step].fill_(1)", None),
    ],
)
def test_memory_that_has_no_line(answer, line, memory):
    setup = "import mmap\npage, room = b'x' * (2 << 20), torch.empty(40, 1 << 19)"
    assert answer(setup, "for step in range(40):", "    model(x + 1)", f"    {line}")["memory"] == memory


def test_what_one_test_leaves_behind(answer):
    process = answer(
        "def train(steps, keep):",
        "    for _ in range(steps):",
        "        out = model(x)",
        "        out.sum().backward(), keep(out.detach())",
        "def test_keeps(): train(8, kept.append)",
        "def test_drops(): train(40, id)",
        command="pytest train.py",
    )
    assert (process["bytes_per_step"], process["stretch"]["test"]) == (TENSOR, "train.py::test_keeps")


def test_tests_that_each_keep_one_result(answer):
    tests = [f"def test_{number}(): kept.append(model(x).detach())" for number in range(8)]
    process = answer(*tests, command="pytest train.py")
    assert (process["clock"]["kind"], process["bytes_per_step"]) == ("test", TENSOR)
