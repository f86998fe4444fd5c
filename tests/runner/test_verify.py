"""A verdict needs a tie to its finding."""

import json
import shutil
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parents[2] / "corpus"
TENSOR = 2**18


def statuses(verdicts):
    return {line: verdict["status"] for line, verdict in verdicts.items()}


def test_a_fix_is_tested_in_memory(project, jobs, training):
    path = training("history.append(out.exp().mean())")
    before = path.read_bytes(), path.stat().st_mtime_ns
    report = jobs.report("verify", "--html", "page.html")
    verdict = report["findings"][0]["verdict"]
    assert (verdict["status"], verdict["tie"], report["summary"]["runs"]) == ("confirmed", "fix", 2)
    assert (
        verdict["bytes_per_step"] == verdict["fix"]["bytes_per_step_saved"] == pytest.approx(TENSOR, rel=0.01)
    )
    assert verdict["fix"]["peak_bytes_saved"] > 5 * TENSOR
    assert (verdict["fix"]["losses_match"], verdict["fix"]["losses_compared"]) == (True, 8)
    assert report["result"].returncode == 1
    assert report["result"].stderr.startswith("torchleak: the command will run at most 3 times")
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert sorted(entry.name for entry in project.root.iterdir()) == ["page.html", "train.py"]
    page = (project.root / "page.html").read_text()
    assert "<mark>history.append(out.exp().mean())</mark>" in page
    assert '<polyline class="after"' in page


def test_verdicts_reach_code_hosts(jobs, training):
    training("history.append(out.exp().mean())\nprint('the job speaks')")
    command = ["--max-runs", "1", "--", "python", "train.py"]
    [result] = json.loads(jobs.run("verify", "--format", "sarif", *command).stdout)["runs"][0]["results"]
    assert result["properties"]["verdict"]["status"] == "confirmed"
    assert "%0Aconfirmed: " in jobs.run("verify", "--format", "github", *command).stdout.splitlines()[-1]


@pytest.mark.parametrize("form", ["text", "concise"])
def test_max_runs_leaves_the_holder_as_the_tie(jobs, training, form):
    training("history.append(out.exp().mean())\nopen('runs', 'a').write('x')")
    result = jobs.run("verify", "--format", form, "--max-runs", "1", "--", "python", "train.py")
    assert "confirmed: each step adds 256 KiB that only the flagged code keeps" in result.stdout
    assert "1 confirmed, in 1 run." in result.stdout
    assert "to test them all, pass --max-runs 3" in result.stderr
    assert (jobs.project.root / "runs").read_text() == "x" * 8


def test_a_fix_that_changes_the_losses_says_so(jobs, training):
    body = """
        history.append(out.exp().mean())
        with torch.no_grad():
            model[0].bias += getattr(history[-1], "requires_grad", False)
        """
    training(body)
    assert jobs.verdicts()[12]["fix"]["losses_match"] is False


@pytest.mark.parametrize("update", ["optimizer.step()", "spare.data -= spare.grad"])
@pytest.mark.parametrize("is_changed", [True, False])
def test_parameters_are_compared_where_the_losses_match(jobs, training, update, is_changed):
    setup = """
        spare = nn.Parameter(torch.ones(3000))
        optimizer = torch.optim.SGD([spare, nn.UninitializedParameter()], lr=0.1)
        """
    body = f"""
        history.append(out.exp().mean())
        (0 * spare).sum().backward()
        spare.grad += {is_changed} and getattr(history[-1], "requires_grad", False)
        {update}
        """
    training(body, setup)
    fix = jobs.verdicts()[13]["fix"]
    assert (fix["losses_match"], fix["parameters_match"]) == (True, not is_changed)
    assert fix["parameters_compared"] >= 8


def test_seeds_from_before_torch_are_kept_and_others_are_new_each_time(project, jobs, training):
    training(
        "history.append(out.exp().mean())", "print('drew', random.random(), rand(), torch.rand(1).item())"
    )
    start = "import random; from numpy.random import rand, seed; random.seed(1); seed(1)\n"
    project.write("train.py", start + (project.root / "train.py").read_text())
    errors = jobs.report("verify")["result"].stderr + jobs.report("verify")["result"].stderr
    first, with_fix, second, _ = (line.split()[1:] for line in errors.splitlines() if line.startswith("drew"))
    assert first == with_fix
    assert first[:2] == second[:2] == ["0.13436424411240122", "0.417022004702574"]
    assert first[2] != second[2]


def test_a_fix_that_breaks_the_program_proves_nothing(jobs, training):
    training("history.append(out.exp().mean())\nassert history[-1].requires_grad")
    verdict = jobs.verdicts()[12]
    assert (verdict["tie"], verdict["fix"]) == ("holder", None)
    assert verdict["fix_untested"] == "with the fix, the command exited with status 1"


def test_innocent_and_unreached_findings_beside_a_leak(project, jobs):
    project.write("unused.py", (CORPUS / "python/graph_append_loss_no_backward/leaky.py").read_bytes())
    project.write(
        "train.py",
        """
        import os, torch

        class Net(torch.nn.Linear):
            def __init__(self):
                super().__init__(512, 512)
                self.act = lambda x: x.tanh() * self.in_features

        # What `eval` does is hidden from the check.
        frozen = torch.nn.Linear(16, 16)
        eval("frozen.requires_grad_(False)")
        total, scores, elsewhere = 0, [], []
        for step in range(8):
            total += frozen(torch.rand(4096, 16)).mean()
            eval("elsewhere.append(torch.rand(65536))")
            if step > len(os.environ) + 8:
                scores.append(frozen(torch.rand(4, 16)))
            model = Net()
            eval("delattr(model, 'act')")
        """,
    )
    report = jobs.report("verify", "--severity", "note")
    found = {
        (finding["path"], finding["line"]): finding["verdict"]["status"] for finding in report["findings"]
    }
    assert found == {
        ("train.py", 6): "refuted",
        ("train.py", 13): "refuted",
        ("train.py", 16): "not-reached",
        ("unused.py", 12): "not-reached",
    }
    assert report["processes"][0]["status"] == "growth"
    assert [(one["holder"], one["advice"]) for one in report["unexplained_growth"]] == [
        ("elsewhere[*]", None)
    ]
    assert (report["result"].returncode, report["summary"]["runs"]) == (1, 2)


def test_two_holders_of_the_same_tensors_are_both_confirmed(jobs, training):
    training("score = out.exp().mean()\nhistory.append(score)\nbackup.append(score)", "backup = []")
    verdicts = jobs.verdicts()
    assert statuses(verdicts) == {13: "confirmed", 14: "confirmed"}
    assert "something else keeps too" in verdicts[13]["reason"]


def test_a_helper_that_ran_only_for_another_caller(project, jobs):
    project.write(
        "train.py",
        """
        import sys, torch

        class Meter:
            total = 0

            def add(self, value):
                self.total += value

        model, meter = torch.nn.Linear(16, 16), Meter()
        for step in range(6):
            score = model(torch.rand(4096, 16)).mean()
            meter.add(score.item())
            if len(sys.argv) > 1:
                meter.add(score)
        """,
    )
    verdict = jobs.verdicts("--max-runs", "1")[7]
    assert verdict["status"] == "not-reached"
    assert verdict["reason"].endswith("the call at train.py:14 did not run")


def test_a_crash_before_the_line_is_inconclusive(jobs, training):
    training("assert step is None\nhistory.append(out)")
    report = jobs.report("verify")
    assert (report["findings"][0]["verdict"]["status"], report["result"].returncode) == ("inconclusive", 2)


def test_a_line_inside_torch_compile_is_not_called_unreached(project, jobs):
    project.write(
        "train.py",
        """
        import torch

        class Net(torch.nn.Linear):
            def forward(self, x):
                out = super().forward(x)
                seen.append(out)
                return out

        seen, model = [], Net(16, 16)
        model.compile(fullgraph=True, backend="eager")
        for step in range(5):
            model(torch.rand(64, 16)).sum().backward()
        """,
    )
    assert jobs.verdicts("--max-runs", "1")[6]["reason"].endswith("a step through this statement")
    # With too few steps to see its holder grow, nothing else ties it.
    project.write("train.py", (project.root / "train.py").read_text().replace("range(5)", "range(2)"))
    verdict = jobs.verdicts()[6]
    assert (verdict["status"], verdict["reason"]) == (
        "inconclusive",
        "it runs inside torch.compile; turn that off to verify it",
    )


def test_an_installed_package_is_fixed_in_memory(project, jobs):
    source = (CORPUS / "founding/state_dict/leaky.py").read_text()
    library = project.write("site-packages/toolkit/__init__.py", source[: source.index("model = ")].encode())
    project.write(
        "train.py",
        """
        import toolkit, torch

        model = torch.nn.Linear(512, 512)
        for step in range(6):
            toolkit.snapshot_weights(model)
        """,
    )
    variables = {"PYTHONPATH": str(project.root / "site-packages")}
    (verdict,) = jobs.verdicts("--package", "toolkit", "--step", "train.py:5", env=variables).values()
    assert (verdict["status"], verdict["tie"], verdict["bytes_per_step"]) == (
        "confirmed",
        "fix",
        4 * 513 * 512,
    )
    assert [entry.name for entry in library.parent.iterdir()] == ["__init__.py"]


@pytest.mark.parametrize(
    ("store", "status"),
    [
        ("history.append(dict(a=1, b=2, c=3, d=4, e=5, f=6, g=7, h=8, score=out.exp().mean()))", "confirmed"),
        ("sums['score'] += out.exp().mean()", "confirmed"),
        ("history.extend([out.exp().mean()])", "confirmed"),
        ("history.extend(part.exp().mean() for part in [out])", "confirmed"),
    ],
)
def test_forms_of_storing(jobs, training, store, status):
    training(store, "sums = {'score': 0}")
    assert statuses(jobs.verdicts("--max-runs", "1")) == {12: status}


def test_a_list_inside_an_evaluation_is_watched_along_its_own_loop(jobs, training):
    setup = """
        def evaluate():
            scores = []
            for _ in range(6):
                scores.append(model(torch.rand(1024, 16)).mean())
            return len(scores)
        """
    training("evaluate()", setup)
    assert jobs.verdicts("--max-runs", "1")[9]["status"] == "confirmed"


def test_a_second_run_with_less_to_do_confirms_nothing(jobs, training):
    setup = """
        import os
        cache = None if os.read(0, 1) == b"" else torch.rand(2**20)
        frozen = nn.Linear(16, 16)
        eval("frozen.requires_grad_(False)")
        total = 0
        """
    training("total += frozen(x).mean()", setup)
    assert statuses(jobs.verdicts(stdin="x")) == {16: "refuted"}


def test_processes_keep_different_seeds(jobs, training):
    setup = """
        import subprocess
        drawing = ["python", "-c", "import torch; print(torch.rand(4))"]
        assert subprocess.check_output(drawing) != subprocess.check_output(drawing)
        """
    training("history.append(out.exp().mean())", setup)
    assert jobs.verdicts()[14]["fix"]["losses_match"]


def test_a_script_that_a_profiler_runs_is_not_called_unreached(jobs, training):
    training("history.append(out)")
    assert statuses(jobs.verdicts(command="python -m cProfile -o profile train.py")) == {12: "confirmed"}


def test_watching_changes_no_peak(project, jobs):
    shutil.copy(CORPUS / "python/function_ctx_output_deleted_backward/harmless.py", project.root / "train.py")
    (verdict,) = jobs.verdicts().values()
    assert (verdict["status"], verdict["fix"]["peak_bytes_saved"]) == ("refuted", 0)


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("founding/op_hook/leaky.py", "confirmed"),
        ("founding/offloaded_param/saves_view.py", "confirmed"),
        ("founding/backward_hook/tensor_hook_keeps_grad.py", "confirmed"),
        ("python/closure_exception_local/leaky.py", "confirmed"),
        ("python/closure_lru_cache_method/leaky.py", "confirmed"),
        ("python/closure_retry_inside_except/leaky.py", "confirmed"),
        ("python/graph_create_graph_fresh_leaf/leaky.py", "confirmed"),
        ("python/graph_eval_item_without_no_grad/leaky.py", "confirmed"),
        ("python/graph_hidden_retain_graph/leaky.py", "confirmed"),
        ("python/hooks_full_backward_partial_grad/leaky.py", "confirmed"),
        ("python/hooks_reregister_each_step/leaky.py", "confirmed"),
        ("python/state_gather_param_data/leaky.py", "confirmed"),
        ("python/function_ctx_module_single_model/harmless.py", "refuted"),
        ("python/function_ctx_input_nobackward/harmless.py", "refuted"),
    ],
)
def test_each_kind_of_holder(project, jobs, name, status):
    shutil.copy(CORPUS / name, project.root / "train.py")
    assert set(statuses(jobs.verdicts("--max-runs", "1")).values()) == {status}


def test_what_overstays_is_judged_by_whether_it_is_read_again(jobs, project):
    source = """
        import sys, torch

        def main():
            model = torch.nn.Linear(512, 512)
            torch.save(model.state_dict(), "last.pt")
            checkpoint = torch.load("last.pt")
            model.load_state_dict(checkpoint)
            optimizer = torch.optim.SGD(model.parameters(), 0.01)
            for step in range(20):
                model(torch.rand(4, 512)).square().mean().backward()
                optimizer.step()
            eval(sys.argv[1])

        main()
    """
    project.write("train.py", source)
    unread, read = (
        jobs.verdicts("--max-runs", "1", command=["python", "train.py", ending])[6]
        for ending in ("0", "checkpoint['weight'].sum()")
    )
    assert unread["status"] == "confirmed"
    assert unread["reason"].endswith("releasing it would lower the peak by 1.0 MiB")
    assert (read["status"], read["reason"].endswith("the program reads that again")) == ("refuted", True)
