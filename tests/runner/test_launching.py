"""Every way of starting Python is measured, and the program sees no difference."""

import subprocess

import pytest

LEAK = "history.append(out.detach())"
SCORING = """\
import torch

def main():
    kept = []
    for _ in range(6):
        kept.append(torch.rand(65536))
"""


def test_module(project, jobs):
    project.write("package/__init__.py", "")
    project.write("package/scoring.py", SCORING)
    project.write("package/__main__.py", "from .scoring import main\nmain()\n")
    process = jobs.process(command="python -m package")
    assert process["clock"] == {"kind": "loop", "path": "package/scoring.py", "line": 5}
    assert process["bytes_per_step"] == 2**18


def test_pytest_keeps_its_assertions_and_a_clean_cache(project, jobs):
    project.write("test_job.py", SCORING.replace("main", "test_scoring") + "    assert len(kept) == 7\n")
    report = jobs.report("run", command="pytest -q")
    assert [process["bytes_per_step"] for process in report["processes"]] == [2**18]
    assert report["command"]["exit_status"] == 1
    assert "assert 6 == 7" in report["result"].stderr
    plain = subprocess.run(
        [jobs.bin / "pytest", "-q"], cwd=project.root, capture_output=True, text=True, check=False
    )
    assert "assert 6 == 7" in plain.stdout


def test_through_a_shell_script(project, jobs, training):
    training(LEAK)
    project.write("job.sh", "python -c 'print(1)' | cat && cd / && python $OLDPWD/train.py\n")
    assert jobs.process(command="sh job.sh")["allocations"][0]["path"] == "train.py"


@pytest.mark.parametrize(
    "ending", ["", "sys.exit(7)", "sys.exit('a message')", "fail()", "raise KeyboardInterrupt", "def ("]
)
def test_the_program_behaves_as_without_torchleak(project, jobs, ending):
    source = f'''\
        """The docstring."""
        from __future__ import annotations
        import atexit, sys, threading, time

        def fail():
            raise ValueError("its own fault")

        for number in range(3):
            if number == 1:
                break
        else:
            print("not reached")
        atexit.register(print, "at exit")
        threading.Thread(target=lambda: (time.sleep(0.2), print("thread"))).start()
        print(__name__, __doc__, __file__, sys.argv, sys.path, sys.stdin.read())
        print(sys.getprofile(), sorted(globals()))
        {ending}
        '''
    project.write("job.py", source)
    command = [jobs.bin / "python", "job.py", "--steps", "--", "a b"]
    plain = subprocess.run(
        command, cwd=project.root, input="typed", capture_output=True, text=True, check=False
    )
    measured = jobs.run("run", "--output", "report.txt", "--", *command, stdin="typed")
    own_errors = [line for line in measured.stderr.splitlines() if not line.startswith("torchleak: ")]
    assert (measured.stdout, own_errors) == (plain.stdout, plain.stderr.splitlines())
    if plain.returncode != 0:
        told = f"status {plain.returncode}" if plain.returncode > 0 else f"signal {-plain.returncode}"
        assert told in measured.stderr
    assert measured.returncode == 2


def test_the_users_sitecustomize_and_preload_still_work(project, jobs, training):
    project.write("site/sitecustomize.py", "import builtins\nbuiltins.customized = True\n")
    project.write(
        "count.cpp",
        """
        #include <dlfcn.h>
        #include <cstddef>
        extern "C" {
        long calls = 0;
        int posix_memalign(void** block, size_t alignment, size_t size) {
          ++calls;
          const auto next = reinterpret_cast<decltype(&posix_memalign)>(dlsym(RTLD_NEXT, "posix_memalign"));
          return next(block, alignment, size);
        }
        }
        """,
    )
    subprocess.run(
        ["c++", "-shared", "-fPIC", "count.cpp", "-o", "count.so", "-ldl"], cwd=project.root, check=True
    )
    check = "assert customized and ctypes.c_long.in_dll(ctypes.CDLL(None), 'calls').value > 5 * step"
    training(f"{LEAK}\n{check}", "import ctypes, sitecustomize\nassert 'site/' in sitecustomize.__file__")
    variables = {"PYTHONPATH": str(project.root / "site"), "LD_PRELOAD": str(project.root / "count.so")}
    assert jobs.process(env=variables)["bytes_per_step"] == 2**18


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("python -I train.py", "no trace was written"),
        ("true", "no trace was written"),
        ("env -u LD_PRELOAD python train.py", "torch's allocations cannot be seen"),
    ],
)
def test_silence_is_not_health(jobs, training, command, reason):
    training(LEAK)
    process = jobs.process(command=command)
    assert process["status"] == "inconclusive"
    assert process["reason"].startswith(reason)


def test_odd_names_and_encodings(project, jobs):
    source = (
        ("# coding: latin-1\n" + SCORING + "main()  # größe\n").replace("kept", "größe").replace("\n", "\r\n")
    )
    project.write("a b/<i>é.py", source.encode("latin-1"))
    process = jobs.process("--html", "page.html", command=["python", "a b/<i>é.py"])
    assert (process["allocations"][0]["path"], process["holders"][0]["chain"]) == ("a b/<i>é.py", "größe[*]")
    page = (project.root / "page.html").read_text()
    assert "&#60;i&#62;é.py:7" in page
    assert "größe.append" in page
    assert "<i>" not in page


def test_a_thread_may_be_building_a_tuple(jobs, training):
    setup = """
        import threading
        done, built = threading.Event(), []
        def items():
            yield from range(3)
            done.wait()
            yield from range(30)
        thread = threading.Thread(target=lambda: built.append(tuple(items())))
        thread.start()
        class Release:
            def find_spec(self, name, *_):
                if name == "torch._dynamo.config":
                    done.set()
                    thread.join()
        import sys
        sys.meta_path.insert(0, Release())
        torch.optim.SGD(model.parameters(), lr=0.1)
        done.set()
        thread.join()
        """
    training("assert len(built[0]) == 33", setup)
    assert jobs.process()["status"] == "no-growth"


def test_saved_code_runs_without_the_agent(project, jobs, training):
    setup = """
        import marshal
        def total():
            result = 0
            for number in range(4):
                result += number
            return result
        open("code.bin", "wb").write(marshal.dumps(total.__code__))
        """
    training(setup=setup)
    jobs.process()
    loading = (
        "import marshal, types; print(types.FunctionType(marshal.load(open('code.bin', 'rb')), globals())())"
    )
    assert subprocess.check_output([jobs.bin / "python", "-c", loading], cwd=project.root) == b"6\n"
