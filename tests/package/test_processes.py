"""What shows only in a process of its own."""

import sys

import pytest
import torchleak
from torchleak._installation import find_prefix

FIRST_USE = """
    import ctypes, sys, torchleak
    assert "torch" not in sys.modules
    import torch

    def slots():
        rows = [line.split() for line in open("/proc/self/maps") if line.endswith("libc10.so\\n")]
        spans = [[int(end, 16) for end in row[0].split("-")] for row in rows if "x" not in row[1]]
        probe = [line.split()[0].split("-") for line in open("/proc/self/maps") if "late_probe" in line]
        tables = [(ctypes.c_uint64 * ((b - a) // 8)).from_address(a) for a, b in spans if b - a < 1 << 17]
        words = [word for table in tables for word in table]
        return sum(int(a, 16) <= word < int(b, 16) for a, b in probe for word in words)

    def trained():
        model = torch.nn.Linear(64, 64)
        torch.optim.SGD(model.parameters(), lr=0.1).step()
        return model

    # The first optimizer imports modules, and that leaves this call's frame in a cycle.
    torchleak.assert_freed(trained)
    with torchleak.watch():
        assert slots() > 0
    assert slots() == 0
    # torch.compile's hook on all frames must not be left on.
    api = ctypes.pythonapi
    api.PyInterpreterState_Get.restype = api._PyInterpreterState_GetEvalFrameFunc.restype = ctypes.c_void_p
    evaluator = api._PyInterpreterState_GetEvalFrameFunc(ctypes.c_void_p(api.PyInterpreterState_Get()))
    assert evaluator == ctypes.cast(api._PyEval_EvalFrameDefault, ctypes.c_void_p).value
    print("as it was")
"""

UNDER_RUN = """
import torch, torchleak
kept = []
for _ in range(6):
    kept.append(torch.rand(1 << 18))
    assert torchleak.assert_no_growth(lambda: torch.rand(1 << 16), steps=4).status == "no-growth"
"""


def test_a_first_use_leaves_nothing_behind(script):
    assert "as it was" in script(FIRST_USE)


def test_it_works_under_torchleak_run(python, tmp_path):
    (tmp_path / "job.py").write_text(UNDER_RUN.lstrip())
    command = ["run", "--step", "job.py:4", "--", sys.executable, "job.py"]
    output = python("-m", "torchleak", *command, status=1)
    assert "tensors grow by 1.0 MiB a step" in output
    assert "failed" not in output


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("sys.modules['torch'] = None", "measuring needs PyTorch, which"),
        ("sys.version_info = (3, 99, 0)", "needs a 64-bit CPython from 3.9 to 3.14 with the GIL"),
        ("sys.implementation.name = 'pypy'", "needs CPython on Linux, and this is pypy"),
    ],
)
def test_a_process_that_cannot_be_measured_says_why(script, change, words):
    output = script(f"import sys, torchleak; {change}; torchleak.assert_no_growth(print)", status=1)
    assert output.startswith("Traceback")
    assert words in output.splitlines()[-1]
    assert output.splitlines()[-1].startswith("torchleak.Error: ")


def test_the_package_is_typed_and_documented():
    assert all(getattr(torchleak, name).__doc__ for name in torchleak.__all__)
    assert next(find_prefix().rglob("torchleak/py.typed"))
