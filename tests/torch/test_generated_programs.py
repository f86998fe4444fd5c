"""Holds `check` to what real torch does with generated programs. bench/generated.py shrinks a failure."""

import os
import sys
from pathlib import Path

import pytest
from generator.checker import Checker
from generator.judging import Disagreement, Judge, balanced_sample
from generator.oracle import Oracle
from generator.programs import from_recipe
from generator.report import explanation

TORCHLEAK = Path(os.environ.get("TORCHLEAK", Path(__file__).resolve().parents[2] / "build/bin/torchleak"))
SEED, COUNT = 0, 300


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    with Oracle(Path(sys.executable), tmp_path_factory.mktemp("verdicts")) as started:
        yield started


@pytest.fixture(scope="module")
def outcomes(oracle):
    return Judge(oracle, Checker(TORCHLEAK)).judge(balanced_sample(oracle, SEED, COUNT))


def described(outcomes, disagreement):
    return [
        f"{outcome.program.recipe}\n{explanation(outcome)}"
        for outcome in outcomes
        if disagreement in outcome.disagreements()
    ]


@pytest.mark.parametrize(
    ("recipe", "verdict"),
    [
        ({}, "leak"),
        ({"task": "train", "container": "sum +="}, "leak"),
        ({"gradients": "eval() only"}, "leak"),
        ({"gradients": "no_grad around the keeping"}, "leak"),
        ({"gradients": "no_grad around the keeping", "container": "sum +="}, "clean"),
        ({"ending": "item"}, "clean"),
        ({"bound": "slice"}, "clean"),
        ({"reset": "every few steps"}, "clean"),
        ({"task": "train on the episode"}, "clean"),
        ({"ending": "detach"}, "data"),
        ({"source": "frozen"}, "data"),
        ({"mechanism": "collected in a hook", "ending": "detach"}, "data"),
        ({"mechanism": "collected in a hook", "ending": "detach", "task": "train"}, "leak"),
        ({"mechanism": "collected in a hook", "task": "train on the episode"}, "clean"),
        ({"mechanism": "collected in a hook", "value": "norm", "ending": "detach", "task": "train"}, "data"),
        ({"mechanism": "hook on each step"}, "leak"),
        ({"mechanism": "hook on each step", "lifetime": "removed"}, "clean"),
        ({"mechanism": "hidden state", "task": "sum gradients with retain_graph"}, "leak"),
        ({"mechanism": "hidden state", "task": "train on each window"}, "clean"),
    ],
    ids=str,
)
def test_the_oracle_knows_the_textbook_cases(oracle, recipe, verdict):
    program = from_recipe(recipe)
    assert program.recipe == recipe
    assert oracle.observe(program.files).verdict == verdict


def test_every_program_runs(outcomes):
    raising = described(outcomes, Disagreement.PROGRAM_RAISES)
    assert not raising, "\n\n".join(raising)


def test_a_batch_has_the_findings_of_single_checks(outcomes):
    for outcome in outcomes[::15]:
        assert Checker(TORCHLEAK).check([outcome.program.files]) == [outcome.findings]


def test_no_warning_is_false(outcomes):
    false = described(outcomes, Disagreement.FALSE_WARNING)
    assert not false, "\n\n".join(false)


def test_nine_in_ten_leaks_are_found(outcomes):
    leaks = sum(outcome.seen.verdict == "leak" for outcome in outcomes)
    missed = described(outcomes, Disagreement.MISSED_LEAK)
    assert len(missed) <= leaks / 10, "\n\n".join(missed)
