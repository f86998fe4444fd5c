"""`run --peak`: what is live at the highest point, and what of it is never read again."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

FOUNDING = Path(__file__).resolve().parents[2] / "corpus/founding"
MIB = 2**20
# The peak is made to fall between the second step's second forward pass and its backward pass. The program
# writes what is live there, worked out from the model, the optimizer and, in a third step, autograd's hooks.
KINDS = """
    import contextlib, json, sys, torch
    from torch import nn
    from torch.utils.checkpoint import checkpoint

    name, is_mixed, is_checkpointed = sys.argv[1], "mixed" in sys.argv, "checkpointed" in sys.argv
    blocks = [nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.Linear(512, 256)) for _ in range(3)]
    weights = [weight for block in blocks for weight in block.parameters()]
    optimizer = torch.optim.SGD(weights, 0.01, momentum=0.9) if name == "SGD" else torch.optim.Adam(weights)
    saved = {}

    def note(tensor):
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    def forward(value):
        with torch.autocast("cpu", enabled=is_mixed):
            for block in blocks:
                value = checkpoint(block, value, use_reentrant=False) if is_checkpointed else block(value)
            return value.float().square().mean()

    for step in range(3):
        for part in range(2):
            batch = torch.rand(512, 256)
            saved.clear()
            hooks = torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor)
            with hooks if step == 2 else contextlib.nullcontext():
                loss = forward(batch)
            torch.empty(part * (step == 1) << 25, dtype=torch.uint8)
            loss.backward()
        gradients = sum(weight.grad.nbytes for weight in weights)
        optimizer.step()
        optimizer.zero_grad()
    known = {tensor.data_ptr() for tensor in (*weights, batch)}
    json.dump({
        "parameters": sum(weight.nbytes for weight in weights),
        "gradients": gradients,
        "optimizer_state": sum(one.nbytes for state in optimizer.state.values() for one in state.values()),
        "activations": sum(size for address, size in saved.items() if address not in known),
        "inputs": batch.nbytes,
    }, open("sizes", "w"))
"""
# Each of these is made first, lies idle through the steps, and is then read in a way of its own.
READ_LATER = """
    import numpy, pickle, threading, torch
    from torch import nn

    names = "indexed joined saved pickled listed pointed shared exported forked threaded sparse forgotten"
    late = {name: torch.rand(512, 512) for name in names.split()}
    array = late["shared"].numpy()
    late["sparse"] = late["sparse"].to_sparse()
    model = nn.Linear(16, 16)
    for step in range(6):
        model(torch.rand(65536, 16)).square().mean().backward()
    late["indexed"][torch.tensor([0])]
    torch.cat([torch.ones(1, 512), late["joined"]])
    torch.save(late["saved"], "saved.pt")
    pickle.dumps(late["pickled"])
    late["listed"].tolist()
    late["pointed"].data_ptr()
    array.sum()
    numpy.from_dlpack(late["exported"]).sum()
    list(torch.utils.data.DataLoader(late["forked"], 512, num_workers=1))
    thread = threading.Thread(target=late["threaded"].sum)
    thread.start()
    thread.join()
    late["sparse"] @ torch.ones(512, 1)
"""
WASTEFUL = """
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 64), nn.Dropout(), nn.Linear(64, 512))
    optimizer = torch.optim.Adam(model.parameters())
    checkpoint = {"model": {"table": torch.rand(1024, 1024)}}
    alias = [checkpoint["model"]["table"]]
    model[0].weight.data.copy_(checkpoint["model"]["table"][:64, :64])
    # checkpoint
    for step in range(300):
        logits = model(torch.rand(1024 if step == 200 else 64, 64))
        loss = nn.functional.cross_entropy(logits, torch.zeros(len(logits), dtype=torch.long))
        # logits
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    print(loss.item().hex(), model[0].weight.sum().item().hex())
"""
# Each variable tempts advice that would break the program, or save nothing.
TRICKY = """
    import copy, torch
    from torch import nn

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.head = torch.jit.script(nn.Linear(512, 512)), nn.Linear(512, 1024)

        def forward(self, value):
            return self.body(value)

    model, rows = Model(), 0
    optimizer = torch.optim.SGD(model.body.parameters(), 0.01)
    model.body.weight.register_hook(lambda gradient: gradient + torch.zeros(8 << 20)[0])
    table = torch.rand(1024, 1024)
    for attempt in range(3):
        total = table.sum()
    for step in range(6):
        batch = torch.rand(2048, 512)
        out = model(batch * 2)
        loss = out.square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        rows += batch.size(0)
        best = copy.deepcopy(model.body.state_dict())
    torch.save(best, "best.pt")
"""


def chains(entries):
    return [entry["chain"] for entry in entries]


@pytest.mark.parametrize(
    ("folder", "name", "holder", "reason"),
    [
        ("op_hook", "leaky.py", "ctx.callback → result", "context"),
        ("offloaded_param", "saves_view.py", "ctx.saved_tensors", "replaced-storage"),
    ],
)
def test_the_holder_is_named_and_the_saving_is_what_the_twin_measures(
    jobs, project, folder, name, holder, reason
):
    shutil.copytree(FOUNDING / folder, project.root, dirs_exist_ok=True)
    leaky, twin = (jobs.process("--peak", command=["python", file]) for file in (name, "clean.py"))
    (unused,) = leaky["peak"]["unused"]
    assert (leaky["status"], leaky["out_of_memory"]) == ("no-growth", None)
    assert unused["chain"].endswith(holder)
    assert (unused["reason"], unused["path"]) == (reason, name)
    assert unused["saving_bytes"] == pytest.approx(leaky["peak"]["bytes"] - twin["peak"]["bytes"], rel=0.02)
    assert unused["saving_bytes"] < unused["bytes"]
    assert twin["peak"]["unused"] == []


@pytest.mark.parametrize("variant", ["", "mixed", "checkpointed", "mixed checkpointed"])
@pytest.mark.parametrize("optimizer", ["SGD", "Adam"])
def test_the_kinds_are_those_of_the_model_and_the_optimizer(jobs, project, optimizer, variant):
    project.write("train.py", KINDS)
    peak = jobs.report("run", "--peak", command=f"python train.py {optimizer} {variant}")["processes"][0][
        "peak"
    ]
    expected = json.loads((project.root / "sizes").read_text())
    assert {kind: peak["kinds"][kind] for kind in expected} == pytest.approx(expected, rel=0.02)
    assert sum(peak["kinds"].values()) == peak["bytes"] == sum(line["bytes"] for line in peak["allocations"])
    assert sum(holder["bytes"] for holder in peak["holders"]) == peak["bytes"]


def test_what_is_read_later_in_any_way_is_not_unused(jobs, project):
    project.write("train.py", READ_LATER)
    peak = jobs.process("--peak")["peak"]
    assert chains(peak["unused"]) == ["late['forgotten']"]
    assert peak["unused"][0]["bytes"] == MIB


def test_following_the_advice_saves_what_was_predicted_and_changes_no_result(jobs, project):
    project.write("train.py", WASTEFUL)
    report = jobs.report("run", "--peak", "--trace-dir", "traces")
    peak = report["processes"][0]["peak"]
    assert (report["result"].returncode, peak["step"], peak["line"]) == (0, 201, 15)
    assert [(one["release"], one["also_held_by"], one["last_use"]["line"]) for one in peak["unused"]] == [
        ("alias", ["checkpoint"], 9),
        ("logits", [], 13),
    ]
    stored = json.loads(jobs.run("report", "--format", "json", "traces").stdout)
    assert stored["processes"][0]["peak"] == peak
    text = " ".join(jobs.run("report", "traces").stdout.split())
    assert "at train.py:13: `del logits`. Freeing it lowers the peak by 2.0 MiB." in text

    project.write(
        "train.py",
        WASTEFUL.replace("# checkpoint", "del alias, checkpoint").replace("# logits", "del logits"),
    )
    fixed = jobs.report("run")
    assert fixed["processes"][0]["peak"] is None
    assert peak["bytes"] - fixed["processes"][0]["peak_bytes"] == pytest.approx(
        peak["saving_bytes"], rel=0.02
    )
    (result,) = (line for line in fixed["result"].stderr.splitlines() if line.startswith("0x"))
    assert [line for line in report["result"].stderr.splitlines() if not line.startswith("torchleak:")] == [
        result
    ]


def test_the_advice_fits_the_code(jobs, project):
    project.write("train.py", TRICKY)
    unused = {one["release"]: one for one in jobs.process("--peak")["peak"]["unused"]}
    assert unused.keys() == {"table", "model.head", "batch", "out"}
    assert unused["table"]["advice"] == "Release `table` after the loop at train.py:16: `del table`."
    assert unused["out"]["advice"] == "Release `out` before the backward pass at train.py:22: `del out`."
    assert unused["batch"]["advice"].startswith("Line 25 uses `batch` later")
    assert [name for name, one in unused.items() if not one["certain"]] == ["batch"]


def test_a_run_that_is_cut_short_is_not_certain_and_spares_the_model(jobs, project, training):
    training(
        setup="validation = torch.rand(1024, 1024)\nwide = nn.Linear(512, 512)",
        body="wide(torch.rand(512))",
        steps=100,
    )
    peak = jobs.process("--peak", "--steps", "8")["peak"]
    assert [(one["chain"], one["certain"]) for one in peak["unused"] if one["bytes"] >= MIB] == [
        ("validation", False)
    ]


def test_a_job_that_is_killed_keeps_its_peak(jobs, project):
    source = """
        import os, torch
        kept = []
        while len(kept) < 12:
            kept.append(torch.empty(16 << 20, dtype=torch.uint8))
            torch.cat([torch.ones(1)])
        os.kill(os.getpid(), 9)
    """
    project.write("train.py", source)
    (process,) = jobs.report("run", "--peak")["processes"]
    assert 0.75 * 192 * MIB <= process["peak"]["bytes"] <= 193 * MIB
    assert chains(process["peak"]["holders"])[0].startswith("kept")


def test_a_longer_run_has_no_longer_journal(jobs, project, training):
    sizes = []
    for steps in (500, 5000):
        training(steps=steps)
        jobs.process("--peak", "--trace-dir", str(steps))
        records = map(json.loads, next((project.root / str(steps)).iterdir()).read_text().splitlines())
        sizes += [len(record["lifetimes"]) for record in records if record["type"] == "journal"]
    assert sizes[1] < 2 * sizes[0]


def test_a_damaged_journal_never_ends_the_report(jobs, project):
    project.write("train.py", WASTEFUL.replace("300", "6") + "    torch.empty(1 << 50)")
    jobs.report("run", "--peak", "--trace-dir", "traces")
    (trace,) = (project.root / "traces").iterdir()
    text = trace.read_text()
    start = text.index('{"type":"search"')
    chance = random.Random(18)
    for _ in range(40):
        share = chance.choice([0.0005, 0.01, 0.2])

        def spoil(number, share=share):
            return chance.choice(["0", "1", "7", str(10**18)]) if chance.random() < share else number[0]

        lines = text[start:].splitlines(keepends=True)
        spoiled = (re.sub(r"\d+", spoil, line) if '"journal"' in line else line for line in lines)
        trace.write_text(text[:start] + "".join(spoiled))
        result = jobs.run("report", "--format", "json", "--html", "page.html", "traces")
        assert result.returncode in (0, 1, 2), result.stderr
        assert json.loads(result.stdout)["processes"]
