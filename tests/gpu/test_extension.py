"""A torch job with an extension, whose own memory must be told from tensors and from torch's cache."""

import sys

from harness import ALLOCATORS, KIB, MIB, GpuTest, assert_confirmed_by_site, for_each, is_near, line_of

from build import BUILT

BATCH = 256 * KIB


def training(*arguments):
    return [sys.executable, "train.py", BUILT / "extension.so", *arguments]


def rate(process, figure):
    return process["gpu"][figure]["bytes_per_step"]


class Extension(GpuTest):
    def test_clean(self):
        process = self.measured(training("use_scratch"))
        assert (process["status"], process["clock"]["kind"]) == ("no-growth", "optimizer"), process

    def test_lost_memory(self):
        process = self.measured(training("lose_scratch"))
        assert (process["impact"], process["memory"]) == ("unbounded", "gpu-memory"), process
        assert is_near(rate(process, "direct"), MIB), process
        assert rate(process, "tensors") == 0, process
        self.assert_allocated_at(process, "extension.cu", "leak: scratch")
        caller = {"path": "train.py", "line": line_of("train.py", "calls: operator")}
        assert process["allocations"][0]["caller"] == caller, process

    def test_lost_event(self):
        process = self.measured(training("lose_event"))
        assert (process["status"], process["memory"]) == ("growth", "gpu-handles"), process
        self.assert_allocated_at(process, "extension.cu", "leak: event")

    def test_kept_tensors(self):
        process = self.measured(training("use_scratch", "--keep"))
        assert (process["impact"], process["memory"]) == ("unbounded", "tensors"), process
        assert is_near(rate(process, "tensors"), BATCH), process
        assert rate(process, "direct") == 0, process
        assert [holder["chain"] for holder in process["holders"]] == ["kept[*]"], process

    def test_both_at_once(self):
        process = self.measured(training("lose_scratch", "--keep"))
        assert is_near(rate(process, "tensors"), BATCH), process
        assert is_near(rate(process, "direct"), MIB), process

    def test_only_the_cache_grows(self):
        process = self.measured(training("use_scratch", "--widen"))
        assert process["status"] == "no-growth", process
        assert rate(process, "cache_reserve") > 0, process

    def test_verify(self):
        self.need_lines()
        verdicts = self.verdicts("extension.cu", training("lose_scratch"))
        assert_confirmed_by_site(verdicts["cuda-memory-leak", line_of("extension.cu", "leak: scratch")])
        unused = verdicts["cuda-handle-leak", line_of("extension.cu", "leak: event")]
        assert unused["status"] == "not-reached", unused

    @for_each(*ALLOCATORS)
    def test_clean_with_allocator(self, allocator):
        process = self.measured(training("use_scratch"), env=ALLOCATORS[allocator])
        assert process["status"] == "no-growth", process

    @for_each(*ALLOCATORS)
    def test_leaky_with_allocator(self, allocator):
        process = self.measured(training("lose_scratch", "--keep"), env=ALLOCATORS[allocator])
        assert process["status"] == "growth", process
        # Whichever way a tensor is seen, it counts once.
        assert is_near(rate(process, "tensors") + rate(process, "direct"), BATCH + MIB), process

    def test_profiler_hides_no_leak(self):
        process = self.process(training("lose_scratch", "--profile"))
        is_explained = process["status"] == "inconclusive" and process["gpu"]["problem"]
        assert process["memory"] == "gpu-memory" or is_explained, process
