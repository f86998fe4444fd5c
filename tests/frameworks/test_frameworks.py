"""Jobs on DeepSpeed, Lightning and Transformers, at the releases in requirements/frameworks.txt."""

import shutil
import socket
from pathlib import Path

import pytest

MODEL_BYTES = 2 * 8 * 513 * 512
TORCHRUN = "python -m torch.distributed.run --standalone --nproc-per-node 2"


@pytest.fixture
def jobs(project, jobs_in):
    shutil.copytree(Path(__file__).parent / "jobs", project.root, dirs_exist_ok=True)
    return jobs_in("frameworks")


def test_deepspeed_saves_a_model_into_a_cycle(jobs):
    options = ("--package", "deepspeed", "--select", "closure-recursive-capture")
    report = jobs.report("verify", *options, command=f"{TORCHRUN} zero3_save.py")
    unused, verdict = (finding["verdict"] for finding in report["findings"])
    assert unused["status"] == "not-reached"
    assert [rank["status"] for rank in verdict["processes"]] == ["confirmed", "refuted"]
    assert verdict["fix"]["bytes_per_step_saved"] == pytest.approx(MODEL_BYTES, rel=0.01)
    assert verdict["fix"]["losses_match"]


def test_the_deepspeed_launcher(jobs):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    command = f"deepspeed --num_accelerators 2 --master_port {port} zero3_save.py"
    report = jobs.report("run", "--steps", "8", command=command)
    assert [(process["rank"], process["impact"]) for process in report["processes"]] == [
        (0, "until-gc"),
        (1, None),
    ]
    assert report["command"]["exit_status"] == 0


def test_lightning_keeps_a_metric(jobs):
    report = jobs.report("verify", "lightning_loop.py", command="python lightning_loop.py")
    (finding,) = report["findings"]
    assert (finding["verdict"]["status"], finding["verdict"]["fix"]["losses_match"]) == ("confirmed", True)
    assert finding["verdict"]["fix"]["bytes_per_step_after"] == 0
    assert report["processes"][0]["holders"][0]["chain"].endswith(".entropies[*] → graph")


def test_a_transformers_trainer_does_not_grow(jobs):
    process = jobs.process(command="python transformers_loop.py")
    assert (process["status"], process["steps"]) == ("no-growth", 40)
