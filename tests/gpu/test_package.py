"""A process that measures itself sees torch's tensors on the GPU, though CUDA was started before it."""

import sys

from harness import ALLOCATORS, GpuTest, for_each, torchleak

PROGRAM = "measures_itself.py"

MARKED = """
import pytest, torch

kept = []

@pytest.mark.no_leak
@pytest.mark.parametrize("leaks", [False, True])
def test_step(leaks):
    kept.extend([torch.rand(1 << 16, device="cuda")] * leaks)

@pytest.mark.limit_peak("3 MB")
def test_peak():
    first = torch.empty(1 << 19, device="cuda")
    second = torch.empty(1 << 19, device="cuda")
"""


class Package(GpuTest):
    def python(self, *arguments, env=None, **options):
        package = torchleak().parent.parent / "libexec/torchleak/python"
        return self.execute(
            [sys.executable, *arguments], {"PYTHONPATH": str(package), **(env or {})}, **options
        )

    @for_each("default", "expandable")
    def test_api(self, allocator):
        done = self.python(PROGRAM, env=ALLOCATORS.get(allocator))
        assert done.stdout == "checked\n", done.stderr[-3000:]

    @for_each("async", "uncached")
    def test_unseen_tensors_are_never_a_pass(self, allocator):
        done = self.python(PROGRAM, "leak", env=ALLOCATORS[allocator])
        assert "torchleak.Error: whether memory grows could not be judged" in done.stderr, done.stderr[-3000:]

    def test_plugin(self):
        (self.folder / "test_marked.py").write_text(MARKED)
        options = ["--torchleak", "-c", "/dev/null", "--rootdir=.", "--noconftest", "-p", "no:cacheprovider"]
        output = self.python("-m", "pytest", *options, "test_marked.py", cwd=self.folder).stdout
        for words in ("2 failed, 1 passed", "256 KiB  kept[*]", "rose by 4.0 MiB", "2.0 MiB  first"):
            assert words in output, output
