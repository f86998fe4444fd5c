"""Why a memory pool grows: live bytes, pending frees, or only its reserve."""

from harness import MIB, GpuTest, assert_confirmed_by_site, for_each, is_near, line_of

from build import BUILT

CHUNK = 32 * MIB
PROGRAM = BUILT / "stream_ordered"
SOURCE = "stream_ordered.cu"
BY_KERNEL = ("--step-kernel", "advance")


class StreamOrdered(GpuTest):
    def rates(self, case, status, memory, rising):
        process = self.measured([PROGRAM, case], *BY_KERNEL)
        found = (process["status"], process["memory"], process["gpu"]["rising"])
        assert found == (status, memory, rising), process
        names = ("direct", "pending_frees", "pool_reserve")
        return {name: process["gpu"][name]["bytes_per_step"] for name in names}

    def test_live_bytes_rise(self):
        rates = self.rates("live", "growth", "gpu-memory", "live")
        assert is_near(rates["direct"], CHUNK), rates
        assert rates["pending_frees"] == 0, rates

    def test_frees_are_pending(self):
        rates = self.rates("pending", "growth", "pending-frees", "pending-frees")
        assert is_near(rates["pending_frees"], CHUNK), rates
        assert rates["direct"] == 0, rates

    def test_only_the_reserve_grows(self):
        rates = self.rates("reserve", "no-growth", None, "reserve")
        assert rates["pool_reserve"] > 0, rates
        assert rates["direct"] == rates["pending_frees"] == 0, rates

    @for_each("same-stream", "consumer-keeps-up")
    def test_nothing_grows(self, case):
        rates = self.rates(case, "no-growth", None, None)
        assert not any(rates.values()), rates

    def cross_stream_verdict(self, case):
        self.need_lines()
        verdicts = self.verdicts(SOURCE, [PROGRAM, case], *BY_KERNEL)
        return verdicts["cuda-cross-stream-free", line_of(SOURCE, "leak: pending")]

    def test_verify_confirms_a_lagging_free(self):
        assert_confirmed_by_site(self.cross_stream_verdict("pending"))

    def test_verify_spares_a_prompt_free(self):
        verdict = self.cross_stream_verdict("consumer-keeps-up")
        assert verdict["status"] in ("refuted", "inconclusive"), verdict
        assert verdict["tie"] == "allocation-site", verdict
