"""`report --compare`, on made-up traces and on stored ones."""

import itertools
import json
import random
import shutil
from pathlib import Path

import pytest
from made_up_traces import KIB, MIB, Kept, trace_of

TESTS = Path(__file__).resolve().parent.parent
RELEASED = TESTS / "stored/release-0.1/traces"
STATUS = {"same": 0, "better": 0, "worse": 1, "inconclusive": 2}
LEAK = Kept("history[*]", 10, MIB)
SMALL = Kept("names[*]", 12, 8 * KIB)
WORKER = {"pid": 99, "extra": [{"type": "worker", "parent": 7}]}


def failure(step):
    """The options of a run that dies in that step."""
    record = {"type": "out_of_memory", "requested": 64 * MIB, "count": 1, "live": MIB, "allocated": 2**40}
    return {"steps": step - 1, "extra": [record]}


@pytest.fixture
def write(project):
    def write_both(before, after):
        for name, traces in (("before", before), ("after", after)):
            shutil.rmtree(project.root / name, ignore_errors=True)
            for number, content in enumerate([traces] if isinstance(traces, bytes) else traces):
                project.write(f"{name}/{number}.jsonl", content)

    return write_both


@pytest.fixture
def compare(project, write):
    def comparison_of(before, after):
        write(before, after)
        result = project.run("report", "after", "--compare", "before", "--format", "json")
        comparison = json.loads(result.stdout)["comparison"]
        assert result.returncode == STATUS[comparison["change"]]
        return comparison

    return comparison_of


def fates(pair):
    return {holder["chain"]: holder["change"] for holder in pair["holders"]}


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        pytest.param(trace_of(), trace_of(SMALL), id="a leak"),
        pytest.param(trace_of(SMALL), trace_of(SMALL._replace(size=12 * KIB)), id="a faster leak"),
        pytest.param(trace_of(LEAK), trace_of(LEAK, SMALL), id="a small leak beside a large one"),
        pytest.param(
            trace_of(LEAK), trace_of(LEAK, heap=lambda step: step * MIB), id="a leak of another kind"
        ),
        pytest.param(trace_of(), trace_of(work=lambda step: 8 * MIB), id="a higher peak"),
        pytest.param(trace_of(), trace_of(work=lambda step: (4 if step > 1 else 40) * MIB), id="in set-up"),
        pytest.param(trace_of(steps=200), trace_of(SMALL, steps=20), id="in a shorter run"),
        pytest.param(trace_of(steps=20), trace_of(SMALL, steps=200), id="in a longer run"),
        pytest.param(trace_of(clock="backward", steps=30), trace_of(SMALL), id="by another clock"),
        pytest.param(trace_of(), trace_of(**failure(20)), id="out of memory"),
        pytest.param(trace_of(), [trace_of(), trace_of(LEAK, **WORKER)], id="in a worker"),
        pytest.param(
            trace_of(LEAK._replace(blocks=lambda step: step % 20)),
            trace_of(LEAK),
            id="a pile that is no longer emptied",
        ),
    ],
)
def test_a_regression_is_worse_and_its_fix_is_better(compare, good, bad):
    assert compare(good, bad)["change"] == "worse"
    assert compare(bad, good)["change"] == "better"


def test_holders_are_matched_across_folders_lines_and_indexes(compare):
    kept = [Kept("hooks[2].outputs[*]", 10, MIB), Kept("cache[*]", 11, MIB), Kept("losses[*]", 12, MIB)]
    moved = [Kept("hooks[3].outputs[*]", 21, MIB), Kept("cache[*]", 22, 3 * MIB), Kept("rows[*]", 10, MIB)]
    (pair,) = compare(trace_of(*kept, folder="/old"), trace_of(*moved, folder="/new"))["processes"]
    assert fates(pair) == {
        "rows[*]": "new",
        "cache[*]": "larger",
        "losses[*]": "gone",
        "hooks[3].outputs[*]": "same",
    }
    assert pair["growth"] == [{"memory": "tensors", "change": "worse", "before": 3 * MIB, "after": 5 * MIB}]


def test_a_leak_too_small_to_show_in_the_total_is_named_by_its_line(compare):
    (pair,) = compare(trace_of(LEAK), trace_of(LEAK._replace(line=12), SMALL._replace(line=10)))["processes"]
    assert pair["reason"] == "beside the old growth, it now keeps 8.0 KiB a step from train.py:10"
    halves = [LEAK._replace(line=line, size=MIB // 2) for line in (10, 11)]
    assert compare(trace_of(LEAK), trace_of(*halves))["change"] == "same"


def test_the_same_leak_in_a_longer_run_is_no_worse(project, compare):
    (pair,) = compare(trace_of(LEAK, steps=20), trace_of(LEAK._replace(line=30), steps=200))["processes"]
    assert (pair["change"], pair["common_steps"]) == ("same", 20)
    assert pair["peaks"] == [{"memory": "tensors", "change": "same", "before": 32 * MIB, "after": 32 * MIB}]
    result = project.run("report", "after", "--compare", "before", "--format", "concise")
    assert result.stdout.splitlines()[1:] == [
        "rank 0: same: it still grows, but no faster",
        "no worse than before, but memory still grows",
    ]


@pytest.mark.parametrize(
    ("blocks", "when_longer"),
    [
        pytest.param(lambda step: max(0, step - 100), "inconclusive", id="a late leak"),
        pytest.param(lambda step: min(step, 30), "same", id="a buffer that fills"),
    ],
)
def test_one_program_in_runs_of_different_length_is_neither_worse_nor_better(compare, blocks, when_longer):
    short, long = (trace_of(LEAK._replace(blocks=blocks), steps=steps) for steps in (20, 200))
    assert compare(short, long)["change"] == when_longer
    assert compare(long, short)["change"] == "inconclusive"


def test_batches_of_random_size_are_not_worse(compare):
    def run(seed):
        sizes = random.Random(seed).choices([1, 2, 3, 4, 6, 16], [8, 8, 6, 4, 2, 1], k=41)
        totals = list(itertools.accumulate(sizes))
        return trace_of(LEAK._replace(blocks=totals.__getitem__), work=lambda step: 4 * MIB * sizes[step])

    changes = {compare(run(one), run(other))["change"] for one, other in itertools.permutations(range(6), 2)}
    assert changes <= {"same", "inconclusive"}


def test_a_rare_large_batch_is_no_higher_peak_but_larger_batches_are(compare):
    def run(scale, largest):
        sizes = [*random.Random(largest).choices([4, 6, 8, 12], k=40), largest]
        return trace_of(work=lambda step: scale * MIB * sizes[step])

    (pair,) = compare(run(1, 20), run(1, 44))["processes"]
    assert (pair["change"], pair["reason"].endswith("which could be chance")) == ("same", True)
    assert compare(run(1, 20), run(2, 22))["change"] == "worse"


def test_a_drift_of_the_heap_just_past_the_limit_is_not_worse(compare):
    under, over = (trace_of(steps=100, heap=lambda step, rate=rate: step * rate * KIB) for rate in (38, 46))
    comparison = compare(under, over)
    assert comparison["before"]["processes"][0]["status"] == "no-growth"
    assert comparison["processes"][0]["growth"][0]["change"] == "inconclusive"


def test_nor_is_it_in_a_worker(compare):
    def run(rate):
        return [trace_of(), trace_of(steps=100, heap=lambda step: step * rate * KIB, **WORKER)]

    assert [compare(run(rate), run(46))["change"] for rate in (38, 0)] == ["inconclusive", "worse"]


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (trace_of(LEAK), trace_of(steps=2), "the later run is inconclusive: only 2 steps"),
        (trace_of(steps=2), trace_of(LEAK), "the earlier run is inconclusive: only 2 steps"),
        (trace_of(LEAK), trace_of().replace(b'"step":5', b'"step":1'), "damaged"),
        (trace_of(LEAK), [trace_of(), b""], "empty or unreadable"),
        (trace_of(LEAK), trace_of(steps=20, end=False), "was killed"),
        (
            trace_of(LEAK),
            trace_of(LEAK, steps=90, clock="loop", work=lambda step: MIB),
            "count steps differently",
        ),
        (trace_of(), trace_of(LEAK, steps=30, clock="loop", work=lambda step: 0, end=False), "equally far"),
        (trace_of(LEAK), trace_of(extra=[{"type": "device"}]), "CUPTI did not start"),
        (trace_of(LEAK, steps=10), trace_of(LEAK, **failure(30)), "not seen to get that far"),
        (trace_of(LEAK, **failure(30)), trace_of(LEAK, steps=10), "not seen to get that far"),
        ([trace_of(LEAK, rank=rank, world=2) for rank in (0, 1)], trace_of(world=2), "left no trace"),
        ([trace_of(), trace_of(LEAK, rank=1)], trace_of(), "this process is only in the"),
        (
            [trace_of(), trace_of(LEAK, **WORKER)],
            trace_of(steps=8),
            "did not measure this process for as long",
        ),
    ],
    ids=range(13),
)
def test_without_evidence_it_is_inconclusive(compare, before, after, reason):
    comparison = compare(before, after)
    assert comparison["change"] == "inconclusive"
    assert any(reason in pair["reason"] for pair in comparison["processes"])


def test_a_worse_rank_outweighs_a_better_one_and_one_that_says_nothing(compare):
    before = [trace_of(LEAK), trace_of(rank=1), trace_of(rank=2)]
    after = [trace_of(SMALL, rank=2), trace_of(rank=1, steps=2), trace_of()]
    comparison = compare(before, after)
    assert comparison["change"] == "worse"
    assert [pair["change"] for pair in comparison["processes"]] == ["better", "inconclusive", "worse"]


def test_nodes_have_runs_of_their_own(compare):
    nodes = [trace_of(rank=rank, world=2, run=f"node {rank}") for rank in (0, 1)]
    assert compare(nodes, nodes)["change"] == "same"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("after --compare missing", "missing: No such file"),
        ("missing --compare after", "missing: No such file"),
        ("after --compare .", ". holds no traces"),
        ("after --compare before", "before holds the traces of several runs"),
        ("before --compare after", "before holds the traces of several runs"),
    ],
)
def test_a_folder_that_is_not_one_run_is_refused(project, write, arguments, message):
    write([trace_of(run="monday"), trace_of(run="tuesday")], trace_of())
    result = project.run("report", *arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("after", "before", "change"),
    [
        ("tensors", "steady", "worse"),
        ("hooks", "steady", "worse"),
        ("verify/run-2", "verify", "better"),
        ("killed", "killed", "same"),
    ],
)
def test_traces_of_release_0_1(compare, after, before, change):
    traces = [[path.read_bytes() for path in (RELEASED / one).glob("*.jsonl")] for one in (before, after)]
    assert compare(*traces)["change"] == change


@pytest.mark.parametrize(
    ("good", "bad", "memory"),
    [("pool-level", "pool-live", "gpu-memory"), ("pool-level", "pool-pending", "pending-frees")],
)
def test_recordings_of_a_gpu(compare, good, bad, memory):
    good, bad = ((TESTS / f"traces/h100/runs/{name}.jsonl").read_bytes() for name in (good, bad))
    (pair,) = compare(good, bad)["processes"]
    assert [row["memory"] for row in pair["growth"] if row["change"] == "worse"] == [memory]
    assert [compare(bad, other)["change"] for other in (good, bad)] == ["better", "same"]


def test_every_form_has_the_later_run_and_keeps_text_as_text(project, write):
    write(trace_of(Kept("\x1b[2J<script>[*]", 4, KIB * 64)), trace_of(LEAK))
    text = project.run("report", "after", "--compare", "before", "--html", "page.html").stdout
    assert text.startswith(project.run("report", "after").stdout)
    assert "64.0 KiB → 0 B  \ufffd[2J<script>[*]  gone" in text
    page = (project.root / "page.html").read_text()
    assert ("<script>" in page, page.count("<svg"), "worse than before" in page) == (False, 2, True)
    alone, both = (
        json.loads(project.run("report", "after", "--format", "json", *more).stdout)
        for more in ([], ["--compare", "before"])
    )
    assert both == {**alone, "comparison": both["comparison"]}
