"""The server under pytest-lsp, a client that checks each message against the protocol's types."""

import asyncio

import pytest
import pytest_asyncio
import pytest_lsp
import tangled
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcRequestCancelled

pytestmark = pytest.mark.asyncio

CUDA = """#include <cuda_runtime.h>
int stage(int n) {
  void* p;
  /* é😀 */ cudaMalloc(&p, n);
  return 0;
}
"""
SETUP = "import torch\nmodel = torch.nn.Linear(8, 8)\nhistory = []"
LOOP = "for step in range(1000):\n    history.append(model(torch.randn(4, 8)))"


def span(first, start, last, end):
    return lsp.Range(lsp.Position(first, start), lsp.Position(last, end))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


class Editor:
    def __init__(self, client, project):
        self.client, self.project, self.version = client, project, 1

    def open(self, name, text, language="python"):
        uri = name if ":" in name else (self.project.root / name).as_uri()
        item = lsp.TextDocumentItem(uri, language, 1, text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        return uri

    def edit(self, uri, *edits):
        self.version += 1
        changes = [
            lsp.TextDocumentContentChangePartial(edit.range, edit.new_text) for edit in reversed(edits)
        ]
        identifier = lsp.VersionedTextDocumentIdentifier(self.version, uri)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(identifier, changes))

    def apply(self, action):
        for change in action.edit.document_changes:
            self.edit(change.text_document.uri, *change.edits)

    async def shows(self, uri, *codes):
        await until(
            lambda: (
                uri in self.client.diagnostics
                and [one.code for one in self.client.diagnostics[uri]] == list(codes)
            )
        )
        return self.client.diagnostics[uri]

    async def actions(self, uri, line, only=None):
        context = lsp.CodeActionContext([], only)
        params = lsp.CodeActionParams(lsp.TextDocumentIdentifier(uri), span(line, 0, line, 0), context)
        return list(await self.client.text_document_code_action_async(params))


@pytest_asyncio.fixture
async def start(project):
    clients = []

    async def start(env=None):
        client = pytest_lsp.make_test_lsp_client()
        clients.append(client)
        await client.start_io(
            str(project.executable), "server", cwd=project.root, env=project.environment(env)
        )
        capabilities = pytest_lsp.client_capabilities("visual-studio-code")
        capabilities.workspace.did_change_watched_files = None
        folders = [lsp.WorkspaceFolder(project.root.as_uri(), "project")]
        await client.initialize_session(lsp.InitializeParams(capabilities, workspace_folders=folders))
        return Editor(client, project)

    yield start
    for client in clients:
        await client.shutdown_session()
        assert client._server.returncode == 0
        await client.stop()


@pytest_asyncio.fixture
async def editor(start):
    return await start()


async def test_an_edit_updates_the_open_files_that_depend_on_it(project, editor):
    project.write("train.py", "")
    extras = editor.open("extras.py", tangled.FILES["extras.py"])
    train = editor.open(
        "train.py", f"{SETUP}\nimport extras\nwhile True:\n    extras.log(model(torch.randn(8)))\n"
    )
    [found] = await editor.shows(extras, "graph-accumulates")
    assert (found.range, found.severity, found.source) == (
        span(2, 4, 2, 25),
        lsp.DiagnosticSeverity.Error,
        "torchleak",
    )
    assert found.related_information[-1].location.uri == train
    editor.edit(train, lsp.TextEdit(span(5, 36, 5, 36), ".item()"))
    await editor.shows(extras)


async def test_a_first_check_shows_progress(editor, samples):
    editor.open("a.py", samples.error)
    reports = editor.client.progress_reports
    await until(lambda: any(steps and steps[-1].kind == "end" for steps in reports.values()))
    await editor.shows(editor.open("b.py", samples.error), "graph-accumulates")
    assert [steps[0].title for steps in reports.values()] == ["Indexing"]


@pytest.mark.parametrize("chosen", [0, 1])
async def test_the_fix_and_the_comment_each_clear_a_finding(editor, samples, chosen):
    text = samples.error.replace("append(", "append(\n        ")
    uri = editor.open("a.py", text)
    await editor.shows(uri, "graph-accumulates")
    assert await editor.actions(uri, 0) == []
    actions = await editor.actions(uri, 6)
    assert [(action.kind, action.is_preferred) for action in actions] == [("quickfix", False)] * 2
    assert actions[0].title.endswith("(could change results)")
    editor.apply(actions[chosen])
    await editor.shows(uri)


async def test_fix_all_takes_only_safe_fixes(editor, samples):
    uri = editor.open("a.py", samples.error + samples.warning)
    await editor.shows(uri, "graph-accumulates", "closure-recursive-capture")
    [action] = await editor.actions(uri, 5, ["source.fixAll"])
    assert action.kind == "source.fixAll.torchleak"
    editor.apply(action)
    await editor.shows(uri, "graph-accumulates")
    assert await editor.actions(uri, 5, ["source", "refactor", "quick"]) == []


async def test_hover_explains_the_rule(project, editor, samples):
    identifier = lsp.TextDocumentIdentifier(editor.open("a.py", samples.error))
    hover = await editor.client.text_document_hover_async(lsp.HoverParams(identifier, lsp.Position(5, 9)))
    assert hover.contents.value == project.run("explain", "graph-accumulates").stdout
    assert (
        await editor.client.text_document_hover_async(lsp.HoverParams(identifier, lsp.Position(0, 2))) is None
    )


async def test_cuda_with_an_unsaved_header(project, editor):
    project.write("done.h", "#define DONE(p) (void)p\n")
    uri = editor.open(
        "stage.cu", '#include "done.h"\n' + CUDA.replace("return", "DONE(p); return"), "cuda-cpp"
    )
    [found] = await editor.shows(uri, "cuda-memory-leak")
    assert found.range == span(4, 12, 4, 29)
    editor.open("done.h", "#define DONE(p) cudaFree(p)\n", "cpp")
    await editor.shows(uri)


async def test_a_comment_suppresses_in_cuda(editor):
    uri = editor.open("untitled:Untitled-1", CUDA, "cuda-cpp")
    await editor.shows(uri, "cuda-memory-leak")
    editor.apply((await editor.actions(uri, 3))[-1])
    await editor.shows(uri)


async def test_a_notebook_through_edits_and_moves(project, editor, samples):
    client, uri = editor.client, (project.root / "study.ipynb").as_uri()
    texts = {"cell:z": "%matplotlib inline\n" + SETUP, "cell:a": LOOP, "cell:m": samples.warning}
    cells = [lsp.NotebookCell(lsp.NotebookCellKind.Code, name) for name in texts]
    items = [lsp.TextDocumentItem(name, "python", 1, text) for name, text in texts.items()]
    notebook = lsp.NotebookDocument(uri, "jupyter-notebook", 1, cells[:2])
    client.notebook_document_did_open(lsp.DidOpenNotebookDocumentParams(notebook, items[:2]))

    def change(**parts):
        event = lsp.NotebookDocumentChangeEvent(cells=lsp.NotebookDocumentCellChanges(**parts))
        identifier = lsp.VersionedNotebookDocumentIdentifier(2, uri)
        client.notebook_document_did_change(lsp.DidChangeNotebookDocumentParams(identifier, event))

    [found] = await editor.shows("cell:a", "graph-accumulates")
    assert found.range == span(1, 4, 1, 44)
    change(
        structure=lsp.NotebookDocumentCellChangeStructure(
            lsp.NotebookCellArrayChange(0, 0, cells[2:]), items[2:]
        )
    )
    await editor.shows("cell:m", "closure-recursive-capture")
    assert await editor.actions("cell:z", 0, ["source.fixAll"]) == []
    [action] = await editor.actions("cell:z", 0, ["notebook.source.fixAll"])
    [edited] = action.edit.document_changes
    changes = [lsp.TextDocumentContentChangePartial(edit.range, edit.new_text) for edit in edited.edits]
    identifier = lsp.VersionedTextDocumentIdentifier(2, edited.text_document.uri)
    change(text_content=[lsp.NotebookDocumentCellContentChanges(identifier, changes)])
    await editor.shows("cell:m")
    closed = [lsp.TextDocumentIdentifier("cell:z")]
    change(structure=lsp.NotebookDocumentCellChangeStructure(lsp.NotebookCellArrayChange(1, 1), None, closed))
    await editor.shows("cell:a")


async def test_settings_and_the_baseline_are_picked_up_from_disk(project, editor, samples):
    project.write("a.py", samples.error)
    uri = editor.open("a.py", samples.error + samples.warning + "x = 1  # torchleak: ignore[hook-*]\n")
    found = await editor.shows(uri, "graph-accumulates", "closure-recursive-capture", "unused-suppression")
    assert list(found[-1].tags) == [lsp.DiagnosticTag.Unnecessary]
    project.run("check", "--write-baseline", "known.json")
    project.write("torchleak.toml", 'baseline = "known.json"\nignore = ["hook-*"]')
    await editor.shows(uri, "closure-recursive-capture")
    project.write("torchleak.toml", "selct = []")
    await until(lambda: editor.client.messages)
    assert "unknown key `selct`" in editor.client.messages[0].message
    project.write("torchleak.toml", 'ignore = ["closure-*", "hook-*"]')
    await editor.shows(uri, "graph-accumulates")
    assert len(editor.client.messages) == 1


async def test_a_request_is_cancelled_and_a_crashed_worker_costs_one_file(start, slow_worker, samples):
    env, release = slow_worker
    editor = await start(env)
    uri = editor.open("stage.cu", CUDA, "cuda")
    params = lsp.HoverParams(lsp.TextDocumentIdentifier(uri), lsp.Position(0, 0))
    request = editor.client.protocol.send_request_async("textDocument/hover", params, msg_id="first")
    waiting = asyncio.ensure_future(request)
    await asyncio.sleep(0)
    editor.client.cancel_request(lsp.CancelParams("first"))
    with pytest.raises(JsonRpcRequestCancelled):
        await waiting
    release()
    [found] = await editor.shows(uri, "skipped")
    assert "Clang crashed" in found.message
    await editor.shows(editor.open("a.py", samples.error), "graph-accumulates")
