"""`verify` reports growth that no finding explains, tests its fix, and never calls such a job clean."""

import json

import pytest

TENSOR = 2**18
# `check` cannot follow a variable that is looked up at run time.
UNSEEN = 'history.append(globals()["out"].exp().mean())'
SEEN = "history.append(out.exp().mean())"
COMMAND = ["--", "python", "train.py"]


def test_the_fix_for_growth_without_a_finding_is_tested(project, jobs, training):
    path = training(UNSEEN)
    before = path.read_bytes()
    report = jobs.report("verify", "--html", "page.html")
    (growth,) = report["unexplained_growth"]
    assert (report["findings"], report["summary"]["runs"], report["result"].returncode) == ([], 2, 1)
    assert (growth["path"], growth["line"], growth["holder"]) == ("train.py", 12, "history[*] → graph")
    assert (growth["fix_removes_growth"], growth["fix_untested"], growth["silenced"]) == (True, None, None)
    assert growth["fix"]["bytes_per_step_saved"] == pytest.approx(TENSOR, rel=0.01)
    assert (growth["fix"]["losses_match"], growth["fix"]["parameters_match"]) == (True, True)
    assert path.read_bytes() == before
    page = (project.root / "page.html").read_text()
    assert "with the fix: no growth is left" in page
    assert '<polyline class="after"' in page


def test_a_suppressed_finding_does_not_hide_the_growth(jobs, training):
    training(SEEN + "  # torchleak: ignore[graph-accumulates]")
    result = jobs.run("verify", "--max-runs", "1", *COMMAND)
    assert result.returncode == 1
    assert result.stdout.startswith("train.py:12: error[measured-growth] rank 0: tensors grow by 256 KiB")
    assert "a finding of graph-accumulates there, which a comment suppresses" in result.stdout
    assert "with the fix: not tested: --max-runs was reached" in result.stdout
    assert "no leaks" not in result.stdout
    assert result.stdout.endswith("The job grows: see the measured-growth error above.\n")


def test_nor_does_the_baseline(jobs, training):
    training(SEEN)
    assert jobs.run("check", "--write-baseline", "known.json").returncode == 0
    result = jobs.run("verify", "--baseline", "known.json", "--max-runs", "1", "--format", "sarif", *COMMAND)
    (run,) = json.loads(result.stdout)["runs"]
    (growth,) = run["results"]
    assert result.returncode == 1
    assert run["tool"]["driver"]["rules"][growth["ruleIndex"]]["id"] == growth["ruleId"] == "measured-growth"
    assert growth["locations"][0]["physicalLocation"]["region"] == {"startLine": 12}
    assert growth["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"] == {
        "text": ".detach()"
    }
    assert growth["properties"]["growth"]["silenced"] == {"rule": "graph-accumulates", "by": "baseline"}


def test_only_what_the_findings_leave_is_reported(jobs, training):
    training(SEEN + "\nspare.append(torch.rand(8192, 16))\nprint(len(spare))", "spare = []")
    result = jobs.run("verify", "--select", "graph-*", "--max-runs", "1", "--format", "github", *COMMAND)
    finding, growth = [line for line in result.stdout.splitlines() if line.startswith("::")]
    assert "%0Aconfirmed: " in finding
    assert growth.startswith("::error title=torchleak (measured-growth),file=train.py,line=13::")
    assert "`spare[*]` gains 512 KiB a step" in growth


def test_a_job_without_findings_is_measured(jobs, training):
    training()
    result = jobs.run("verify", "--format", "concise", *COMMAND)
    assert (result.returncode, result.stdout) == (0, "Found no leaks in 1 file.\nThe job does not grow.\n")


def test_a_finding_in_a_helper_is_confirmed_by_the_holder_that_grows(jobs, training):
    setup = """
        class Average(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("mean", torch.zeros(16))
            def blend(self, buffer, value):
                buffer.lerp_(value, 0.1)
            def forward(self, out):
                self.blend(self.mean, out.exp().mean(0))
        average = Average()
        """
    training("average(out)", setup)
    result = jobs.run("verify", *COMMAND)
    assert "confirmed: `average.mean → graph` gains 256 KiB a step through this statement" in result.stdout
    assert "there is no edit to test: make the change yourself" in result.stdout
