"""The program's own profiler gets CUPTI, and the report says what torchleak then could not measure."""

import sys

from harness import GpuTest, for_each


class Profilers(GpuTest):
    @for_each("before_cuda", "later", "twice", "after_the_host", "autograd")
    def test_torch_gets_its_kernels(self, case):
        command = [sys.executable, "profiled.py", case]
        if "the profile has no kernel" in self.execute(command).stderr:
            self.skipTest("this torch profiles no kernel here, even without torchleak")
        process = self.process(command)
        assert (process["status"], process["gpu"]["direct"]) == ("inconclusive", None), process
        assert "left to the program's own profiler" in process["gpu"]["problem"], process
