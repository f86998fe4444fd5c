"""The jobs of corpus/jobs, on real frameworks, get the verdicts and the holders of their table."""

import csv
import importlib.util
import re
import shutil
import sys

from harness import GpuTest, for_each

from build import REPOSITORY

FOLDER = REPOSITORY / "corpus/jobs"
LEFT_TO_PROFILER = "left to the program's own profiler"
DYING = "out_of_memory-leak"


def label_of(command):
    """`sharded-leak-ddp`, without the launcher."""
    script, arguments = re.search(r"(\w+)\.py(.*)", command).groups()
    return "-".join([script, *arguments.split()])


with (FOLDER / "expected.tsv").open(newline="") as table:
    JOBS = {label_of(row["command"]): row for row in csv.DictReader(table, delimiter="\t")}


class Jobs(GpuTest):
    def run_job(self, job, *options, exit_status=0):
        for package in (job["needs"] or "").split():
            if package != "gpu" and importlib.util.find_spec(package) is None:
                self.skipTest(f"{package} is not installed")
        # Jobs write checkpoints and logs, which do not belong among the fixtures.
        folder = shutil.copytree(FOLDER, self.folder / "job")
        self.addCleanup(shutil.rmtree, folder)
        command = [sys.executable, *job["command"].split()]
        settings = {"cwd": folder, "env": {"HF_HUB_OFFLINE": "1"}, "exit_status": exit_status}
        return self.report(["run", *options], command, **settings)["processes"]

    @for_each(*JOBS)
    def test_verdict(self, label):
        job = JOBS[label]
        processes = self.run_job(job, exit_status=int(label == DYING))
        on_gpu = [process for process in processes if process["gpu"]]
        assert on_gpu, processes
        problems = [process["gpu"]["problem"] for process in on_gpu if process["gpu"]["problem"]]
        assert all(LEFT_TO_PROFILER in problem for problem in problems), problems
        growing = [process for process in processes if process["status"] == "growth"]
        if job["want"] == "growth":
            assert growing, processes
            for process in growing:
                assert process["holders"], process
                assert job["holder"] in re.findall(r"\w+", process["holders"][0]["chain"]), process
        else:
            assert not growing, growing
            # Without CUPTI, growth on the GPU cannot be ruled out.
            want = "inconclusive" if problems else "no-growth"
            assert all(process["status"] == want for process in on_gpu), on_gpu

    @for_each("late", "early")
    def test_the_failure_is_explained(self, when):
        job = {**JOBS[DYING], "command": f"{JOBS[DYING]['command']} {when}"}
        (process,) = self.run_job(job, exit_status=1)
        failure = process["out_of_memory"]
        assert (failure["memory"], failure["cause"], failure["line"]) == ("gpu", "growth", 13), failure
        assert failure["requested_bytes"] == {"late": 8 << 20, "early": 64 << 20}[when], failure
        assert failure["holders"][0]["chain"] == "features[*]", failure

    def test_the_peak_is_explained(self):
        (process,) = self.run_job(JOBS["out_of_memory-clean"], "--peak")
        peak = process["peak"]
        assert (peak["memory"], peak["problem"]) == ("gpu", None), peak
        assert peak["kinds"]["parameters"] == 3 * 4 * 513 * 512, peak
        assert peak["kinds"]["activations"] > 0, peak
        assert peak["unused"] == [], peak

    def test_what_a_graph_replays_is_not_unused(self):
        (process,) = self.run_job(JOBS["graph_replay-clean"], "--peak")
        peak = process["peak"]
        assert (process["status"], peak["problem"]) == ("no-growth", None), process
        captured = [one for one in peak["unused"] + peak["unused_elsewhere"] if one["line"] > 15]
        assert captured == [], captured
