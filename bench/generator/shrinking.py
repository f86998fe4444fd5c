"""Reduces each disagreement to the parts that it needs, and groups those that need the same ones."""

from dataclasses import dataclass, field, replace

from generator.judging import Disagreement, Judge, Outcome
from generator.programs import Program, from_recipe

OF_EDITS = (Disagreement.EDIT_RAISES, Disagreement.EDIT_CHANGES_WEIGHTS, Disagreement.EDIT_LEAVES_LEAK)


@dataclass
class Group:
    disagreement: Disagreement
    smallest: Outcome
    count: int = 0

    def parts(self) -> str:
        recipe = self.smallest.program.recipe
        return "; ".join(f"{slot}: {part}" for slot, part in recipe.items()) or "the simplest program"


@dataclass
class Case:
    disagreement: Disagreement
    smallest: Outcome
    # The slots that have resisted since the last success. One success can free the others.
    needed: set[str] = field(default_factory=set)

    def open_slots(self) -> list[str]:
        # The late slots only arrange code, so they are the likeliest to go.
        return [slot for slot in reversed(self.smallest.program.recipe) if slot not in self.needed]

    def without(self, slot: str) -> Program:
        return from_recipe(
            {other: part for other, part in self.smallest.program.recipe.items() if other != slot}
        )


def shrink(judge: Judge, cases: list[Case]) -> None:
    """All cases take a step together, so that each step is one batch for the checker."""
    judged: dict[str, Outcome] = {}
    while trials := [(case, slots[0]) for case in cases if (slots := case.open_slots())]:
        candidates = [case.without(slot) for case, slot in trials]
        fresh = {key: program for program in candidates if (key := repr(program.recipe)) not in judged}
        judged.update(zip(fresh, judge.judge(list(fresh.values())), strict=True))
        for (case, slot), candidate in zip(trials, candidates, strict=True):
            outcome = judged[repr(candidate.recipe)]
            if case.disagreement in outcome.disagreements():
                case.smallest, case.needed = outcome, set()
            else:
                case.needed.add(slot)


def shrunk_groups(judge: Judge, outcomes: list[Outcome]) -> list[Group]:
    """The most frequent group comes first."""
    cases = [Case(disagreement, outcome) for outcome in outcomes for disagreement in outcome.disagreements()]
    shrink(replace(judge, tries_fixes=False), [case for case in cases if case.disagreement not in OF_EDITS])
    shrink(judge, [case for case in cases if case.disagreement in OF_EDITS])
    groups: dict[tuple[Disagreement, str], Group] = {}
    for case in cases:
        group = Group(case.disagreement, case.smallest)
        groups.setdefault((case.disagreement, group.parts()), group).count += 1
    return sorted(groups.values(), key=lambda group: (-group.count, group.parts()))
