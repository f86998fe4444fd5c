"""After `verify` the files are those of one plain run, and every run started from the same ones."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest
from folders import contents_of

HARM = Path(__file__).resolve().parents[2] / "corpus/harm"
LEAK = "history.append(out.exp().mean())"
# Each run prints the files that it finds, and then changes them in every way.
CHANGES = """
    import json, os, pathlib, shutil, subprocess, tempfile
    from folders import contents_of
    os.chdir("data")
    timed = ("kept", "touched", "overwritten", "rotated", "rotated/a", "checkpoint", "tree", "latest")
    times = {name: (os.lstat(name).st_mtime_ns, os.lstat(name).st_mode) for name in timed}
    print("found", json.dumps([contents_of(pathlib.Path()), times], default=bytes.hex, sort_keys=True))
    open("appended", "a").write("more")
    open("overwritten", "w").write("new")
    open("link", "r+").write("through")
    open("dangling", "w").write("made")
    open("new", "x").close()
    os.truncate("truncated", 1)
    os.remove("removed")
    os.rename("rotated", "rotated.old")
    os.makedirs("rotated/inner")
    shutil.rmtree("checkpoint")
    os.mkdir("partial")
    torch.save(torch.ones(2), "partial/weights.pt")
    os.rename("partial", "checkpoint")
    handle, name = tempfile.mkstemp(dir=".")
    os.write(handle, b"whole")
    os.replace(name, "replaced")
    os.symlink("kept", "new link")
    pathlib.Path("touched").touch()
    os.chmod("touched", 0o600)
    os.link("kept", "hard link")
    os.remove("latest")
    os.mkdir("latest")
    open("latest/new", "w").close()
    subprocess.run("echo child >> by-child && sed -i s/old/new/ edited", shell=True, check=True)
    subprocess.run("cp -r tree copy && mv tree/a moved && rm -r tree", shell=True, check=True)
    """
FILES = """
    kept touched appended overwritten linked truncated removed replaced edited
    rotated/a rotated/b/c checkpoint/a tree/a store/a
    """


def fill(folder):
    for name in FILES.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"old {name}")
    (folder / "link").symlink_to("linked")
    (folder / "dangling").symlink_to("nowhere")
    (folder / "latest").symlink_to(folder / "store")


def verdict_of(result):
    assert result.stdout, result.stderr
    return json.loads(result.stdout)["findings"][0]["verdict"]


def verify_through(wrapper, project, jobs):
    command = [
        *wrapper,
        jobs.executable,
        "verify",
        "--format",
        "json",
        "train.py",
        "--",
        "python",
        "train.py",
    ]
    environment = project.environment(jobs.env)
    return subprocess.run(
        command, cwd=project.root, env=environment, capture_output=True, text=True, check=False
    )


def test_the_checkpoint_is_that_of_a_plain_run(project, jobs):
    shutil.copy(HARM / "checkpoint.py", project.root / "train.py")
    environment = project.environment(jobs.env)
    output = subprocess.check_output(["python", "train.py"], cwd=project.root, env=environment, text=True)
    plain = (project.root / "model.pt").read_bytes()
    (project.root / "model.pt").unlink()
    result = jobs.run("verify", "--", "python", "train.py")
    assert (project.root / "model.pt").read_bytes() == plain
    assert "the parameters differ from update 2 on" in result.stdout
    assert result.stdout.startswith(output + "train.py:")


# The inner user namespace leaves torchleak no privilege, as an ordinary user has none.
UNPRIVILEGED = ["unshare", "--map-user=1000", "--map-group=1000"]
# With a mount inside it, no overlay can go on the project's folder.
WITH_A_MOUNT = ["unshare", "-rm", "sh", "-c", 'mount --bind data data && exec "$@"', "sh"]


@pytest.mark.parametrize(
    "wrapper",
    [[], UNPRIVILEGED, WITH_A_MOUNT, WITH_A_MOUNT + UNPRIVILEGED],
    ids=["plain", "unprivileged", "with a mount", "unprivileged with a mount"],
)
def test_each_run_finds_the_same_files_and_only_the_first_leaves_any(project, jobs, training, wrapper):
    training(f"{LEAK}\nothers.append(out.sin().mean())", textwrap.dedent(CHANGES) + "others = []")
    data = project.root / "data"
    fill(data)
    jobs.env["PYTHONPATH"] = str(Path(__file__).parents[1] / "support")
    environment = project.environment(jobs.env)
    subprocess.run(["python", "train.py"], cwd=project.root, env=environment, check=True, capture_output=True)
    plain = contents_of(data)
    shutil.rmtree(data)
    fill(data)
    result = verify_through(wrapper, project, jobs)
    assert verdict_of(result)["fix"], result.stderr
    found = [line for line in result.stderr.splitlines() if line.startswith("found")]
    assert found == [found[0]] * 3
    assert contents_of(data) == plain


@pytest.mark.parametrize("place", [None, "/dev/shm", "/var/tmp"])
def test_files_outside_the_project_are_covered(jobs, training, place, tmp_path_factory):
    jobs.env["TMPDIR"] = str(scratch := tmp_path_factory.mktemp("scratch"))
    with tempfile.TemporaryDirectory(dir=place) as folder:
        log = Path(folder, "log")
        log.write_text("a")
        training(LEAK, f"assert open({str(log)!r}).read() == 'a'; open({str(log)!r}, 'a').write('b')")
        assert jobs.verdicts()[12]["fix"]
        assert log.read_text() == "ab"
    assert list(scratch.iterdir()) == []


def test_files_that_the_shell_opened(project, jobs, training):
    project.write("input", "x")
    setup = """
        import os, subprocess
        subprocess.run("true", env={})
        open("/dev/stderr", "w").close()
        print("run", os.read(4, 1).decode(), os.path.isfile("/proc/self/fd/3"), flush=True)
        os.write(3, b"y")
        """
    training(LEAK, setup)
    wrapper = ["sh", "-c", 'exec "$@" 2>>log 3>results 4<input', "sh"]
    assert verdict_of(verify_through(wrapper, project, jobs))["fix"]
    assert (project.root / "results").read_text() == "y"
    lines = (project.root / "log").read_text().splitlines()
    assert [line for line in lines if line.startswith("run")] == ["run x True", "run x False"]


def test_shared_memory_of_the_first_run_is_gone(project, jobs, training):
    segment = Path("/dev/shm", f"torchleak-test-{os.getpid()}")
    training(LEAK, f"import os, _posixshmem; _posixshmem.shm_open('/{segment.name}', os.O_CREAT | os.O_EXCL)")
    try:
        assert jobs.verdicts()[12]["fix"]
    finally:
        segment.unlink()


@pytest.mark.parametrize("wrapper", [[], WITH_A_MOUNT + UNPRIVILEGED])
def test_a_local_socket_hears_from_one_run(project, jobs, training, wrapper):
    project.write("data/a", "")
    training(LEAK, "from socket import *; print('reached', socket(AF_UNIX).connect_ex('service') == 0)")
    with socket.socket(socket.AF_UNIX) as service, contextlib.chdir(project.root):
        service.bind("service")
        service.listen()
        lines = verify_through(wrapper, project, jobs).stderr.splitlines()
    assert [line for line in lines if line.startswith("reached")] == ["reached True", "reached False"]


def test_the_copies_leave_the_job_its_disk(project, jobs, training):
    """The old checkpoint and the new one each take most of the disk."""
    (project.root / "disk").mkdir()
    setup = """
        import os, shutil
        shutil.rmtree("disk/old")
        for shard in range(60):
            with open(f"disk/{shard}", "wb") as file:
                file.write(bytes(2**20))
        """
    training(LEAK, setup)
    script = """
        mount -t tmpfs -o size=100m disk disk && mkdir disk/old
        head -c 60M /dev/zero | split -b 1M - disk/old/
        TMPDIR=$PWD/disk exec "$@"
        """
    result = verify_through(["unshare", "-rm", "sh", "-c", script, "sh"], project, jobs)
    assert json.loads(result.stdout)["command"]["exit_status"] == 0
    assert "No space left" in verdict_of(result)["fix_untested"]


def test_no_fix_is_run_where_namespaces_are_forbidden(project, jobs, training):
    training(LEAK, "open('runs', 'a').write('x')")
    forbid = 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"'
    verdict = verdict_of(verify_through(["unshare", "-r", "sh", "-c", forbid, "sh"], project, jobs))
    assert (verdict["status"], verdict["tie"], verdict["fix"]) == ("confirmed", "holder", None)
    assert verdict["fix_untested"].startswith(
        "this machine cannot keep a second run from changing your files"
    )
    assert (project.root / "runs").read_text() == "x"


def test_no_fix_is_run_without_room_for_an_original(project, jobs, training):
    project.write("huge", "")
    os.truncate(project.root / "huge", 2**35)
    training(LEAK, "open('huge', 'w').write('small')")
    report = jobs.report("verify")
    assert f"cannot keep a copy of {project.root}/huge" in report["findings"][0]["verdict"]["fix_untested"]
    assert (report["summary"]["runs"], (project.root / "huge").read_text()) == (1, "small")


@pytest.mark.parametrize(
    "change",
    [
        "subprocess.run('test -e log || echo x > log', shell=True, env={})",
        "subprocess.run(['./static'])",
    ],
)
def test_a_change_that_was_not_saved_voids_the_comparison(project, jobs, training, change):
    project.write("static.cc", '#include <cstdio>\nint main() { fputs("x\\n", fopen("log", "a")); }\n')
    subprocess.run(["c++", "-static", "static.cc", "-o", "static"], cwd=project.root, check=True)
    training(LEAK, f"import subprocess; {change}")
    assert (
        "log was changed by a process that torchleak cannot follow"
        in jobs.verdicts("train.py")[12]["fix_untested"]
    )
    assert (project.root / "log").read_text() == "x\n"


def test_what_others_write_meanwhile_stops_no_fix(project, jobs, training):
    training(LEAK, "import ctypes.util; ctypes.util.find_library('c')")
    other_job = '(until [ -e began ]; do sleep 0.1; done; echo x > other) > /dev/null & exec "$@"'
    project.write("train.py", "open('began', 'w')\n" + (project.root / "train.py").read_text())
    assert verdict_of(verify_through(["sh", "-c", other_job, "sh"], project, jobs))["fix"]
    assert (project.root / "other").exists()


def test_no_fix_is_run_after_a_change_through_a_hard_link(project, jobs, training):
    os.link(project.write("best", "old"), project.root / "last")
    training(LEAK, "open('last', 'w').write('new')")
    assert jobs.verdicts()[12]["fix_untested"].endswith(
        "last was changed, and has other hard links; give the job a copy of it"
    )


@pytest.mark.parametrize(("options", "runs"), [([], 1), (["--allow-network"], 2)])
def test_a_service_hears_from_one_run(jobs, training, options, runs):
    with socket.create_server(("127.0.0.1", 0)) as service:
        host, port = service.getsockname()
        training(LEAK, f"import socket; socket.create_connection(({host!r}, {port})).close()")
        report = jobs.report("verify", *options)
    assert report["summary"]["runs"] == runs
    assert (f"connected to {host}:{port}" in report["result"].stderr) == (runs == 1)


def test_ranks_and_workers_run_in_the_sandbox(jobs, training):
    setup = (
        "torch.distributed.init_process_group('gloo'); "
        "batches = list(torch.utils.data.DataLoader(torch.ones(8, 2), num_workers=1))"
    )
    training(LEAK, setup)
    command = "python -m torch.distributed.run --standalone --nproc-per-node 2 train.py"
    assert [rank["tie"] for rank in jobs.verdicts(command=command)[12]["processes"]] == ["fix", "fix"]


def test_only_the_processes_of_a_run_with_a_fix_are_ended(jobs, training, tmp_path_factory):
    """The first run's helper becomes an orphan once the second run has begun."""
    jobs.env["TMPDIR"] = str(tmp_path_factory.mktemp("scratch"))
    setup = """
        import os, subprocess
        helper = "sleep 600 & echo $!; until [ -d $0/torchleak-*/torchleak-*/root ]; do sleep 0.1; done"
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        shell = subprocess.Popen(["sh", "-c", helper, os.environ["TMPDIR"]], **quiet)
        print("helper", int(shell.stdout.readline()))
        """
    training(LEAK, setup)
    lines = jobs.report("verify")["result"].stderr.splitlines()
    first, second = (int(line.split()[1]) for line in lines if line.startswith("helper"))
    os.kill(first, 9)
    assert not Path(f"/proc/{second}").exists()
