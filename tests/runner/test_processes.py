"""Ranks, workers and forks."""

import json

import pytest

DISTRIBUTED = """\
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 16))
kept = []
for step in range(6):
    out = model(torch.rand(4096, 16))
    out.sum().backward()
    if dist.get_rank() == 1:
        kept.append(out)
dist.destroy_process_group()
"""
TORCHRUN = "torchrun --standalone --nproc-per-node 2 train.py"


def statuses(processes):
    return [(process["rank"], process["status"]) for process in processes]


def test_each_rank_is_judged_and_report_agrees(project, jobs):
    project.write("train.py", DISTRIBUTED)
    report = jobs.report("run", "--trace-dir", "traces", command=TORCHRUN)
    assert statuses(report["processes"]) == [(0, "no-growth"), (1, "growth")]
    later = project.run("report", "traces", "--format", "json")
    assert (later.returncode, json.loads(later.stdout)["processes"]) == (1, report["processes"])


def test_each_rank_gets_a_verdict(project, jobs):
    project.write("train.py", DISTRIBUTED)
    verdict = jobs.verdicts(command=TORCHRUN)[11]
    assert (verdict["status"], verdict["rank"], verdict["bytes_per_step"]) == ("confirmed", 1, 2**18)
    assert statuses(verdict["processes"]) == [(0, "not-reached"), (1, "confirmed")]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize(("body", "status"), [("pass", "no-growth"), ("kept.append(batch)", "growth")])
def test_data_workers(project, jobs, method, body, status):
    project.write(
        "train.py",
        f"""
        import torch

        class Data(torch.utils.data.Dataset):
            def __len__(self):
                return 8

            def __getitem__(self, index):
                parts = []
                for _ in range(8):
                    parts.append(torch.rand(512, 16))
                return torch.cat(parts)

        if __name__ == "__main__":
            model, kept = torch.nn.Linear(16, 16), []
            torch.multiprocessing.set_start_method("{method}")
            for batch in torch.utils.data.DataLoader(Data(), num_workers=1):
                model(batch).sum().backward()
                {body}
        """,
    )
    process = jobs.process()
    assert (process["status"], process["steps"]) == (status, 8)
    assert [holder["chain"] for holder in process["holders"]] == (["kept[*]"] if status == "growth" else [])


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_ranks_that_the_program_starts_itself(project, jobs, method):
    project.write(
        "train.py",
        f"""
        import os, torch

        def work(rank):
            store = f"file://{{os.getcwd()}}/store"
            torch.distributed.init_process_group("gloo", store, world_size=2, rank=rank)
            kept = []
            for _ in range(6):
                kept[: 1 - rank] = [torch.rand(65536)]
            torch.distributed.barrier()

        if __name__ == "__main__":
            torch.multiprocessing.start_processes(work, nprocs=2, start_method="{method}")
        """,
    )
    assert statuses(jobs.report("run")["processes"]) == [(0, "no-growth"), (1, "growth")]


def test_a_fix_is_tested_in_a_forked_worker(project, jobs):
    project.write(
        "train.py",
        """
        import torch

        kept = []
        def work(rank):
            model = torch.nn.Linear(16, 16)
            for _ in range(12):
                kept.append(model(torch.rand(4096, 16)))

        torch.set_num_threads(1)
        torch.multiprocessing.start_processes(work, start_method="fork")
        """,
    )
    verdict = jobs.verdicts()[7]
    assert (verdict["status"], verdict["tie"]) == ("confirmed", "fix")


def test_forks_while_threads_allocate(jobs, training):
    setup = """
        import os, threading
        done = threading.Event()
        def churn():
            while not done.is_set():
                torch.empty(64).add(1)
        for _ in range(3):
            threading.Thread(target=churn).start()
        """
    body = """
        history.append(out.detach())
        for _ in range(4):
            if os.fork() == 0:
                os._exit(len(torch.empty(3)))
            assert os.wait()[1] == 3 << 8
        if step == 11: done.set()
        """
    training(body, setup, steps=12)
    process = jobs.process()
    assert process["bytes_per_step"] == pytest.approx(2**18, rel=0.01)
    assert process["complete"]


def test_no_thread_samples_beside_the_first_backward_pass(jobs, training):
    setup = """
        import gc, threading
        collectors = set()
        gc.disable()
        gc.callbacks.append(lambda *_: collectors.add(threading.current_thread()))
        def feed():
            for _ in range(8):
                torch.empty(64)
        def feed_meanwhile(_):
            feeder = threading.Thread(target=feed)
            feeder.start()
            feeder.join()
        model[0].weight.register_hook(feed_meanwhile)
        """
    training("assert collectors <= {threading.main_thread()}", setup, steps=5)
    process = jobs.process()
    assert (process["status"], process["clock"]["kind"]) == ("no-growth", "backward")
