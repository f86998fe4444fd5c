"""Compares torchleak's findings and edits with torch's verdicts."""

from dataclasses import dataclass
from enum import Enum

from generator.checker import Checker, Finding
from generator.layout import Files
from generator.oracle import Observation, Oracle
from generator.programs import Program, from_seed


class Disagreement(Enum):
    PROGRAM_RAISES = "program raises"
    FALSE_WARNING = "false warning"
    MISSED_LEAK = "missed leak"
    REPEATED_WARNING = "several warnings for one leak"
    EDIT_RAISES = "edit raises"
    EDIT_CHANGES_WEIGHTS = "edit changes the weights"
    EDIT_LEAVES_LEAK = "edit leaves the leak"


@dataclass
class Outcome:
    program: Program
    seen: Observation
    findings: list[Finding]
    edited: Files | None = None
    seen_edited: Observation | None = None

    def false_findings(self) -> list[Finding]:
        if self.seen.verdict == "data":
            return [
                each for each in self.findings if each.rule.startswith("graph-") or "graph" in each.message
            ]
        return self.findings if self.seen.verdict == "clean" else []

    def disagreements(self) -> list[Disagreement]:
        leaks = self.seen.verdict == "leak"
        holds = {
            Disagreement.PROGRAM_RAISES: self.seen.verdict == "raises",
            Disagreement.FALSE_WARNING: bool(self.false_findings()),
            Disagreement.MISSED_LEAK: leaks and not self.findings,
            Disagreement.REPEATED_WARNING: leaks and len(self.findings) > 1,
        }
        if after := self.seen_edited:
            raises = after.verdict == "raises"
            holds[Disagreement.EDIT_RAISES] = raises
            holds[Disagreement.EDIT_CHANGES_WEIGHTS] = not raises and after.weights != self.seen.weights
            holds[Disagreement.EDIT_LEAVES_LEAK] = leaks and after.verdict == "leak"
        return [disagreement for disagreement, held in holds.items() if held]


def balanced_sample(oracle: Oracle, seed: int, count: int) -> list[Program]:
    """The seed's first programs that leak and its first that do not, in equal numbers."""
    room = {True: count // 2, False: count - count // 2}
    sample = []
    programs = from_seed(seed)
    while any(room.values()):
        program = next(programs)
        verdict = oracle.observe(program.files).verdict
        if verdict == "raises":
            # It takes any place, so that no bug of the generator goes unreported.
            room[room[True] > 0] -= 1
        elif room[verdict == "leak"]:
            room[verdict == "leak"] -= 1
        else:
            continue
        sample.append(program)
    return sample


@dataclass(frozen=True)
class Judge:
    oracle: Oracle
    checker: Checker
    tries_fixes: bool = False

    def judge(self, programs: list[Program]) -> list[Outcome]:
        findings = self.checker.check([program.files for program in programs])
        outcomes = [
            Outcome(program, self.oracle.observe(program.files), found)
            for program, found in zip(programs, findings, strict=True)
        ]
        if self.tries_fixes:
            self._try_fixes([each for each in outcomes if each.seen.verdict != "raises"])
        return outcomes

    def _try_fixes(self, outcomes: list[Outcome]) -> None:
        fixable = [each for each in outcomes if any(finding.has_edits for finding in each.findings)]
        edited = self.checker.fix([each.program.files for each in fixable])
        for outcome, files in zip(fixable, edited, strict=True):
            outcome.edited, outcome.seen_edited = files, self.oracle.observe(files)
