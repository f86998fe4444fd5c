"""CUDA programs with no Python in them."""

import toolkit
from harness import MIB, GpuTest, assert_confirmed_by_site, for_each, is_near, line_of

from build import BUILT

MEMORY = {"device": MIB, "managed": MIB, "pinned": MIB, "ordered": MIB, "virtual": 2 * MIB}
HANDLES = ("event", "stream")
CLEAN = [f"use-{kind}" for kind in (*MEMORY, *HANDLES, "workspace")]
BY_KERNEL = ("--step-kernel", "advance")
# `check` cannot follow a function that is found at run time, so `virtual` is no finding.
RULES = {
    **dict.fromkeys(("device", "managed", "pinned", "ordered"), "cuda-memory-leak"),
    **dict.fromkeys(HANDLES, "cuda-handle-leak"),
}


def finding(kind):
    return RULES[kind], line_of("resources.cu", f"leak: {kind}")


class SharedRuntime(GpuTest):
    program = BUILT / "resources-shared"

    @for_each(*MEMORY)
    def test_lost_memory(self, kind):
        process = self.measured([self.program, f"lose-{kind}", *CLEAN], *BY_KERNEL)
        memory = "pinned-memory" if kind == "pinned" else "gpu-memory"
        assert (process["impact"], process["memory"]) == ("unbounded", memory), process
        assert is_near(process["bytes_per_step"], MEMORY[kind]), process
        assert is_near(process["gpu"]["direct"]["bytes_per_step"], MEMORY[kind]), process
        assert (process["clock"]["kind"], process["gpu"]["rising"]) == ("kernel", "live"), process
        self.assert_allocated_at(process, "resources.cu", f"leak: {kind}")

    @for_each(*HANDLES)
    def test_lost_handle(self, kind):
        process = self.measured([self.program, f"lose-{kind}", *CLEAN], *BY_KERNEL)
        assert (process["status"], process["memory"]) == ("growth", "gpu-handles"), process
        assert is_near(process["gpu"]["handles"]["per_step"], 1), process
        self.assert_allocated_at(process, "resources.cu", f"leak: {kind}")

    @for_each(*CLEAN)
    def test_clean(self, case):
        process = self.measured([self.program, case], *BY_KERNEL)
        assert (process["status"], process["gpu"]["rising"]) == ("no-growth", None), process

    def test_steps_from_a_range(self):
        process = self.measured([self.program, "lose-device", *CLEAN], "--step-range", "train*")
        assert process["clock"]["kind"] == "range", process
        assert is_near(process["bytes_per_step"], MIB), process

    def test_stopping_at_a_step(self):
        process = self.measured([self.program, "lose-device", *CLEAN], *BY_KERNEL, "--steps", "12")
        assert (process["status"], process["steps"], process["complete"]) == ("growth", 12, True), process
        assert "could not finish its cleanup" not in (self.folder / "log.txt").read_text()

    def test_steps_unaided(self):
        process = self.measured([self.program, "lose-device"])
        assert process["clock"]["kind"] in ("allocation", "kernel"), process
        assert is_near(process["bytes_per_step"], MIB), process

    def test_clean_unaided(self):
        process = self.measured([self.program, *CLEAN])
        assert process["status"] == "no-growth", process

    def test_verify_confirms_each_kind(self):
        self.need_lines()
        verdicts = self.verdicts(
            "resources.cu", [self.program, *(f"lose-{kind}" for kind in RULES)], *BY_KERNEL
        )
        assert verdicts.keys() == set(map(finding, RULES)), verdicts
        for verdict in verdicts.values():
            assert_confirmed_by_site(verdict)

    def test_verify_confirms_only_what_ran(self):
        self.need_lines()
        verdicts = self.verdicts("resources.cu", [self.program, "lose-device", *CLEAN], *BY_KERNEL)
        assert_confirmed_by_site(verdicts.pop(finding("device")))
        assert {verdict["status"] for verdict in verdicts.values()} == {"not-reached"}, verdicts


class StaticRuntime(SharedRuntime):
    program = BUILT / "resources-static"


class Tracing(GpuTest):
    leaky = (BUILT / "resources-shared", "lose-device")

    def test_finds_the_toolkits_cupti_by_itself(self):
        if not toolkit.cupti().is_relative_to(toolkit.nvcc_root()):
            self.skipTest("this toolkit has no libcupti")
        process = self.measured(self.leaky, env={"TORCHLEAK_CUPTI": ""})
        assert process["status"] == "growth", process

    def test_without_cupti_nothing_is_ruled_out(self):
        processes = self.report(["run", "--no-cupti"], self.leaky)["processes"]
        assert {process["status"] for process in processes} == {"inconclusive"}, processes
