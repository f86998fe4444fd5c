"""The magics, in a real kernel."""

import re

import pytest
from jupyter_client.manager import start_new_kernel
from stepped import CORPUS, LEAKS


class Notebook:
    def __init__(self, client):
        self._client = client
        self.number = 0

    def run(self, cell, status="ok"):
        """All that the cell shows, as text."""
        shown = []

        def note(message):
            content = message["content"]
            shown.append(
                content.get("text") or content.get("data", {}).get("text/plain") or content.get("evalue")
            )

        reply = self._client.execute_interactive(cell, output_hook=note, timeout=300)["content"]
        assert reply["status"] == status, reply
        self.number = reply["execution_count"]
        return "".join(filter(None, shown))

    def holders(self):
        return self.run("%torchleak holders")


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    manager, client = start_new_kernel(cwd=str(tmp_path_factory.mktemp("notebook")))
    yield Notebook(client)
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def notebook(kernel):
    kernel.run("%reset -f\n%load_ext torchleak\nimport gc, torch, torchleak")
    kernel.run("torch.nn.modules.module._global_forward_hooks.clear(); gc.collect();")
    return kernel


@pytest.mark.parametrize("name", LEAKS)
def test_a_corpus_leak_is_reported_and_its_twin_is_not(notebook, name):
    for twin, status in (("clean", "no-growth"), ("leaky", "growth")):
        notebook.run((CORPUS / name / f"{twin}.py").read_text().partition("if __name__")[0])
        report = notebook.run("%%torchleak\nmain(20);")
        assert report.startswith(status), report
    holder, code = LEAKS[name]
    assert holder in report
    assert re.search(rf"In\[{notebook.number - 1}\]:\d+\s.*{re.escape(code)}", report), report


def test_a_cell_runs_as_it_would_alone(notebook):
    report = notebook.run(
        "%%torchleak\n\nkept = []\nfor _ in range(8):\n    kept.append(torch.rand(1 << 16))\n6 * 7"
    )
    assert f"256 KiB  In[{notebook.number}]:5  kept.append(torch.rand(1 << 16))" in report
    assert report.endswith("42")
    assert notebook.run("len(kept)") == "8"
    assert "42" not in notebook.run("%%torchleak\n6 * 7;")


def test_a_cell_that_fails_is_still_reported(notebook):
    report = notebook.run("%%torchleak\nweights = torch.rand(1 << 18)\nmissing", status="error")
    assert "1.0 MiB  weights" in report
    assert "name 'missing' is not defined" in report


def test_the_api_names_cells(notebook):
    cell = "kept = []\ntorchleak.assert_no_growth(lambda: kept.append(torch.rand(1 << 16)))"
    assert f"In[{notebook.number + 1}]:2" in notebook.run(cell, status="error")


def test_holders_has_what_the_notebook_adds_and_its_advice_works(notebook):
    notebook.run(
        "model = torch.nn.Linear(1024, 1024)\nshown = torch.rand(1 << 19)\n"
        "rows = [[0.5 + n] for n in range(30000)]"
    )
    notebook.run("torch.rand(1 << 21)")
    result = notebook.number
    notebook.run("shown")
    notebook.run(
        "def fail():\n    hidden = torch.rand(1 << 22)\n    raise ValueError\nfail()", status="error"
    )
    answer = notebook.holders()
    assert f"16.0 MiB  hidden  in fail, In[{result + 2}], kept by the last traceback" in answer
    assert f"8.0 MiB  Out[{result}]  also kept by __\n" in answer
    assert "4.0 MiB  model  mostly model.weight" in answer
    assert f"2.0 MiB  shown  also kept by Out[{result + 1}], _\n" in answer
    assert re.search(r"own objects\n +\S+ MiB  rows", answer)
    notebook.run("import weakref\nprobes = [weakref.ref(one) for one in (shown, __)]")
    notebook.run("%xdel shown")
    assert notebook.run("probes[0]() is None") == "True"
    assert notebook.run("%torchleak release").startswith("Tensors and arrays take 4.")
    assert notebook.run("probes[1]() is None") == "True"


def test_wrong_use_says_what_to_write(notebook):
    assert "`%torchleak holders`" in notebook.run("%torchleak", status="error")
    nested = notebook.run("%%torchleak\n%torchleak holders", status="error")
    assert "cannot start while %%torchleak is measuring" in nested
