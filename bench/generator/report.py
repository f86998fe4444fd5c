"""The figures of a set of outcomes, and the folder of shrunk programs."""

from collections import Counter
from pathlib import Path

from generator.checker import write_files
from generator.draft import lines
from generator.judging import Disagreement, Outcome
from generator.shrinking import OF_EDITS, Group


def figures(outcomes: list[Outcome]) -> str:
    verdicts = Counter(outcome.seen.verdict for outcome in outcomes)
    wrong = Counter(disagreement for outcome in outcomes for disagreement in outcome.disagreements())
    leaks = verdicts["leak"]
    found = leaks - wrong[Disagreement.MISSED_LEAK]
    rows = [
        f"{len(outcomes)} programs: {leaks} leak, {verdicts['clean']} clean, {verdicts['data']} data, "
        f"{verdicts['raises']} raise",
        f"leaks found: {found} of {leaks}" + (f" ({found / leaks:.1%})" if leaks else ""),
        f"{Disagreement.REPEATED_WARNING.value}: {wrong[Disagreement.REPEATED_WARNING]}",
    ]
    for verdict in ("clean", "data"):
        false = [bad for each in outcomes if each.seen.verdict == verdict and (bad := each.false_findings())]
        errors = sum(any(finding.severity == "error" for finding in findings) for findings in false)
        rows.append(f"{verdict} programs with a false finding: {len(false)}, of which {errors} with an error")
    others = sum(each.seen.verdict == "data" and each.findings != each.false_findings() for each in outcomes)
    rows.append(f"data programs with a warning that claims no graph: {others}")
    if edited := sum(outcome.edited is not None for outcome in outcomes):
        rows.append(
            f"edited programs: {edited}; " + "; ".join(f"{each.value}: {wrong[each]}" for each in OF_EDITS)
        )
    return lines(*rows)


def folder_name(rank: int, group: Group) -> str:
    return f"{rank:03}-{group.disagreement.value.replace(' ', '-')}"


def listing(groups: list[Group]) -> str:
    return lines(
        *(
            f"{group.count:4}  {folder_name(rank, group)}  {group.parts()}"
            for rank, group in enumerate(groups, 1)
        )
    )


def explanation(outcome: Outcome) -> str:
    after = outcome.seen_edited
    return lines(
        f"torch: {outcome.seen.verdict}: {outcome.seen.reason}",
        *(f"torchleak: {finding}" for finding in outcome.findings),
        f"torch, after the edits: {after.verdict}: {after.reason}" if after else "",
    )


def keep(folder: Path, groups: list[Group]) -> None:
    for rank, group in enumerate(groups, 1):
        outcome = group.smallest
        # The suffix keeps the edited text out of a check of the folder.
        edited = {f"{name}.edited": text for name, text in (outcome.edited or {}).items()}
        why = {"why.txt": lines(group.parts(), explanation(outcome)) + "\n"}
        write_files(folder / folder_name(rank, group), outcome.program.files | edited | why)
