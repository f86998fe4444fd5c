"""What is shown while the user types is corrected when the typing pauses."""

import pytest

NET = """\
import collections
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 8)
        self.outputs = []

    def forward(self, x):
        self.outputs.append(self.layer(x))
        return self.layer(x)
"""
BOUNDED = NET.replace("= []", "= collections.deque(maxlen=1)")
PULLING = {"textDocument": {"diagnostic": {}}}
REFRESHING = PULLING | {"workspace": {"diagnostics": {"refreshSupport": True}}}


def rules_of(diagnostics):
    return [one["code"] for one in diagnostics]


@pytest.fixture
def uri(project):
    project.write("torchleak.toml", "")
    return project.write("net.py", BOUNDED).as_uri()


def test_an_edit_shows_at_once_in_its_own_function(serve, uri):
    client = serve()
    client.open(uri, NET)
    assert rules_of(client.published(uri, 1)) == ["graph-accumulates"]
    client.change(
        uri, 2, {"text": NET.replace("append(self.layer(x))", "append(self.layer(x).sum().item())")}
    )
    assert client.published(uri, 2) == []


def test_an_edit_of_the_constructor_reaches_the_other_methods_unasked(serve, uri):
    client = serve()
    client.open(uri, BOUNDED)
    assert client.published(uri, 1) == []
    client.change(uri, 2, {"text": NET})
    assert rules_of(client.published(uri, 2) or client.published(uri, 2)) == ["graph-accumulates"]


def test_a_client_that_pulls_is_asked_to_refresh(serve, uri):
    client = serve(capabilities=REFRESHING)
    client.open(uri, BOUNDED)
    assert client.pull(uri) == []
    client.seen.clear()
    client.change(uri, 2, {"text": NET})
    if not client.pull(uri):
        client.wait_for(lambda message: message.get("method") == "workspace/diagnostic/refresh")
    assert rules_of(client.pull(uri)) == ["graph-accumulates"]


def test_a_client_that_cannot_refresh_gets_no_preview(serve, uri):
    client = serve(capabilities=PULLING)
    client.open(uri, BOUNDED)
    assert client.pull(uri) == []
    client.change(uri, 2, {"text": NET})
    assert rules_of(client.pull(uri)) == ["graph-accumulates"]


def test_fixes_wait_for_the_full_check(serve, uri):
    client = serve()
    client.open(uri, BOUNDED)
    client.published(uri, 1)
    client.change(uri, 2, {"text": NET})
    line = {"start": {"line": 10, "character": 0}, "end": {"line": 11, "character": 0}}
    asked = {"textDocument": {"uri": uri}, "range": line, "context": {"diagnostics": []}}
    actions = client.request("textDocument/codeAction", asked)["result"]
    assert ".detach()" in str(actions)
