"""Whatever goes wrong in the Clang worker costs no more than the file it was given."""

import os
import select
import shutil
import time

import pytest

LEAK = "void stage(int size) {\n  void* buffer;\n  cudaMalloc(&buffer, size);\n}\n"


@pytest.fixture
def real_worker(project):
    return project.worker


@pytest.fixture
def fake_worker(project):
    """Writes a shell script, and gives the variables that make it the worker."""

    def write(script):
        path = project.write("worker.sh", f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return {"TORCHLEAK_WORKER": str(path)}

    return write


@pytest.fixture
def both(project, samples):
    """A project with a leak in each language."""
    project.write("stage.cu", LEAK)
    project.write("train.py", samples.error)
    return project


def paths(report):
    return [finding["path"] for finding in report["findings"]]


def reason_for_skipping(report, path):
    [skipped] = report["summary"]["files_skipped"]
    assert skipped["path"] == path
    return skipped["reason"]


@pytest.mark.parametrize(
    "script",
    ["kill -KILL $$", "exit 1", "exit 0", "echo garbage", r"head -c 4096 /dev/zero | tr '\0' '\377'"],
    ids=["killed", "failed", "silent", "text", "huge lengths"],
)
def test_a_broken_worker_spares_python(both, check, fake_worker, script):
    report = check(".", env=fake_worker(script))
    assert paths(report) == ["train.py"]
    assert "crashed" in reason_for_skipping(report, "stage.cu")
    assert report["summary"]["files_checked"] == 1


def test_an_answer_cut_short_is_not_used(both, check, fake_worker):
    # The length promises 64 bytes.
    report = check(".", env=fake_worker(r"head -c 8 >/dev/null; printf '\100\0\0\0\0\0\0\0half'"))
    assert paths(report) == ["train.py"]
    assert "crashed" in reason_for_skipping(report, "stage.cu")


def test_one_worker_serves_every_file_and_outlasts_a_crash(project, check, fake_worker, real_worker):
    project.write("a.cu", LEAK)
    project.write("b.cu", "void extreme() {\n  malloc(8);\n  int flag = " + "!" * 100_000 + "1;\n}\n")
    project.write("c.c", LEAK.replace("stage", "in_c"))
    project.write("d.cu", LEAK.replace("stage", "last"))
    env = fake_worker(f"echo >> starts\nexec '{real_worker}' '{real_worker.parent}/stubs.pch'")
    report = check("--jobs", "1", ".", env=env)
    assert paths(report) == ["a.cu", "c.c", "d.cu"]
    assert "crashed" in reason_for_skipping(report, "b.cu")
    assert (project.root / "starts").read_text() == "\n"


def test_one_file_leaves_nothing_behind_for_the_next(project, check):
    project.write("a.cu", "#define cudaMalloc(...)\n#define HIDDEN\nvoid first() { free(malloc(8)); }\n")
    project.write("b.cu", f"#ifndef HIDDEN\n{LEAK}#endif\n")
    assert paths(check("--jobs", "1", ".")) == ["b.cu"]


def test_a_hanging_worker_is_ended(both, check, fake_worker):
    env = fake_worker("echo $$ > worker.pid\nexec sleep 300")
    report = check(".", env={**env, "TORCHLEAK_WORKER_SECONDS": "1"})
    assert paths(report) == ["train.py"]
    assert "did not finish within 1 s" in reason_for_skipping(report, "stage.cu")
    with pytest.raises(ProcessLookupError):
        os.kill(int((both.root / "worker.pid").read_text()), 0)


def test_a_missing_worker_is_mentioned_with_the_remedy(both, check):
    report = check(".", env={"TORCHLEAK_WORKER": str(both.root / "absent")})
    assert paths(report) == ["train.py"]
    assert "install libclang" in reason_for_skipping(report, "stage.cu")


def test_a_worker_that_is_no_program_is_named(both, check):
    worker = both.write("worker", "text")
    worker.chmod(0o755)
    report = check(".", env={"TORCHLEAK_WORKER": str(worker)})
    assert paths(report) == ["train.py"]
    assert f"cannot run `{worker}`" in reason_for_skipping(report, "stage.cu")


@pytest.mark.parametrize(("options", "status"), [([], 2), (["--force-exclude"], 0)])
def test_a_named_file_that_was_not_checked_fails_outside_a_hook(both, fake_worker, options, status):
    result = both.run("check", *options, "stage.cu", env=fake_worker("exit 1"))
    assert result.returncode == status
    assert "stage.cu" in result.stderr
    assert "crashed" in result.stderr


@pytest.mark.parametrize(
    ("named", "is_started"), [("stage.cu", True), ("train.py", False), ("plain.cpp", False)]
)
def test_the_worker_starts_only_for_a_file_that_could_leak(both, check, fake_worker, named, is_started):
    both.write("plain.cpp", '// No malloc here.\nconst char* name() { return "cudaMalloc"; }\n')
    check("--force-exclude", named, env=fake_worker("touch started"))
    assert (both.root / "started").exists() == is_started


@pytest.mark.parametrize(
    "statement",
    # For the second, Clang asks for a slot per element at once: 8 GB.
    ["int flag = " + "!" * 100_000 + "1;", "static char table[] = {[1000000000] = 1};"],
    ids=["stack overflow", "runaway memory"],
)
def test_what_breaks_clang_costs_that_file(both, statement):
    both.write("extreme.c", f"void extreme(void) {{\n  void* block = malloc(8);\n  {statement}\n}}\n")
    report = both.report()
    assert paths(report) == ["stage.cu", "train.py"]
    assert "crashed on it, or ran out of memory" in reason_for_skipping(report, "extreme.c")


@pytest.mark.parametrize("stubs", [None, b"not a precompiled header"], ids=["missing", "damaged"])
def test_the_precompiled_stubs_are_only_for_speed(both, check, real_worker, stubs):
    worker = shutil.copy(real_worker, both.root)
    if stubs is not None:
        both.write("stubs.pch", stubs)
    report = check("--no-cache", ".", env={"TORCHLEAK_WORKER": worker})
    assert paths(report) == ["stage.cu", "train.py"]
    assert report == check("--no-cache", ".")


def test_a_worker_that_is_busy_does_not_outlive_torchleak(project, fake_worker, real_worker):
    # Clang would take hours over this.
    doubling = "".join(f"#define M{level + 1} M{level} M{level}\n" for level in range(60))
    project.write("endless.c", f"#define M0\n{doubling}M60\n{LEAK}")
    held = project.root / "held"
    os.mkfifo(held)
    process = project.start("check", "endless.c", env=fake_worker(f"exec '{real_worker}' stubs.pch 3> held"))
    with held.open("rb") as pipe:
        time.sleep(2)
        process.kill()
        process.wait()
        # It ends when the worker and its copy have.
        assert select.select([pipe], [], [], 60)[0]
        assert pipe.read() == b""
