"""`run` tells growth from its look-alikes, and names the line and the holder."""

import json

import pytest

TENSOR = 4096 * 16 * 4


def test_kept_tensors(jobs, training):
    training("history.append(out.detach())")
    process = jobs.process()
    assert (process["status"], process["impact"], process["memory"]) == ("growth", "unbounded", "tensors")
    assert (process["rank"], process["steps"], process["bytes_per_step"]) == (0, 8, TENSOR)
    assert process["allocations"] == [
        {"path": "train.py", "line": 9, "bytes_per_step": TENSOR, "caller": None}
    ]
    assert [(holder["chain"], holder["bytes_per_step"]) for holder in process["holders"]] == [
        ("history[*]", TENSOR)
    ]


def test_chain_through_attributes_into_the_graph(project, jobs):
    project.write(
        "train.py",
        """
        import torch

        class Meter:
            total = 0

        class Trainer:
            def __init__(self):
                self.model, self.meter = torch.nn.Linear(16, 16), Meter()

            def evaluate(self):
                for _ in range(4):
                    self.meter.total += self.model(torch.rand(4096, 16)).mean()

        def main():
            trainer = Trainer()
            trainer.evaluate()

        main()
        """,
    )
    result = jobs.run("run", "--", "python", "train.py")
    assert result.returncode == 1
    assert "growth[unbounded]: tensors grow by 256 KiB a step" in result.stdout
    assert "4 steps, counted by the loop at train.py:11" in result.stdout
    assert "trainer.meter.total → graph  in main, train.py" in result.stdout
    assert "train.py:12  self.meter.total +=" in result.stdout
    assert "█" in result.stdout


def test_cycles_wait_for_the_collector(jobs, training):
    setup = """
        class Record:
            def __init__(self, tensor):
                self.tensor, self.show = tensor, lambda: print(self)
        """
    training("Record(out.detach().clone())", setup)
    process = jobs.process()
    assert (process["impact"], process["bytes_per_step"]) == ("until-gc", TENSOR)
    assert [(holder["chain"], holder["root"]) for holder in process["holders"]] == [
        ("Record.__init__.<lambda> → self.tensor", "cycle")
    ]


@pytest.mark.parametrize(
    ("body", "part", "chain"),
    [
        ("history.append(loss)", "nodes_per_step", "history[*] → graph"),
        ("model.register_forward_hook(lambda *_: None)", "hooks_per_step", "model"),
    ],
)
def test_graph_only(jobs, training, body, part, chain):
    training(body)
    process = jobs.process()
    assert process["impact"] == "graph-only"
    assert process[part] >= 1
    assert process["holders"][0]["chain"] == chain


def test_held_by_native_code(jobs, training):
    training("atexit.register(lambda kept=out.detach(): None)", "import atexit")
    assert [(holder["chain"], holder["root"]) for holder in jobs.process()["holders"]] == [
        ("<lambda>.__defaults__[0]", "native")
    ]


def test_held_inside_native_objects(jobs, training):
    training("history.append(torch.utils.dlpack.to_dlpack(out.detach()))")
    process = jobs.process()
    assert (process["bytes_per_step"], process["held_by_graph_only"]) == (TENSOR, False)
    assert [(one["chain"], one["native_type"]) for one in process["holders"]] == [("history[*]", "PyCapsule")]


def test_held_by_no_python_object(jobs, training):
    training(
        "ctypes.pythonapi.Py_IncRef(ctypes.py_object(torch.utils.dlpack.to_dlpack(out.detach())))",
        "import ctypes",
    )
    process = jobs.process()
    assert (process["bytes_per_step"], process["holders"], process["held_by_graph_only"]) == (
        TENSOR,
        [],
        True,
    )


def test_arrays_grow_outside_torch(jobs, training):
    training("history.append(numpy.ones(100_000))", "import numpy")
    process = jobs.process()
    assert (process["impact"], process["memory"]) == ("unbounded", "heap")
    assert process["holders"][0]["chain"] == "history[*]"
    assert process["holders"][0]["bytes_per_step"] == 800_000
    assert [line["caller"]["line"] for line in process["allocations"]] == [12]


VARYING = "kept = torch.rand(random.randrange(1, 2000), 1024)"


@pytest.mark.parametrize(
    ("body", "setup"),
    [
        pytest.param("history.append(loss.detach())", "", id="logged-scalars"),
        pytest.param(
            "history.append(out)", "import collections\nhistory = collections.deque(maxlen=12)", id="queue"
        ),
        pytest.param("history.append(out.detach())\nif step % 7 == 0: history.clear()", "", id="drained"),
        pytest.param(
            "history.append(out.detach())\nif step % 13 == 12: history.clear()", "", id="three-epochs"
        ),
        pytest.param(
            "history.append(loss)\nif step % 13 == 12: history.clear()", "", id="three-epochs-of-graphs"
        ),
        pytest.param(VARYING, "import random\nrandom.seed(3)", id="varying-batches"),
        pytest.param(
            "pass", "data = []\nfor _ in range(200): data.append(torch.rand(65536))", id="loading-first"
        ),
    ],
)
def test_steady_memory(jobs, training, body, setup):
    training(body, setup, steps=40)
    process = jobs.process()
    assert (process["status"], process["impact"], process["bytes_per_step"]) == ("no-growth", None, 0)
    assert process["clock"]["kind"] == "backward"


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(f"{VARYING}\nhistory.append(torch.rand(2048))", id="under-noise"),
        pytest.param("if step % 10 == 0: history.append(out.detach())", id="every-tenth-step"),
        pytest.param("if step > 45: history.append(out.detach())", id="late"),
    ],
)
def test_uneven_growth(jobs, training, body):
    training(body, "import random\nrandom.seed(3)", steps=60)
    assert jobs.process()["impact"] == "unbounded"


def test_graphs_that_stop_piling_up_are_counted_alike_each_time(jobs, training):
    setup = "optimizer = torch.optim.SGD(model.parameters(), lr=0.1)"
    training("optimizer.step()\nif step < 20: history.append(model(x).mean())", setup, steps=70)
    result = jobs.run("run", "--", "python", "train.py")
    assert (result.returncode, "and then stayed level" in result.stdout) == (0, True)


def test_a_slow_leak_of_arrays_shows_in_a_long_run(jobs, training):
    training("history.append(numpy.ones(6000))", "import numpy", steps=1100)
    assert jobs.process()["memory"] == "heap"


def test_hooks_on_a_model_from_another_file(project, jobs):
    project.write("models.py", "import torch\nmodel = torch.nn.Linear(4, 4)\n")
    project.write(
        "train.py",
        """
        import torch
        from models import model

        for _ in range(6):
            model.register_forward_hook(lambda *_: None)
            model(torch.rand(4)).sum().backward()
        """,
    )
    assert jobs.process()["hooks_per_step"] == 1


def test_the_agent_keeps_nothing_however_long_the_job(project, jobs):
    project.write(
        "train.py",
        """
        import json, torch

        def resident():
            return 4096 * int(open("/proc/self/statm").read().split()[1])

        weight, marks = torch.rand(8, requires_grad=True), {}
        for step in range(70_001):
            (weight * torch.rand(8)).sum().backward()
            if step in (10_000, 70_000):
                marks[step] = resident()
        json.dump(marks, open("resident.json", "w"))
        """,
    )
    process = jobs.process("--trace-dir", "traces")
    assert (process["status"], process["steps"]) == ("no-growth", 70_001)
    marks = json.loads((project.root / "resident.json").read_text())
    # A record of each of the 60,000 steps, or of each of their blocks, would take more.
    assert marks["70000"] - marks["10000"] < 1_500_000
    assert (project.root / "traces" / process["trace"]).stat().st_size < 200_000


def test_some_batches_of_a_worker_are_kept(project, jobs):
    project.write(
        "train.py",
        """
        import torch

        model, examples = torch.nn.Linear(16384, 1), []
        loader = torch.utils.data.DataLoader(torch.ones(1, 16384).expand(1600, -1), 16, num_workers=1)
        for step, batch in enumerate(loader):
            model(batch).sum().backward()
            if step % 10 == 0:
                examples.append(batch)
        """,
    )
    process = jobs.process()
    assert process["bytes_per_step"] == pytest.approx((1 << 20) / 10, rel=0.3)
    assert process["holders"][0]["chain"] == "examples[*]"


def test_segments_of_shared_memory_are_kept(jobs, training):
    body = "history.append(SharedMemory(create=True, size=2 << 20)), history[-1].unlink()"
    training(body, "from multiprocessing.shared_memory import SharedMemory", steps=20)
    assert jobs.process()["memory"] == "private"
