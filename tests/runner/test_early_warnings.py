"""What `run` says about growth while the job still runs."""

import json
import subprocess
import sys

import pytest
from made_up_traces import MIB, Kept, trace_of

# It stands in for the agent: it writes the first trace, waits for a line of input, and writes the second.
REPLAY = """
import json, os, shutil, sys
plan = json.load(open(os.environ["TORCHLEAK_PLAN"]))
for name in sorted(os.listdir("first")):
    shutil.copy(f"first/{name}", f"{plan['trace_folder']}/{plan['run']}-{name}")
sys.stdin.readline()
for name in os.listdir("whole"):
    shutil.copy(f"whole/{name}", f"{plan['trace_folder']}/{plan['run']}-{name}")
"""
BUFFER = Kept("recent[*]", 10, 16 * MIB, lambda step: min(step, 40))


def run_until_warned(job):
    """Gives the lines of standard error that warn, and standard output."""
    with job:
        warnings = [next((line for line in job.stderr if "grows, as of" in line), "")]
        job.stdin.close()
        warnings += [line for line in job.stderr if "grows, as of" in line]
        return warnings, job.stdout.read()


def start(project, *arguments, env=None):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return project.start("run", *arguments, env=env, text=True, **pipes)


def replay(project, first, whole, *options):
    for folder, traces in (("first", first), ("whole", whole)):
        for number, content in enumerate(traces):
            project.write(f"{folder}/{number}.jsonl", content)
    # Should no warning come, the command still ends.
    return run_until_warned(start(project, *options, "--", "timeout", "100", sys.executable, "-c", REPLAY))


def test_a_real_job_is_told_once_while_it_runs(project, jobs, training):
    training(
        """
        history.append(out)
        if step >= 100 and select.select([sys.stdin], [], [], 0.1)[0]:
            break
        """,
        setup="import select, sys",
        steps=1000,
    )
    job = start(project, "--format", "json", "--", "python", "train.py", env=jobs.env)
    (warning,), output = run_until_warned(job)
    (recorded,) = json.loads(output)["early_warnings"]
    assert warning == (
        f"torchleak: warning: rank 0 grows, as of step {recorded['step']}: tensors grow by 256 KiB a step, "
        "and the garbage collector does not free them; allocated at train.py:9; "
        "held by history[*] (a global of train.py)\n"
    )
    assert (recorded["holder"], recorded["outcome"], job.returncode) == ("history[*]", "confirmed", 1)


@pytest.mark.parametrize(
    ("whole", "note"),
    [
        (trace_of(BUFFER, steps=120), "is withdrawn: over the whole run, that memory did not keep growing."),
        (trace_of(BUFFER, steps=30, extra=[{"type": "problem"}]), "is not confirmed by the whole run."),
    ],
    ids=["a buffer that filled", "inconclusive"],
)
def test_the_report_corrects_a_warning(project, whole, note):
    first = trace_of(BUFFER, steps=30, end=False)
    warnings, output = replay(project, [first], [whole], "--format", "concise", "--html", "page.html")
    sentence = f"The warning at step 30 about recent[*] in rank 0 {note}"
    assert (len(warnings), output.splitlines()[1:]) == (1, [f"note: {sentence}"])
    assert sentence in (project.root / "page.html").read_text()


def test_what_may_be_harmless_is_left_to_the_report(project):
    """The traces are looked at in turn, so the last one's warning shows that the others have had theirs."""
    jobs = [
        ([Kept("filling[*]", 10, 4 * MIB)], {}),
        ([Kept("warm_up[*]", 10, 64 * MIB)], {"steps": 10}),
        ([Kept("loaded[*]", 10, 64 * MIB)], {"clock": "loop"}),
        ([Kept("features[*]", 10, 16 * MIB)], {"clock": "loop", "work": lambda step: 256 * MIB}),
        ([Kept("rollout[*]", 10, MIB, nodes=4)], {"clock": "loop"}),
        ([Kept("predictions[*]", 10, 16 * MIB)], {"level": 8000 * MIB}),
        ([Kept("\x1b[2Jlosses[*]", 10, MIB, nodes=4)], {}),
    ]
    traces = [trace_of(*kept, rank=rank, **{"steps": 24, **more}) for rank, (kept, more) in enumerate(jobs)]
    (warning,), output = replay(project, traces, traces, "--format", "concise")
    assert "rank 6 grows" in warning
    assert "held by \ufffd[2Jlosses[*]" in warning
    assert output.count("growth[unbounded]") == len(jobs)
