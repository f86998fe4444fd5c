"""What was recorded is judged however the job ends."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from waiting import wait_until

LEAK = "history.append(out.detach())"
WAITING = f"{LEAK}\nif step == 6:\n    open('ready', 'w').write(str(os.getpid()))\n    time.sleep(600)"


def survivors(project):
    def works_here(entry):
        try:
            return (entry / "cwd").readlink() == project.root
        except OSError:
            return False

    return [entry.name for entry in Path("/proc").iterdir() if entry.name.isdecimal() and works_here(entry)]


def start(project, jobs, subcommand="run", wrapper=(), **streams):
    """Returns once the job waits in its seventh step."""
    command = [
        *wrapper,
        jobs.executable,
        subcommand,
        "--format",
        "json",
        "--output",
        "report.json",
        "--",
        "python",
        "train.py",
    ]
    torchleak = subprocess.Popen(command, cwd=project.root, env=project.environment(jobs.env), **streams)
    ready = project.root / "ready"
    wait_until(lambda: ready.exists() and ready.read_text())
    return torchleak


def judged(project):
    report = json.loads((project.root / "report.json").read_text())
    assert [(process["status"], process["steps"]) for process in report["processes"]] == [("growth", 7)]
    assert survivors(project) == []
    return report


def test_killed_as_when_memory_runs_out(project, jobs, training):
    training(WAITING, "import os, time")
    torchleak = start(project, jobs)
    os.kill(int((project.root / "ready").read_text()), signal.SIGKILL)
    assert torchleak.wait(120) == 1
    report = judged(project)
    assert (report["command"]["signal"], report["processes"][0]["complete"]) == (signal.SIGKILL, False)


def test_a_process_that_the_command_leaves_goes_on(project, jobs, training):
    upload = "(until [ -e go ]; do sleep 0.1; done; echo done > uploaded) > /dev/null 2>&1 &"
    training(setup=f"import os; os.system({upload!r})")
    assert "left 1 of its processes running" in jobs.report("run")["result"].stderr
    project.write("go", "")
    wait_until((project.root / "uploaded").exists)


def test_ctrl_c_on_a_terminal_reaches_the_job_once(project, jobs, training):
    handler = (
        "def stop(*_):\n    open('signals', 'a').write('x')\n    time.sleep(1)\n    raise KeyboardInterrupt"
    )
    training(WAITING, f"import os, signal, time\n{handler}\nsignal.signal(signal.SIGINT, stop)")
    keyboard, terminal = pty.openpty()
    torchleak = start(project, jobs, wrapper=["setsid", "--ctty", "--wait"], stdin=terminal)
    os.write(keyboard, b"\x03")
    assert torchleak.wait(120) == 1
    assert judged(project)["command"]["signal"] == signal.SIGINT
    assert (project.root / "signals").read_text() == "x"


def test_a_signal_to_torchleak_is_passed_on_and_ends_verify(project, jobs, training):
    training(WAITING.replace(".detach()", ""), "import os, time")
    torchleak = start(project, jobs, "verify")
    torchleak.terminate()
    assert torchleak.wait(120) == 1
    report = judged(project)
    assert (report["command"]["signal"], report["summary"]["runs"]) == (signal.SIGTERM, 1)
    assert report["findings"][0]["verdict"]["fix_untested"] == "torchleak was interrupted"


def test_the_job_does_not_outlive_a_killed_torchleak(project, jobs, training, tmp_path_factory):
    training(WAITING, "import os, time")
    jobs.env["TMPDIR"] = str(tmp_path_factory.mktemp("scratch"))
    torchleak = start(project, jobs)
    torchleak.kill()
    assert torchleak.wait(120) == -signal.SIGKILL
    wait_until(lambda: not survivors(project))


@pytest.mark.parametrize(("step", "status", "exit_status"), [(1, "inconclusive", 2), (6, "growth", 1)])
def test_a_failure_is_the_commands_own(jobs, training, step, status, exit_status):
    training(f"{LEAK}\nassert step < {step}, 'diverged'")
    report = jobs.report("run", "--quiet")
    assert (report["processes"][0]["status"], report["result"].returncode) == (status, exit_status)
    assert report["command"]["exit_status"] == 1
    assert "AssertionError: diverged\ntorchleak: the command exited with status 1" in report["result"].stderr


def test_the_disk_fills_up(project, jobs, training):
    # A limit on the size of files fails a write half-way, as a full disk does.
    body = f"""
        {LEAK}
        if step == 6:
            size = os.path.getsize(glob.glob('traces/*')[0])
            resource.setrlimit(resource.RLIMIT_FSIZE, (size + 20, size + 20))
        """
    training(body, "import glob, os, resource", steps=12)
    report = jobs.report("run", "--trace-dir", "traces")
    (process,) = report["processes"]
    assert (process["status"], process["steps"], process["complete"]) == ("growth", 7, False)
    assert report["command"]["exit_status"] == 0
    assert report["result"].stderr.count("the trace ends here") == 1
