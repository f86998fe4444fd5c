"""A small synchronous LSP client, for measuring servers and for tests that need exact bytes and order."""

import json
import queue
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 300


def framed(message: Mapping[str, Any]) -> bytes:
    given = {key: value for key, value in message.items() if key != "params" or value is not None}
    body = json.dumps({"jsonrpc": "2.0", **given}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class Client:
    def __init__(
        self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.seen: list[Any] = []
        self._inbox: queue.Queue[Any] = queue.Queue()
        self._last_id = 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        output = self.process.stdout
        assert output is not None
        length = 0
        while line := output.readline():
            if line.lower().startswith(b"content-length:"):
                length = int(line.split(b":")[1])
            elif not line.strip():
                self._inbox.put(json.loads(output.read(length)))
        self._inbox.put(None)

    def write(self, data: bytes) -> None:
        assert self.process.stdin is not None
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def notify(self, method: str, params: Any = None) -> None:
        self.write(framed({"method": method, "params": params}))

    def wait_for(self, is_wanted: Callable[[Any], bool]) -> Any:
        """The next such message. It agrees to whatever the server asks meanwhile."""
        while (message := self._inbox.get(timeout=PATIENCE_SECONDS)) is not None:
            self.seen.append(message)
            if "method" in message and "id" in message:
                self.write(framed({"id": message["id"], "result": None}))
            if is_wanted(message):
                return message
        raise EOFError("the server has ended")

    def response(self, identifier: int | str | None) -> Any:
        return self.wait_for(lambda message: "method" not in message and message["id"] == identifier)

    def request(self, method: str, params: Any = None) -> Any:
        """The whole response."""
        self._last_id += 1
        self.write(framed({"id": self._last_id, "method": method, "params": params}))
        return self.response(self._last_id)

    def initialize(self, capabilities: Mapping[str, Any], folders: Sequence[Path] = ()) -> Any:
        listed = [{"uri": folder.as_uri(), "name": folder.name} for folder in folders]
        params = {
            "processId": None,
            "rootUri": None,
            "capabilities": capabilities,
            "workspaceFolders": listed,
        }
        result = self.request("initialize", params)["result"]
        self.notify("initialized", {})
        return result

    def open(self, uri: str, text: str, language: str = "python") -> None:
        item = {"uri": uri, "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def change(self, uri: str, version: int, *changes: Mapping[str, Any]) -> None:
        params = {"textDocument": {"uri": uri, "version": version}, "contentChanges": changes}
        self.notify("textDocument/didChange", params)

    def published(self, uri: str, version: int | None = None) -> Any:
        """The next diagnostics that are pushed for the document."""

        def is_wanted(message: Any) -> bool:
            params = message["params"] if message.get("method") == "textDocument/publishDiagnostics" else {}
            return params.get("uri") == uri and version in (None, params.get("version"))

        return self.wait_for(is_wanted)["params"]["diagnostics"]

    def pull(self, uri: str) -> Any:
        return self.request("textDocument/diagnostic", {"textDocument": {"uri": uri}})["result"]["items"]

    def close(self) -> int:
        """Goes away, and returns the server's exit status."""
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        self.process.stdin.close()
        status = self.process.wait(PATIENCE_SECONDS)
        self._reader.join()
        self.process.stdout.close()
        return status
