"""The lifecycle, the order of messages, and what no well-behaved client would send."""

import time

import pytest
from lsp_client import framed

URI = "untitled:1"
PULLING = {"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": True}}}
CUDA = "void stage() { void* p; cudaMalloc(&p, 8); }\n"


def codes(diagnostics):
    return [one["code"] for one in diagnostics]


def sized(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def test_the_lifecycle(serve):
    client = serve(capabilities=None)
    assert client.request("textDocument/hover")["error"]["code"] == -32002
    client.initialize({})
    assert client.request("initialize", {})["error"]["code"] == -32600
    client.notify("$/unknown")
    assert client.request("$/unknown")["error"]["code"] == -32601
    assert client.request("textDocument/hover", {})["error"]["code"] == -32602
    assert client.request("shutdown")["result"] is None
    assert client.request("textDocument/hover")["error"]["code"] == -32600
    client.notify("exit")
    assert client.process.wait(60) == 0


def test_to_leave_without_shutdown_is_status_1(serve):
    client = serve()
    client.notify("exit")
    assert (client.process.wait(60), serve().close()) == (1, 1)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        pytest.param(sized(b"{nonsense"), -32700, id="no JSON"),
        pytest.param(sized(b""), -32700, id="empty"),
        pytest.param(sized(b"[" * 100_000), -32700, id="deep"),
        pytest.param(b'Content-Length: 5\r\n\r\n{"id": 1, "method": "shutdown"}', -32700, id="cut short"),
        pytest.param(sized(b"[1, 2]"), -32600, id="batch"),
        pytest.param(sized(b'{"id": {}, "method": "shutdown"}'), -32600, id="odd id"),
        pytest.param(b"Content-Length: -4\r\n\r\n", -32600, id="negative length"),
        pytest.param(b"Content-Type: text\r\n\r\n", -32600, id="no length"),
        pytest.param(None, -32600, id="too large"),
    ],
)
def test_a_bad_message_gets_an_error_and_the_next_is_served(serve, samples, data, code):
    client = serve()
    client.write(data or sized(b" " * (64 * 2**20 + 1)))
    assert client.response(None)["error"]["code"] == code
    client.open(URI, samples.error)
    assert codes(client.published(URI)) == ["graph-accumulates"]


@pytest.mark.parametrize(
    "params", [None, 3, {"textDocument": {"uri": URI, "version": 2}, "contentChanges": [{}]}]
)
@pytest.mark.parametrize(
    "method", ["textDocument/didChange", "notebookDocument/didOpen", "textDocument/didOpen"]
)
def test_a_malformed_notification_is_logged_and_changes_nothing(serve, samples, method, params):
    client = serve()
    client.open(URI, samples.error)
    client.notify(method, params)
    client.wait_for(lambda message: message.get("method") == "window/logMessage")
    assert codes(client.pull(URI)) == ["graph-accumulates"]


@pytest.mark.parametrize("broken", [b"\\ud83d", b"\xe9", b"\\u0000"])
def test_a_broken_character_does_not_lose_the_document(serve, samples, broken):
    client = serve()
    item = {"uri": URI, "languageId": "python", "version": 1, "text": samples.error + "# HERE\n"}
    body = framed({"method": "textDocument/didOpen", "params": {"textDocument": item}}).split(b"\r\n\r\n")[1]
    client.write(sized(body.replace(b"HERE", broken)))
    assert codes(client.published(URI)) == ["graph-accumulates"]


def test_half_typed_code_keeps_the_findings_elsewhere(serve, samples):
    client = serve()
    client.open(URI, samples.error)
    end = {"line": 1000, "character": 1000}
    for version, letter in enumerate("def f(a, b={'k': [1]}):\n    return f'{a!r}'", start=2):
        client.change(URI, version, {"range": {"start": end, "end": end}, "text": letter})
        assert "graph-accumulates" in codes(client.published(URI, version))


def test_stale_results_are_never_published(serve, slow_worker, samples):
    env, release = slow_worker
    client = serve(env=env)
    client.open("untitled:0", CUDA, "cuda")
    client.open(URI, samples.error)
    position = {"textDocument": {"uri": URI}, "position": {"line": 5, "character": 5}}
    client.write(framed({"id": "old", "method": "textDocument/hover", "params": position}))
    client.change(URI, 2, {"text": samples.warning})
    client.request("$/barrier")
    release()
    assert client.response("old")["error"]["code"] == -32801
    assert codes(client.published(URI)) == ["closure-recursive-capture"]
    assert "graph-accumulates" not in str(client.seen)


def test_closing_clears_and_brings_back_the_text_on_disk(project, serve, samples):
    helper = project.write("helper.py", "kept = []\ndef log(value):\n    kept.append(value)\n")
    train = project.write("train.py", "").as_uri()
    client = serve(folders=[project.root])
    client.open(train, "from helper import log\n" + samples.error.replace("history.append", "log"))
    client.open(helper.as_uri(), helper.read_text())
    assert codes(client.published(helper.as_uri())) == ["graph-accumulates"]
    client.notify("textDocument/didClose", {"textDocument": {"uri": train}})
    assert client.published(train) == client.published(helper.as_uri()) == []


def test_a_client_that_pulls_gets_no_push_but_a_refresh(project, serve, samples):
    uri = project.write("a.py", samples.error).as_uri()
    client = serve(capabilities=PULLING, folders=[project.root])
    assert client.offered["diagnosticProvider"]["interFileDependencies"]
    client.open(uri, samples.error)
    params = {"textDocument": {"uri": uri}}
    params["previousResultId"] = client.request("textDocument/diagnostic", params)["result"]["resultId"]
    assert client.request("textDocument/diagnostic", params)["result"]["kind"] == "unchanged"
    project.write("torchleak.toml", "select = []")
    client.wait_for(lambda message: message.get("method") == "workspace/diagnostic/refresh")
    assert client.request("textDocument/diagnostic", params)["result"]["items"] == []
    assert "publishDiagnostics" not in str(client.seen)


def test_a_workspace_folder_gives_a_loose_file_its_context(project, serve, samples):
    helper = project.write("my é/helper.py", "kept = []\ndef log(value):\n    kept.append(value)\n")
    project.write(
        "my é/train.py", "from helper import log\n" + samples.error.replace("history.append", "log")
    )
    client = serve()
    client.open(helper.as_uri(), helper.read_text())
    assert client.published(helper.as_uri()) == []
    event = {"added": [{"uri": helper.parent.as_uri(), "name": ""}], "removed": []}
    client.notify("workspace/didChangeWorkspaceFolders", {"event": event})
    [found] = client.published(helper.as_uri())
    assert found["relatedInformation"][-1]["location"]["uri"] == (helper.parent / "train.py").as_uri()


def test_excluded_files_and_other_languages_get_nothing_and_nothing_is_written(project, serve, samples):
    project.write("torchleak.toml", 'exclude = ["gen"]')
    client = serve()
    for name, language in [("gen/a.py", "python"), ("a.md", "markdown"), ("a.ipynb", "json")]:
        client.open((project.root / name).as_uri(), samples.error, language)
        assert client.pull((project.root / name).as_uri()) == []
    assert [path.name for path in project.root.iterdir()] == ["torchleak.toml"]


def test_an_edit_ends_a_worker_that_is_stuck_on_the_old_text(project, serve, slow_worker):
    client = serve(capabilities=PULLING, env={**slow_worker[0], "TORCHLEAK_WORKER_SECONDS": "9999"})
    client.open(URI, CUDA, "cuda")
    while not (project.root / "worker.started").exists():
        time.sleep(0.02)
    client.change(URI, 2, {"text": "void stage() {}\n"})
    assert client.pull(URI) == []


def test_a_file_that_broke_clang_is_tried_again_when_its_header_changes(project, serve):
    header = project.write("flag.h", "int flag = " + "!" * 100_000 + "1;\n")
    source = project.write("stage.cu", '#include "flag.h"\n' + CUDA)
    client = serve(capabilities=PULLING, folders=[project.root])
    client.open(source.as_uri(), source.read_text(), "cuda")
    assert codes(client.pull(source.as_uri())) == ["skipped"]
    client.open(header.as_uri(), "int flag = 1;\n", "cpp")
    assert codes(client.pull(source.as_uri())) == ["cuda-memory-leak"]


def test_loose_files_in_one_folder_do_not_evict_each_other(project, serve):
    worker = project.write("worker", '#!/bin/sh\necho >> "$0.runs"\n')
    worker.chmod(0o755)
    client = serve(capabilities=PULLING, env={"TORCHLEAK_WORKER": str(worker)})
    native, script = project.write("a.cu", CUDA).as_uri(), project.write("b.py", "").as_uri()
    client.open(native, CUDA, "cuda")
    assert codes(client.pull(native)) == ["skipped"]
    client.open(script, "")
    for version in (2, 3):
        client.change(script, version, {"text": f"x = {version}\n"})
        assert client.pull(script) == []
    assert (project.root / "worker.runs").read_text() == "\n"


def test_the_working_directory_may_be_deleted(project, serve, samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("elsewhere") / "train.py"
    path.write_text(samples.error)
    client = serve(capabilities=PULLING)
    project.root.rmdir()
    client.open(path.as_uri(), samples.error)
    assert codes(client.pull(path.as_uri())) == ["graph-accumulates"]
