"""The programs of corpus/growth and corpus/wild, and those of corpus/jobs that need no GPU."""

import pytest
from labelled_runs import assert_answer, rows_of

# The other two leaks lie in native code, and have no holder.
WILD_HOLDERS = {
    "eval_gathers_hidden_states": "all_preds.tensors[*]",
    "graph_finished_systems": "done[*].energy → graph",
    "graph_fit_convergence_list": "trail[*] → graph",
    "graph_trainer_epoch_means": "self.curves['train'][*] → graph",
    "loader_decoder_per_file": "_open[*]",
    "loader_endless_views": "views",
    "loader_prepared_each_epoch": "acc._dataloaders[*]",
    "metric_state_across_epochs": "scores.ranking",
    "plot_figure_per_epoch": "Gcf.figs[*]",
    "predict_written_and_returned": "trainer.predict_loop._predictions[0][*]",
    "serve_session_table_missed": "self.contexts[*]",
    "tensor_scalar_owns_buffer": "errors[*]",
}


@pytest.mark.parametrize("row", rows_of("growth"), ids=lambda row: row["file"])
def test_shape_of_growth(jobs, row):
    assert_answer(jobs, "growth", row["arguments"], row["want"], row["holder"])


@pytest.mark.parametrize(
    "row",
    [row for row in rows_of("jobs") if "gpu" not in row["needs"].split()],
    ids=lambda row: row["command"],
)
def test_job(jobs_in, row):
    assert_answer(jobs_in("frameworks"), "jobs", row["command"], row["want"], row["holder"])


@pytest.mark.parametrize("row", rows_of("wild"), ids=lambda row: row["file"])
def test_program_from_a_bug_report(jobs_in, row):
    folder, name = row["file"].split("/")
    leaks = row["expect"] == "flag"
    holder = WILD_HOLDERS.get(folder, "") if leaks else ""
    assert_answer(jobs_in("frameworks"), f"wild/{folder}", name, "growth" if leaks else "no-growth", holder)
