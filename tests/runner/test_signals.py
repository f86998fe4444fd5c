"""Each signal reaches the program once, whoever sends it and whatever the agent is doing."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from waiting import wait_until

HARM = Path(__file__).resolve().parents[2] / "corpus/harm"
# It writes one byte for each delivery, and ends with its input.
COUNTING = """
    import os, signal, sys
    for number in signal.valid_signals() - {{signal.SIGKILL, signal.SIGSTOP}}:
        signal.signal(number, lambda *_: None)
    {setup}
    signal.set_wakeup_fd(os.open("signals", os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK))
    print(os.getpid(), flush=True)
    sys.stdin.read()
    """
# torchleak waits a fifth of this to see whether a signal was the whole job's.
SETTLING_SECONDS = 1


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


class Counting:
    def __init__(self, project, jobs, setup="", **options):
        project.write("count.py", COUNTING.format(setup=setup))
        self.log = project.root / "signals"
        self.torchleak = project.start(
            *("run", "--", "python", "count.py"),
            env=jobs.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
            **options,
        )
        self.pid = self.torchleak.pid
        self.program = int(self.torchleak.stdout.readline())
        wait_until(lambda: len(children_of(self.pid)) == 2)
        time.sleep(SETTLING_SECONDS)

    def settle(self, count):
        wait_until(lambda: len(self.log.read_bytes()) >= count)
        time.sleep(SETTLING_SECONDS)

    def finish(self, count):
        self.settle(count)
        self.torchleak.communicate(timeout=60)
        return list(self.log.read_bytes())


def to_each_process(pid, number):
    """As Slurm and systemd go through a cgroup."""
    for process in [pid, *children_of(pid)]:
        os.kill(process, number)


@pytest.mark.parametrize("setup", ["", "os.setpgrp()"])
@pytest.mark.parametrize("send", [os.kill, os.killpg, to_each_process])
def test_each_signal_arrives_once(project, jobs, send, setup):
    numbers = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGALRM, signal.SIGRTMIN]
    job = Counting(project, jobs, setup)
    for number in numbers:
        send(job.pid, number)
    assert sorted(job.finish(len(numbers))) == sorted(numbers)


def test_a_second_signal_is_not_taken_for_the_first(project, jobs):
    job = Counting(project, jobs)
    for count, send in enumerate([os.killpg, os.kill, os.kill, os.killpg], 1):
        send(job.pid, signal.SIGTERM)
        job.settle(count)
    assert job.finish(4) == [signal.SIGTERM] * 4


def test_a_signal_that_torchleak_inherits_as_ignored_still_reaches_a_handler(project, jobs):
    job = Counting(project, jobs, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    os.kill(job.pid, signal.SIGHUP)
    assert job.finish(1) == [signal.SIGHUP]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_job_is_suspended_and_continued(project, jobs, send):
    job = Counting(project, jobs, "signal.signal(signal.SIGTSTP, signal.SIG_DFL)")
    send(job.pid, signal.SIGTSTP)
    wait_until(lambda: state_of(job.pid) == state_of(job.program) == "T")
    send(job.pid, signal.SIGCONT)
    assert job.finish(1) == [signal.SIGCONT]


def test_a_job_that_handles_ctrl_z_goes_on(project, jobs):
    job = Counting(project, jobs)
    os.killpg(job.pid, signal.SIGTSTP)
    assert job.finish(1) == [signal.SIGTSTP]


def test_ctrl_c_outlasts_a_thread_that_runs_shell_commands(jobs, training):
    """system() saves the handler of SIGINT, and here it puts it back after the sample that it began in."""
    setup = """
        import gc, os, signal, threading, time
        # A suite that a shell starts in the background inherits SIGINT as ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        command = "touch began; until [ -e go ]; do sleep 0.05; done"
        monitor = threading.Thread(target=os.system, args=[command])
        class Garbage:
            def __del__(self):
                monitor.start()
                while not os.path.exists("began"):
                    time.sleep(0.05)
        gc.disable()
        garbage = Garbage()
        garbage.itself = garbage
        del garbage
        """
    body = """
        # Only a rise makes a sample collect.
        history.append(x)
        if step == 4:
            open("go", "w").close()
            monitor.join()
        if step == 6:
            os.kill(os.getpid(), signal.SIGINT)
        """
    training(body, setup)
    assert jobs.report("run")["command"]["signal"] == signal.SIGINT


def test_a_search_by_name_finds_the_witness_only_with_the_command(project, jobs):
    job = Counting(project, jobs)
    (witness,) = set(children_of(job.pid)) - {job.program}
    names = [Path(f"/proc/{witness}/{file}").read_text().rstrip("\0\n") for file in ("comm", "cmdline")]
    job.finish(0)
    assert names == ["signal-witness", "signal-witness python count.py"]


@pytest.mark.parametrize(
    ("driver", "program", "answer"),
    [("press_ctrl_c.py", "ctrl_c.py", "interrupted"), ("send_sigterm.py", "sigterm.py", "SIGTERMs: 1")],
)
def test_from_a_terminal_and_a_scheduler(project, jobs, driver, program, answer):
    shutil.copytree(HARM, project.root, dirs_exist_ok=True)
    command = ["python", driver, jobs.executable, "run", "--", "python", program]
    output = subprocess.check_output(command, cwd=project.root, env=project.environment(jobs.env), text=True)
    assert output.strip() == answer


@pytest.mark.parametrize("subcommand", ["run", "verify"])
def test_what_a_handler_raises_is_never_lost_in_the_agent(project, jobs, subcommand):
    """The garbage is freed by samples alone, so its finalizer raises the signal in the middle of one."""
    project.write(
        "train.py",
        """
        import gc, os, signal, torch

        class Preempted(Exception):
            pass

        def on_signal(*_):
            raise Preempted

        class Garbage:
            def __del__(self):
                os.kill(os.getpid(), signal.SIGUSR1)

        signal.signal(signal.SIGUSR1, on_signal)
        gc.disable()
        model, history, caught = torch.nn.Linear(16, 16), [], 0
        for step in range(8):
            history.append(model(torch.rand(64, 16)).exp().mean())
            if step in (1, 2, 3):
                garbage = Garbage()
                garbage.itself = garbage
                del garbage
            try:
                model(torch.rand(64, 16)).sum().backward()
            except Preempted:
                caught += 1
        print("caught", caught)
        """,
    )
    report = jobs.report(subcommand)
    assert "caught 3" in report["result"].stderr
    assert report["processes"][0]["steps"] == 8
    assert report["processes"][0]["status"] != "inconclusive"
