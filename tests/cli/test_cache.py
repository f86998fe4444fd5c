"""The cache changes no finding, whatever happens to the project or to the cache."""

import json
import os
import pty
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import tangled
from terminals import read_to_the_end

OPTIONS = ["check", "--format", "json", "--severity", "note", "--torch-version", "1.10"]
RULE_CASES = sorted((Path(__file__).resolve().parents[1] / "rules").glob("*.py"))
NATIVE = (
    '#include <cuda_runtime.h>\n#include "done.inc"\nvoid stage() { void* p; cudaMalloc(&p, 8); DONE(p); }\n'
)


def settle():
    """Until the files are old enough for their times to be trusted."""
    time.sleep(0.06)


def cold(project, *arguments):
    return project.run(*OPTIONS, "--no-cache", *arguments).stdout


def warm(project, *arguments):
    result = project.run(*OPTIONS, *arguments)
    assert result.stderr == ""
    return result.stdout


def entries(project):
    return sorted((project.root / ".torchleak_cache/entries").glob("[0-9a-f]*"))


@pytest.fixture
def tree(project):
    for name, text in {**tangled.FILES, "torchleak.toml": ""}.items():
        project.write(name, text)
    settle()
    return project


@pytest.mark.parametrize("seed", range(6))
def test_findings_equal_a_cold_runs_after_any_edit_move_or_deletion(tree, seed):
    chance = random.Random(seed)
    places = [*tangled.FILES, "lib/extras.py", "extras/__init__.py", "lib/meter/__init__.py", "__init__.py"]
    reports = set()
    for step in range(40):
        path = chance.choice(sorted(tree.root.rglob("*.py")))
        roll = chance.random()
        if roll < 0.65:
            text = path.read_bytes().decode()
            start, end, new = tangled.random_edit(chance, text)
            path.write_bytes((text[:start] + new + text[end:]).encode())
        elif roll < 0.75:
            path.rename(tree.write(chance.choice(places), path.read_bytes()))
        elif roll < 0.8:
            path.unlink()
        else:
            tree.write(*chance.choice(list(tangled.FILES.items())))
        if step % 2:
            settle()
        named = chance.choice([[], [], ["lib"], ["--ignore", "hook-*"]])
        reports.add(report := warm(tree, *named))
        assert report == cold(tree, *named), f"step {step}"
    assert len(reports) > 15


def test_findings_and_fixes_move_with_their_functions(project):
    chance = random.Random(0)
    files = {path.name: path.read_text().splitlines(keepends=True) for path in RULE_CASES}
    for step in range(12):
        for name, lines in files.items():
            project.write(name, "".join(lines))
            number = chance.choice([number for number, line in enumerate(lines) if line.startswith("    ")])
            line = lines[number]
            blanks = line[: len(line) - len(line.lstrip())]
            lines[number] = chance.choice(
                [
                    f"{blanks}é = 1\n{line}",
                    f"{blanks}half = (\n{line}",
                    f"{line[:-1]}  # why\n",
                    f"\r\n{line}",
                ]
            )
        report = warm(project)
        assert report == cold(project), f"step {step}"
        assert len(json.loads(report)["findings"]) > len(files)


@pytest.mark.parametrize(("old", "new"), tangled.SWAPS)
def test_each_kind_of_dependency_is_followed(tree, old, new):
    before = warm(tree)
    [name] = [name for name, text in tangled.FILES.items() if old in text]
    tree.write(name, tangled.FILES[name].replace(old, new))
    assert before != warm(tree) == cold(tree)


def test_an_edit_that_keeps_size_and_time_is_seen(tree):
    before = warm(tree)
    path = tree.root / "extras.py"
    status = path.stat()
    path.write_text(path.read_text().replace("append(value)", "append(12345)"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    settle()
    assert before != warm(tree) == cold(tree)


def test_models_and_the_torch_version_are_part_of_the_key(tree):
    before = warm(tree)
    assert (
        before
        != tree.run(*OPTIONS[:-1], "2.13").stdout
        == tree.run(*OPTIONS[:-1], "2.13", "--no-cache").stdout
    )
    tree.write("own.toml", 'version = 1\n[[api]]\nin = "torch.nn"\nfunctions = ["Linear"]\neffect = "plain"')
    assert before != warm(tree, "--models", "own.toml") == cold(tree, "--models", "own.toml")


def test_native_results_follow_headers_that_change_or_appear(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("include")
    project.write("torchleak.toml", f'native.include-paths = ["{outside}"]')
    project.write("stage.cu", NATIVE)
    for header, release, leaks in [
        (outside, "(void)p", True),
        (outside, "cudaFree(p)", False),
        (project.root, "", True),
    ]:
        (header / "done.inc").write_text(f"#define DONE(p) {release}\n")
        settle()
        report = warm(project)
        assert ("cuda-memory-leak" in report) == leaks
        assert warm(project) == report


def test_an_unchanged_project_leaves_the_cache_untouched(tree):
    tree.write("stage.cu", NATIVE)
    settle()
    report = warm(tree)
    before = [(path, path.stat().st_mtime_ns) for path in entries(tree)]
    assert warm(tree) == report
    assert [(path, path.stat().st_mtime_ns) for path in entries(tree)] == before
    assert len(before) == len(tangled.FILES) + 2


@pytest.mark.parametrize("harm", ["cut", "flipped", "emptied", "swapped", "folder", "fifo"])
def test_damaged_entries_cost_only_time(tree, harm):
    report = warm(tree)
    contents = [path.read_bytes() for path in entries(tree)]
    for number, path in enumerate(entries(tree)):
        data = contents[number]
        path.unlink()
        if harm in ("folder", "fifo"):
            (os.mkdir if harm == "folder" else os.mkfifo)(path)
        else:
            flipped = data[:20] + bytes([data[20] ^ 1]) + data[21:]
            forms = {"cut": data[:-30], "flipped": flipped, "emptied": b"", "swapped": contents[number - 1]}
            path.write_bytes(forms[harm])
    assert warm(tree) == warm(tree) == report


def test_concurrent_and_killed_runs(tree):
    report = cold(tree)
    for delay in (0, 0.01, 0.02, 0.04):
        shutil.rmtree(tree.root / ".torchleak_cache", ignore_errors=True)
        runs = [tree.start(*OPTIONS, stdout=subprocess.PIPE, text=True) for _ in range(5)]
        time.sleep(delay)
        runs[0].kill()
        assert [run.communicate()[0] for run in runs][1:] == [report] * 4
        assert warm(tree) == report


def test_a_full_disk_costs_only_time(tree):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    run = tree.start(
        *OPTIONS, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, preexec_fn=fill_disk
    )
    assert run.communicate()[0] == cold(tree) == warm(tree)


def test_a_folder_that_cannot_be_written_costs_only_time(tree):
    assert warm(tree, "--cache-dir", "train.py/cache") == cold(tree)
    assert not (tree.root / ".torchleak_cache").exists()


def test_a_link_in_its_place_is_not_followed(tree, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (tree.root / ".torchleak_cache").symlink_to(elsewhere)
    assert warm(tree) == cold(tree)
    assert list(elsewhere.iterdir()) == []


def test_a_folder_of_the_users_is_not_made_a_cache(tree):
    old = tree.write(f"entries/{'a' * 16}", "data")
    os.utime(old, (0, 0))
    notes = tree.write("entries/notes.md", "mine")
    assert warm(tree, "--cache-dir", ".") == cold(tree)
    assert set(old.parent.iterdir()) == {old, notes}


def test_it_starts_anew_when_emptied(tree):
    warm(tree)
    for path in entries(tree)[0].parent.glob("[!.]*"):
        path.unlink()
    warm(tree)
    assert entries(tree)


def test_git_does_not_see_it(tree):
    warm(tree)
    subprocess.run(["git", "init", "-q"], cwd=tree.root, check=True)
    assert entries(tree)
    assert b"cache" not in subprocess.check_output(["git", "status", "--short"], cwd=tree.root)


def test_spare_entries_go_by_age_and_size(tree):
    warm(tree)
    folder = entries(tree)[0].parent
    for name, megabytes, days in [("a", 1, 40), ("b", 100, 2), ("c", 100, 1)]:
        with (folder / (name * 16)).open("wb") as file:
            file.truncate(megabytes << 20)
        os.utime(folder / (name * 16), (time.time() - days * 86400,) * 2)
    tree.write("new.py", "x = 1\n")
    warm(tree)
    assert [name for name in "abc" if (folder / (name * 16)).exists()] == ["c"]


def test_a_long_run_shows_progress_on_a_terminal_only(project):
    worker = project.write("slow", "#!/bin/sh\nsleep 1\n")
    worker.chmod(0o755)
    for name in "ab":
        project.write(f"{name}.cu", NATIVE)
    env = {"TORCHLEAK_WORKER": str(worker), "TERM": "xterm"}
    ours, theirs = pty.openpty()
    project.start("check", "--jobs", "1", env=env, stdout=subprocess.DEVNULL, stderr=theirs).wait()
    assert b"parsing C++ and CUDA, 2 of 2\r\x1b[Ktorchleak: warning" in read_to_the_end(ours, theirs)
    assert "2 of 2" not in project.run("check", "--jobs", "1", env=env).stderr
