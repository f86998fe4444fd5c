"""Servers that are started in the scratch project."""

import pytest
from lsp_client import Client

WATCHING = {"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}}


@pytest.fixture
def serve(project):
    """Starts a server. Unless `capabilities` is None, it is initialized too."""
    clients = []

    def start(*options, capabilities=WATCHING, folders=(), env=None):
        client = Client([project.executable, "server", *options], project.root, project.environment(env))
        clients.append(client)
        if capabilities is not None:
            client.offered = client.initialize(capabilities, folders)["capabilities"]
        return client

    yield start
    for client in clients:
        assert client.close() in (0, 1)


@pytest.fixture
def slow_worker(project):
    """Variables under which each native file takes until `release()` is called, and then crashes Clang."""
    script = '#!/bin/sh\ntouch "$0.started"\nwhile [ ! -e "$0.go" ]; do sleep 0.02; done\nkill -SEGV $$\n'
    path = project.write("worker", script)
    path.chmod(0o755)
    yield {"TORCHLEAK_WORKER": str(path)}, path.with_suffix(".go").touch
    path.with_suffix(".go").touch()
