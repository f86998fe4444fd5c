"""`pytest --torchleak`, in real pytest processes."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import stepped
from stepped import LEAKS

SUITE = """
import contextlib, logging, sys, unittest, warnings
from unittest import mock

import pytest, torch, torchleak
from stepped import CORPUS, LEAKS, stepped

cache, names, set_ups = [], set(), []

def block():
    return torch.rand(1 << 16)

class Trainer:
    def __init__(self):
        self.history, self.count = [], 0

@pytest.fixture
def trainer():
    set_ups.append(+1)
    yield Trainer()
    set_ups.append(-1)

@pytest.fixture
def program(name, twin, monkeypatch):
    monkeypatch.setitem(sys.modules, "program", stepped(CORPUS / name / f"{twin}.py"))
    yield
    torch.nn.modules.module._global_forward_hooks.clear()

@pytest.mark.no_leak
@pytest.mark.parametrize("twin", ["leaky", "clean"])
@pytest.mark.parametrize("name", LEAKS)
def test_corpus(program):
    sys.modules["program"].one_step()

@pytest.mark.no_leak
def test_fixture(trainer):
    trainer.history.append(block())

@pytest.mark.no_leak(fresh_fixtures=True, steps=6)
def test_fresh(trainer):
    trainer.history.append(block())

@pytest.mark.no_leak(steps=6)
@pytest.mark.parametrize("leaks", [False, True])
def test_needs_new_fixtures(trainer, tmp_path, leaks):
    (tmp_path / "run").mkdir()
    trainer.history.append(block())
    cache.extend([block()] * leaks)

@pytest.mark.no_leak(steps=6)
def test_recorders(monkeypatch, caplog, trainer):
    monkeypatch.setattr(trainer, "count", block())
    logging.warning("%s", block())
    warnings.warn("old", DeprecationWarning)
    print("printed")

@pytest.mark.no_leak(steps=6)
def test_raises():
    weights = block()
    with pytest.raises(ZeroDivisionError) as error:
        len(weights) / 0

@pytest.mark.no_leak(steps=6)
def test_mocks(request):
    with mock.patch("torch.save") as save:
        torch.save(block(), "nowhere")
    save.assert_called_once()
    request.addfinalizer(block().zero_)

@pytest.mark.no_leak(steps=4)
def test_counts_in_a_subtest(trainer, request):
    trainer.count += 1
    has_subtests = pytest.version_tuple >= (9,)
    with request.getfixturevalue("subtests").test() if has_subtests else contextlib.nullcontext():
        assert trainer.count == 1

@pytest.fixture
def strict_log():
    log = []
    yield log
    assert len(log) == 1

@pytest.mark.no_leak(steps=4)
@pytest.mark.parametrize("calls", [1, 2])
def test_checked_by_its_fixture(strict_log, calls):
    strict_log.extend(["call"] * calls)

@pytest.fixture
def mocked_library(tmp_path):
    names = "subprocess.Popen shutil.rmtree os.getpid os.urandom torch.cuda.is_initialized".split()
    with contextlib.ExitStack() as stack:
        mocks = [stack.enter_context(mock.patch(name)) for name in names]
        mocks.append(stack.enter_context(mock.patch("tempfile.mkdtemp", return_value=str(tmp_path))))
        yield
    assert tmp_path.exists() and not any(one.called for one in mocks)

@pytest.mark.no_leak(steps=4)
@pytest.mark.limit_peak("1 MB")
def test_mocked_library(mocked_library):
    block()

@pytest.mark.no_leak
def test_only_once():
    assert "once" not in names
    names.add("once")

@pytest.mark.no_leak
def test_fails_by_itself():
    assert block().sum() < 0

@pytest.mark.no_leak(repeats=3)
def test_bad_keyword():
    pass

@pytest.mark.no_leak(steps=6)
@pytest.mark.xfail(strict=True)
def test_known_leak(trainer):
    trainer.history.append(block())

@pytest.mark.no_leak(steps=6)
class TestCase(unittest.TestCase):
    def setUp(self):
        self.outputs = []

    def test_clean(self):
        self.outputs.append(block())

    def test_leaky(self):
        cache.append(block())

    def test_failing(self):
        self.fail("by itself")

    def test_subtest(self):
        with self.subTest():
            self.fail("in a subtest")

SIZES = [pytest.param(size, marks=pytest.mark.limit_peak(size)) for size in ("3 MB", "4 MiB", "much")]

@pytest.mark.parametrize("size", SIZES)
def test_peak(size):
    first = torch.empty(1 << 19)
    second = torch.empty(1 << 19)

older = torch.empty(1 << 22)

def test_leaves_the_most():
    cache.append(torch.empty(1 << 24))

def test_api_in_an_unmarked_test(trainer):
    torchleak.assert_no_growth(block, steps=4)
    assert sum(set_ups) == 1
"""

NEXT_NUMBERS = """
import random, pytest, torch

@pytest.mark.no_leak(steps=4)
def test_first():
    torch.rand(1), random.random()

def test_second():
    drawn = torch.rand(1).item(), random.random()
    setup_module()
    test_first()
    assert drawn == (torch.rand(1).item(), random.random())

def setup_module():
    torch.manual_seed(0), random.seed(0)
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """One run under xdist: its output, and each test's outcome and message."""
    folder = tmp_path_factory.mktemp("suite")
    (folder / "test_suite.py").write_text(SUITE)
    path = os.pathsep.join([str(Path(stepped.__file__).parent), os.environ.get("PYTHONPATH", "")])
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--torchleak",
        "-n2",
        "--strict-markers",
        "--junitxml=results.xml",
    ]
    env = {**os.environ, "PYTHONPATH": path}
    output = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False).stdout
    cases = ElementTree.parse(folder / "results.xml").iter("testcase")
    ends = {case.get("name"): (case[0].tag, case[0].text) if len(case) else ("passed", "") for case in cases}
    return output, ends


@pytest.mark.parametrize("name", LEAKS)
def test_a_corpus_leak_fails_and_its_twin_passes(session, name):
    _, ends = session
    assert ends[f"test_corpus[{name}-clean]"] == ("passed", "")
    end, message = ends[f"test_corpus[{name}-leaky]"]
    assert end == "failure"
    assert LEAKS[name][0] in message


@pytest.mark.parametrize(
    ("test", "end", "words"),
    [
        ("test_fixture", "failure", "256 KiB  trainer.history[*]  in test_fixture, test_suite.py"),
        ("test_fresh", "passed", ""),
        ("test_needs_new_fixtures[False]", "passed", ""),
        ("test_needs_new_fixtures[True]", "failure", "cache[*]"),
        ("test_recorders", "passed", ""),
        ("test_raises", "passed", ""),
        ("test_counts_in_a_subtest", "passed", ""),
        ("test_mocks", "passed", ""),
        ("test_checked_by_its_fixture[1]", "passed", ""),
        ("test_checked_by_its_fixture[2]", "error", "assert 2 == 1"),
        ("test_mocked_library", "passed", ""),
        ("test_only_once", "skipped", "could not be judged: repetition 1 of 20 raised AssertionError"),
        ("test_fails_by_itself", "failure", "assert block().sum() < 0"),
        ("test_bad_keyword", "failure", "no_leak takes only the keywords"),
        ("test_known_leak", "skipped", ""),
        ("test_clean", "passed", ""),
        ("test_leaky", "failure", "cache[*]"),
        ("test_failing", "failure", "by itself"),
        ("test_peak[3 MB]", "failure", "tensors rose by 4.0 MiB at their peak, above the limit of 3 MB"),
        ("test_peak[3 MB]", "failure", "By what keeps it\n    2.0 MiB  first  in test_peak"),
        ("test_peak[4 MiB]", "passed", ""),
        ("test_peak[much]", "failure", 'takes a size such as "2 GB"'),
        ("test_api_in_an_unmarked_test", "passed", ""),
    ],
)
def test_the_outcome(session, test, end, words):
    _, ends = session
    assert ends[test][0] == end, ends[test][1]
    assert words in (ends[test][1] or "")


def test_the_summary_has_the_workers_largest_leftovers(session):
    lines = [line.strip() for line in session[0].partition("= torchleak =")[2].splitlines()]
    assert lines[2] == "64.0 MiB  test_suite.py::test_leaves_the_most"
    assert lines[3].startswith("cache[")
    remarks = dict(zip(lines, lines[1:]))
    assert remarks["test_suite.py::test_only_once"].startswith("It passed, but could not be judged")
    assert remarks["test_suite.py::test_needs_new_fixtures[False]"].startswith(
        "Its fixtures were made anew for each repeat, and not checked"
    )


def test_repetitions_report_nothing_of_their_own(session):
    assert " 1 warning" in session[0].splitlines()[-1]
    assert len(re.findall(r"^\w*FAILED.*test_subtest", session[0], re.MULTILINE)) == 1


def test_later_tests_get_the_same_random_numbers(python, tmp_path):
    (tmp_path / "test_numbers.py").write_text(NEXT_NUMBERS)
    output = python("-m", "pytest", "--torchleak")
    assert "2 passed" in output
    assert "No test left tensors behind." in output


def test_without_the_flag_it_loads_nothing(python, tmp_path):
    (tmp_path / "test_idle.py").write_text(
        "import sys, pytest\n"
        "@pytest.mark.no_leak\n"
        "@pytest.mark.limit_peak('1 B')\n"
        "def test_idle():\n"
        "    loaded = {name for name in sys.modules if name.startswith('torch')}\n"
        "    assert loaded == {'torchleak', 'torchleak.pytest_plugin'}\n"
    )
    assert "1 passed" in python("-m", "pytest", "--strict-markers")


def test_without_torch_the_flag_is_a_usage_error(script):
    source = """
        import importlib.util, sys, pytest
        find = importlib.util.find_spec
        importlib.util.find_spec = lambda name: None if name == "torch" else find(name)
        sys.exit(pytest.main(["--torchleak"]))
    """
    assert "--torchleak: measuring needs PyTorch" in script(source, status=4)
