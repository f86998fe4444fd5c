"""Programs of corpus/ must get on CUDA the class that they have on the host, and the same verdicts."""

import csv
import re
import sys

from harness import GpuTest, for_each

from build import REPOSITORY

CORPUS = REPOSITORY / "corpus"
GROWING = ("unbounded", "until-gc", "graph-only")
# Each family and class. None leans on `.cpu()` or `.numpy()`, which alias on the host and copy on a GPU.
FOLDERS = (
    "founding/op_hook",
    "python/closure_callback_list",
    "python/closure_exception_local",
    "python/closure_lambda_on_self",
    "python/closure_lru_cache_tensor_arg",
    "python/function_ctx_input_losskept",
    "python/function_ctx_output_backward",
    "python/function_ctx_two_outputs_backward",
    "python/graph_append_loss_backward",
    "python/graph_append_loss_no_backward",
    "python/graph_create_graph_no_zero_grad",
    "python/graph_hidden_not_detached",
    "python/graph_total_loss_no_backward",
    "python/hooks_forward_append_output",
    "python/hooks_full_backward_append_grad",
    "python/hooks_tensor_hook_captures_self",
    "python/state_deepcopy_appended",
    "python/state_checkpoint_kept",
)
LEAKY = (
    *(f"{folder}/leaky.py" for folder in FOLDERS),
    "founding/backward_hook/tensor_hook_keeps_grad.py",
    "founding/offloaded_param/saves_view.py",
    # Its copies go to the host, as the real ones do.
    "founding/state_dict/leaky.py",
)
CLEAN = tuple(f"{folder}/clean.py" for folder in (*FOLDERS, "founding/state_dict"))


def class_on_the_host(name):
    part, file = name.split("/", 1)
    with (CORPUS / part / "expected.tsv").open(newline="") as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        (label,) = (row["class"] for row in rows if row["file"] == file and row["torch"].startswith("2."))
    return label if label in GROWING else "no-growth"


class Corpus(GpuTest):
    def copy_for(self, device, name):
        """A folder in which job.py is that program on that device, with its line numbers."""
        moved = f'import torch; torch.set_default_device("{device}")'
        text, count = re.subn("^import torch$", moved, (CORPUS / name).read_text(), flags=re.MULTILINE)
        assert count == 1
        folder = self.folder / device
        folder.mkdir()
        (folder / "job.py").write_text(text)
        return folder

    @for_each(*LEAKY, *CLEAN)
    def test_class(self, name):
        process = self.measured([sys.executable, "job.py"], cwd=self.copy_for("cuda", name))
        assert (process["impact"] or process["status"]) == class_on_the_host(name), process

    @for_each(*LEAKY)
    def test_verdicts(self, name):
        def verdicts_on(device, env=None):
            options = {"cwd": self.copy_for(device, name), "traces": f"traces-{device}", "env": env}
            return self.verdicts("job.py", [sys.executable, "job.py"], **options)

        on_host = verdicts_on("cpu", {"CUDA_VISIBLE_DEVICES": ""})
        on_gpu = verdicts_on("cuda")
        assert any(verdict["status"] == "confirmed" for verdict in on_host.values()), on_host
        assert on_gpu.keys() == on_host.keys(), (on_gpu, on_host)
        for finding, verdict in on_gpu.items():
            assert verdict["status"] == on_host[finding]["status"], (finding, verdict, on_host[finding])
