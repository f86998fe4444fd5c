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


TRAIN = "model(x).sum().backward()"


@pytest.mark.parametrize(
    "ending",
    [
        [*3 * [f"    {TRAIN}"], "    state.sum().backward(), optimizer.step()"],
        ["    torch.autograd.grad(state.sum(), list(model.parameters()))"],
    ],
    ids=["several passes", "grad"],
)
def test_other_ways_to_use_up_a_sequence(answer, ending):
    process = answer(
        "optimizer = torch.optim.SGD(model.parameters(), 0)",
        "for _ in range(6):",
        "    state = x",
        "    for _ in range(20):",
        "        state = model(state + 1)",
        *ending,
    )
    assert process["status"] == "no-growth"


def test_data_that_is_loaded_between_epochs_is_no_pile(answer):
    process = answer(
        "for fold in range(3):",
        "    for _ in range(20):",
        f"        {TRAIN}",
        "    data = [torch.rand(4096, 64) for _ in range(24)]",
        "    del data",
    )
    assert process["status"] == "no-growth"


@pytest.mark.parametrize(
    ("second_stage", "status"),
    [(["for _ in range(12):", f"    {TRAIN}"], "growth"), (["train(12), kept"], "no-growth")],
    ids=["another stage", "a full buffer"],
)
def test_a_level_end(answer, second_stage, status):
    process = answer(
        "def train(steps):",
        "    for _ in range(steps):",
        "        kept.append(model(x))",
        "        kept[-1].sum().backward()",
        "        del kept[:-40]",
        "train(40)",
        *second_stage,
    )
    assert process["status"] == status


def test_a_queue_does_not_excuse_what_a_list_holds_too(answer):
    process = answer(
        "import collections",
        "recent, log = collections.deque(maxlen=99), {'outputs': []}",
        "for _ in range(12):",
        "    recent.append(x + 1), log['outputs'].append(recent[-1])",
    )
    assert [holder["chain"] for holder in process["holders"]] == ["log['outputs'][*]"]


def test_a_second_line_of_a_long_loop_gets_no_clock(answer):
    process = answer(
        "total = 0",
        "for _ in range(1100):",
        "    loss = model(x[:8]).mean()",
        "    kept[:] = [loss]",
        "    total += loss",
    )
    assert (process["status"], process["steps"]) == ("growth", pytest.approx(1100, abs=2))


WARM_UP = "for _ in range(6): model(x + 1)"


def test_a_job_inside_a_constructor(answer):
    job = [
        "class App:",
        "    def __init__(self):",
        "        for _ in range(100): kept.append(model(x + 1).detach())",
    ]
    assert answer(WARM_UP, *job, "App()")["bytes_per_step"] == TENSOR


def test_a_warm_up_does_not_vouch_for_a_job_without_steps(answer):
    job = ["def forward():", "    for _ in range(100): kept.append(model(x + 1).detach())"]
    assert answer(WARM_UP, *job, "forward()")["status"] == "inconclusive"


def test_what_only_the_stop_frees_is_no_sequence(project, jobs):
    lines = ["def main(bank):", "    while True:", "        bank = torch.cat([bank, x])", "main(x)", ""]
    project.write("train.py", (MODEL + "\n".join(lines)).encode())
    assert TENSOR <= jobs.process("--steps", "20")["bytes_per_step"] <= 2 * TENSOR


def test_slots_and_the_attributes_of_a_dict_have_their_names(answer):
    process = answer(
        "class State: __slots__ = ('meters',)",
        "class Meters(dict): pass",
        "state = State()",
        "state.meters = Meters()",
        "state.meters.history = []",
        "for _ in range(8): state.meters.history.append(x + 1)",
    )
    assert [holder["chain"] for holder in process["holders"]] == ["state.meters.history[*]"]
