"""How steps are found, named and limited."""

import pytest

LEAK = "history.append(out.detach())"


def test_accumulated_gradients_and_two_optimizers_make_one_step(jobs, training):
    setup = "optimizers = [torch.optim.SGD(layer.parameters(), lr=0.1) for layer in model[::2]]"
    training(f"{LEAK}\nif step % 3 == 2: [optimizer.step() for optimizer in optimizers]", setup, steps=24)
    process = jobs.process()
    assert (process["clock"]["kind"], process["steps"], process["bytes_per_step"]) == (
        "optimizer",
        8,
        3 * 2**18,
    )


def test_reentrant_checkpoints_are_no_steps(project, jobs):
    project.write(
        "train.py",
        """
        import torch
        from torch.utils.checkpoint import checkpoint

        layer = torch.nn.Linear(16, 16)
        for reentrant in [True, False] * 3:
            hidden = checkpoint(layer, layer(torch.rand(64, 16)), use_reentrant=reentrant)
            checkpoint(layer, hidden, use_reentrant=reentrant).sum().backward()
        """,
    )
    process = jobs.process()
    assert (process["status"], process["steps"]) == ("no-growth", 6)


def test_an_evaluation_loop_is_mentioned_and_can_be_named(jobs, training):
    body = """
        for _ in range(0 if step % 4 else 6):
            history.append(model[0](x[:2048] + 1).mean())
        history.clear()
        """
    training(body)
    process = jobs.process()
    assert process["status"] == "no-growth"
    assert process["growing_loops"] == [{"path": "train.py", "line": 12, "bytes_per_step": 2**17 + 4}]
    assert "`--step train.py:12`" in jobs.run("run", "--", "python", "train.py").stdout.replace("\n  ", " ")
    named = jobs.process("--step", "train.py:12", "--steps", "6")
    assert (named["status"], named["steps"]) == ("growth", 6)
    assert named["clock"] == {"kind": "named", "path": "train.py", "line": 12}


def test_steps_stops_an_endless_job_but_not_its_loading(project, jobs, training):
    setup = """
        import atexit
        atexit.register(print, "closed")
        data = []
        for _ in range(50):
            data.append(torch.rand(1024))
        """
    training(LEAK, setup, steps=10**9)
    report = jobs.report("run", "--steps", "5")
    assert [(process["steps"], process["clock"]["kind"]) for process in report["processes"]] == [
        (5, "backward")
    ]
    assert report["command"]["exit_status"] == 0
    assert "closed" in report["result"].stderr
    assert "stopped the job after 5 steps" in report["result"].stderr


def test_steps_stops_a_while_loop(jobs):
    program = "import torch\nkept = []\nwhile True:\n    kept.append(torch.rand(1024))"
    process = jobs.process("--steps", "7", command=["python", "-c", program, "an", "argument"])
    assert (process["steps"], process["bytes_per_step"]) == (7, 4096)


def test_too_few_steps_are_inconclusive(jobs, training):
    training(LEAK, steps=3)
    process = jobs.process()
    assert (process["status"], process["reason"]) == (
        "inconclusive",
        "only 3 steps ran, and at least 4 are needed to measure growth",
    )


def test_a_step_on_a_blank_line_is_inconclusive(jobs, training):
    training(LEAK)
    assert jobs.process("--step", "train.py:3")["reason"] == "--step: no statement lies on line 3"


def test_compiled_and_scripted_code_is_undisturbed(project, jobs):
    project.write(
        "train.py",
        """
        import torch

        def twice(x):
            for _ in range(2):
                x = x.sin()
            return x

        @torch.jit.script
        def thrice(x):
            for _ in range(3):
                x = x.cos()
            return x

        layer = torch.nn.Linear(16, 16)
        optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
        model = torch.compile(lambda x: twice(layer(x)), fullgraph=True, backend="aot_eager")
        kept = []
        for _ in range(8):
            out = thrice(model(torch.rand(4096, 16)))
            out.sum().backward()
            optimizer.step()
            kept.append(out.detach())
        """,
    )
    process = jobs.process()
    assert (process["clock"]["kind"], process["bytes_per_step"]) == ("optimizer", 2**18)


def test_a_compiled_step_compiles_none_of_the_agent(project, jobs):
    project.write(
        "train.py",
        """
        import torch

        layer, graphs = torch.nn.Linear(16, 16), []
        optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)

        @torch.compile(backend=lambda graph, _: graphs.append(graph) or graph)
        def step(x):
            layer(x).sum().backward()
            optimizer.step()

        for _ in range(8):
            step(torch.rand(64, 16))
        compiled = {frame.co_filename for frame in torch._dynamo.utils.orig_code_map.values.values()}
        assert graphs and not any("torchleak_agent" in path for path in compiled), compiled
        """,
    )
    assert jobs.process()["status"] == "no-growth"


def test_loading_data_is_not_taken_for_the_job(project, jobs):
    project.write(
        "train.py",
        """
        import torch

        data = []
        for _ in range(50):
            data.append(torch.rand(65536) - 0.5)
        for batch in data[:10]:
            score = (batch + 1).sum()
        """,
    )
    process = jobs.process()
    assert (process["status"], process["clock"]["line"]) == ("no-growth", 6)


def test_graphs_that_pile_up_after_training_are_judged(project, jobs, training):
    path = training()
    path.write_text(path.read_text() + "for _ in range(6):\n    history.append(model(x).mean())\n")
    process = jobs.process()
    assert (process["impact"], process["clock"]["line"]) == ("unbounded", 13)


def test_steps_stops_training_in_a_thread_and_in_pytest(project, jobs):
    project.write(
        "test_job.py",
        """
        import threading, torch

        def test_training():
            while True:
                torch.rand(8, requires_grad=True).sum().backward()

        def test_next():
            open("went on", "w")

        if __name__ == "__main__":
            thread = threading.Thread(target=test_training)
            thread.start()
            thread.join()
            test_next()
        """,
    )
    for command in ("python test_job.py", "pytest"):
        assert jobs.process("--steps", "5", command=command)["steps"] == 5
        assert not (project.root / "went on").exists()


RARE_EVALUATION = """
    if step % 10 == 9:
        {reset}
        with torch.no_grad():
            for _ in range(6):
                history.append(model(torch.rand(16384, 16)))
    """


@pytest.mark.parametrize(
    ("reset", "steps", "status"),
    [("pass", 15, "inconclusive"), ("pass", 35, "growth"), ("history.clear()", 35, "no-growth")],
)
def test_stopping_after_one_evaluation_that_keeps_memory_is_no_clean_bill(
    jobs, training, reset, steps, status
):
    training(RARE_EVALUATION.format(reset=reset), steps=1000)
    process = jobs.process("--steps", str(steps))
    assert process["status"] == status
    assert ("ran once, after step 10, and left 6.0 MiB" in process["reason"]) == (status == "inconclusive")


def test_a_rare_loop_is_not_blamed_for_what_training_leaks(jobs, training):
    body = """
        history.append(out.detach())
        for _ in range(0 if step % 4 else 3):
            (x + 1).sum()
        """
    training(body, steps=40)
    process = jobs.process()
    assert (process["status"], process["growing_loops"]) == ("growth", [])
