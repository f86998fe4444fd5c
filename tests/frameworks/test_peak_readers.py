"""`run --peak` on other releases of torch, and with code that reads tensors without an operator."""

import shutil
from pathlib import Path

import pytest

FOUNDING = Path(__file__).resolve().parents[2] / "corpus/founding"
EXTENSION = """
    import torch
    from torch.utils.cpp_extension import load_inline

    source = "float first(torch::Tensor table) { return *static_cast<float*>(table.data_ptr()); }"
    read = load_inline("reader", source, functions=["first"], build_directory=".").first
"""
COMPILED = """
    import torch

    read = torch.compile(lambda table: (table * 2).sin().sum())
"""
# Both tables are read once before the steps, so that the compiler has had its look at them.
JOB = """
    table, forgotten = torch.rand(1024, 1024), torch.rand(1024, 1024)
    read(table), read(forgotten)
    model = torch.nn.Linear(16, 16)
    for step in range(6):
        model(torch.rand(1 << 18, 16)).square().mean().backward()
    read(table)
"""


@pytest.mark.parametrize("reader", [EXTENSION, COMPILED], ids=["extension", "compiled"])
def test_a_kernel_that_is_no_operator_reads_too(jobs_in, project, reader):
    project.write("train.py", reader + JOB)
    processes = jobs_in("frameworks").report("run", "--peak")["processes"]
    assert [unused["chain"] for unused in processes[0]["peak"]["unused"]] == ["forgotten"]


def test_the_oldest_torch_whose_operators_are_followed(jobs_in, project):
    shutil.copy(FOUNDING / "op_hook/leaky.py", project.root / "train.py")
    (unused,) = jobs_in("torch-2.0").process("--peak")["peak"]["unused"]
    assert ("ctx.callback" in unused["chain"], unused["saving_bytes"] >> 20) == (True, 72)


def test_an_older_torch_says_what_it_cannot_measure(jobs_in, project):
    shutil.copy(FOUNDING / "op_hook/leaky.py", project.root / "train.py")
    peak = jobs_in("torch-1.10").process("--peak")["peak"]
    assert (peak["unused"], peak["problem"]) == (None, "that needs torch 2.0 or later")
    assert peak["kinds"]["parameters"] == 4 * 17 * 16 * 4
