"""`assert_no_growth` and `watch`."""

import collections
import concurrent.futures
import gc
import json
import linecache
import os
import sys
import threading

import numpy as np
import pytest
import torch
import torchleak
from stepped import CORPUS, LEAKS, stepped

KIB = 1 << 10


def block():
    return torch.rand(64 * KIB)


def growth_of(step, **options):
    with pytest.raises(AssertionError) as failure:
        torchleak.assert_no_growth(step, **options)
    return failure.value


@pytest.mark.parametrize("name", LEAKS)
def test_a_corpus_leak_is_caught_and_its_twin_passes(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "program", stepped(CORPUS / name / "clean.py"))
    assert torchleak.assert_no_growth(sys.modules["program"].one_step).status == "no-growth"
    sys.modules["program"] = stepped(CORPUS / name / "leaky.py")
    error = growth_of(sys.modules["program"].one_step)
    holder, code = LEAKS[name]
    first = error.report.allocations[0]
    assert holder in error.report.holders[0].chain
    assert code in linecache.getline(first.path, first.line)
    assert all(part in str(error) for part in (" a step", f"leaky.py:{first.line}", holder))


def test_the_error_has_the_rate_the_line_and_the_holder():
    kept = []
    error = growth_of(lambda: kept.append(block()), steps=5)
    assert len(kept) == error.report.steps == 5
    assert error.report.bytes_per_step == 256 * KIB
    assert [one.line for one in error.report.allocations] == [block.__code__.co_firstlineno + 1]
    assert [one.chain for one in error.report.holders] == ["kept[*]"]
    assert "grow by 256 KiB a step" in str(error)


def test_lazy_state_is_no_growth():
    model = torch.nn.Sequential(torch.nn.LazyLinear(256), torch.nn.Linear(256, 256))
    optimizer = torch.optim.Adam(model.parameters())

    def step():
        model(torch.rand(8, 256)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    assert torchleak.assert_no_growth(step).steps == 20


@pytest.mark.parametrize("make", [block, lambda: np.ones(64 * KIB)], ids=["tensors", "arrays"])
def test_replacing_what_was_there_before_is_no_growth(make):
    entries = [make() for _ in range(40)]
    assert torchleak.assert_no_growth(lambda: (entries.pop(0), entries.append(make()))).bytes_per_step == 0
    assert growth_of(lambda: entries.append(make())).report.holders[0].chain == "entries[*]"


@pytest.mark.parametrize(
    "make",
    [lambda: torch.rand(64, 64).to_sparse(), lambda: torch.from_numpy(np.ones(4 * KIB))],
    ids=["sparse", "from a small array"],
)
def test_tensors_without_a_storage_of_torchs_have_their_holder(make):
    kept = []
    assert [holder.chain for holder in growth_of(lambda: kept.append(make())).report.holders] == ["kept[*]"]


def test_cycles_are_growth_unless_they_are_allowed():
    def step():
        cycle = [block()]
        cycle.append(cycle)

    kept = []
    assert "growth[until-gc]" in str(growth_of(step, steps=6))
    assert torchleak.assert_no_growth(step, steps=6, allow_cycles=True).status == "no-growth"
    both = growth_of(lambda: (step(), kept.append(block())), steps=6, allow_cycles=True)
    assert both.report.bytes_per_step == 256 * KIB


def test_a_mapped_tensor_does_not_hide_the_heap(tmp_path):
    size = 8 << 30
    with (tmp_path / "weights").open("wb") as file:
        file.truncate(size)
    mapped = torch.from_numpy(np.memmap(tmp_path / "weights", mode="c"))
    rows = []
    assert growth_of(lambda: rows.append(bytearray(256 * KIB))).report.holders[0].chain == "rows[*]"
    assert len(mapped) == size


def test_a_block_has_its_steps_found(tmp_path):
    model, losses = torch.nn.Linear(16, 16), []
    with torchleak.watch(trace_dir=tmp_path / "traces") as report:
        with pytest.raises(torchleak.Error, match="only after"):
            str(report)
        for _ in range(12):
            losses.append(model(torch.rand(4096, 16)).sum())
    assert (report.status, report.holders[0].chain) == ("growth", "losses[*] → graph")
    assert ".item()" in report.remedy
    assert report.kept_bytes == pytest.approx(12 * 256 * KIB, rel=0.01)
    (trace,) = (tmp_path / "traces").iterdir()
    assert json.loads(trace.read_text().partition("\n")[0])["attached"]


def test_a_block_can_name_its_steps():
    rows = []
    torchleak.step()
    with torchleak.watch() as report:
        for _ in range(8):
            rows.append(bytearray(256 * KIB))
            torchleak.step()
    assert (report.status, report.steps, report.holders[0].chain) == ("growth", 8, "rows[*]")


def test_a_block_without_steps_has_its_peak_and_what_it_kept():
    older = block()
    with torchleak.watch() as report:
        torch.empty(1024 * KIB)
        table = {"weights": block()}
    assert (report.status, report.peak_bytes, report.kept_bytes) == ("inconclusive", 4096 * KIB, 256 * KIB)
    assert "256 KiB  table['weights']" in str(report)
    assert "torchleak.step()" in report.reason
    assert older.shape == table["weights"].shape


class Cache(torch.utils.data.Dataset):
    def __init__(self):
        self.decoded = {}

    def __len__(self):
        return 24

    def __getitem__(self, index):
        return self.decoded.setdefault(index, block())[:4].clone()


def test_a_workers_growth_is_found():
    loader = torch.utils.data.DataLoader(Cache(), num_workers=1, multiprocessing_context="fork")
    with torchleak.watch() as report:
        collections.deque(loader, maxlen=0)
    assert report.status == "growth"
    assert report.holders[0].chain.endswith("decoded[*]")


def test_an_older_worker_that_gains_memory_is_no_pass():
    options = {"num_workers": 1, "multiprocessing_context": "fork", "persistent_workers": True}
    decoded = []
    loader = torch.utils.data.DataLoader(range(8), collate_fn=lambda _: decoded.append(block()), **options)
    list(loader)
    with pytest.raises(torchleak.Error, match="a DataLoader worker gained"):
        torchleak.assert_no_growth(lambda: list(loader), steps=24)


def test_an_interrupted_block_is_reported():
    with pytest.raises(KeyboardInterrupt), torchleak.watch() as report:
        raise KeyboardInterrupt(block())
    assert report.kept_bytes == 256 * KIB


def test_the_programs_modes_see_nothing():
    class Counting(torch.overrides.TorchFunctionMode):
        calls = 0

        def __torch_function__(self, function, types, arguments=(), options=None):
            self.calls += 1
            return function(*arguments, **options or {})

    with Counting() as mode:
        torchleak.assert_no_growth(block, steps=4)
    assert mode.calls == 4


def test_it_measures_from_another_thread():
    kept, errors = [], []
    thread = threading.Thread(target=lambda: errors.append(growth_of(lambda: kept.append(block()))))
    thread.start()
    thread.join()
    assert errors[0].report.bytes_per_step == 256 * KIB


def test_a_thread_that_is_inside_its_optimizer_outlives_the_block():
    optimizer = torch.optim.SGD([torch.nn.Parameter(block())], lr=0.1)
    register = sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook
    is_inside, may_go_on = threading.Event(), threading.Event()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        with torchleak.watch():
            handles = [register(lambda *_: (is_inside.set(), may_go_on.wait())), register(lambda *_: None)]
            step = pool.submit(optimizer.step)
            is_inside.wait()
        may_go_on.set()
        assert step.exception() is None
    for handle in handles:
        handle.remove()


def state():
    hooks = getattr(sys.modules["torch.optim.optimizer"], "_global_optimizer_post_hooks", {})
    return [
        *(
            dict(vars(owner))
            for owner in (torch.autograd, torch.cuda.CUDAGraph, torch.utils.data._DatasetKind)
        ),
        *map(list, (hooks, gc.callbacks, sys.meta_path, sorted(os.listdir("/proc/self/fd")))),
        *(dict(os.environ), gc.isenabled(), threading.active_count(), torch.get_rng_state().tolist()),
    ]


@pytest.mark.parametrize("error", [KeyError("batch"), KeyboardInterrupt()], ids=repr)
def test_a_step_that_raises_leaves_the_process_as_it_was(error, tmp_path, monkeypatch):
    monkeypatch.setattr("torchleak._scratch.PARENT", str(tmp_path))
    calls = iter(range(6))

    def step():
        if next(calls) == 5:
            raise error

    torchleak.assert_no_growth(int)
    before = state()
    with pytest.raises(type(error)) as raised:
        torchleak.assert_no_growth(step)
    assert raised.value is error
    assert state() == before
    assert list(tmp_path.iterdir()) == []
    if sys.version_info >= (3, 11) and isinstance(error, Exception):
        assert error.__notes__ == ["torchleak: raised in call 6 of 20 of `step`"]


def test_nested_use_is_refused_and_spoils_nothing():
    kept = []
    with torchleak.watch() as report:
        for _ in range(8):
            kept.append(block())
            for inner in (torchleak.assert_no_growth, torchleak.assert_freed):
                with pytest.raises(
                    torchleak.Error, match=r"cannot start while torchleak.watch\(\) is measuring"
                ):
                    inner(block)
    assert report.bytes_per_step == 256 * KIB


async def never_run():
    block()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((None,), TypeError, "must be a function"),
        ((never_run,), TypeError, "returned a coroutine"),
        ((int, 3), ValueError, "at least 4"),
        ((int, 20.0), ValueError, "whole number"),
    ],
)
def test_what_could_only_pass_is_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        torchleak.assert_no_growth(*arguments)


def test_a_failed_allocation_is_explained():
    with pytest.raises(RuntimeError, match="allocate"), torchleak.watch() as report:
        torch.empty(1 << 60, dtype=torch.uint8)
    assert report.json["processes"][0]["out_of_memory"]["requested_bytes"] == 1 << 60
    with torchleak.watch() as report:
        block()
    assert report.json["processes"][0]["out_of_memory"] is None


def test_a_file_is_not_taken_for_one_whose_name_was_freed():
    def file_reported_for(name):
        program = {"torch": torch, "kept": []}
        exec(compile("def step(): kept.append(torch.rand(1 << 16))", name, "exec"), program)
        return growth_of(program.pop("step"), steps=6).report.allocations[0].path

    first = f"/scripts/{0:06}.py"
    address = id(first)
    assert file_reported_for(first) == first
    # The latest measurement keeps its files' names.
    file_reported_for("/between.py")
    gc.collect()
    del first
    names = [f"/scripts/{number:06}.py" for number in range(1, 100_000)]
    second = next((name for name in names if id(name) == address), None)
    if second is None:
        pytest.skip("Python did not use the address again")
    assert file_reported_for(second) == second
