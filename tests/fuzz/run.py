"""Seeds the fuzzers from the tests' own files, and runs them side by side: run.py BUILD TORCHLEAK SECONDS."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
STORED = TESTS / "stored/version-1"


def cache_entries(torchleak):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(STORED, folder, dirs_exist_ok=True)
        subprocess.run([torchleak, "check"], cwd=folder, capture_output=True, check=True)
        return [path.read_bytes() for path in Path(folder).glob(".torchleak_cache/entries/[0-9a-f]*")]


def conversation():
    item = {"uri": "file:///a%20b.py", "languageId": "python", "version": 1, "text": "é😀 = 1\r\n%time x\n"}
    place = {"line": 0, "character": 2}
    changes = [{"range": {"start": place, "end": place}, "text": "x"}]
    cell = {"kind": 2, "document": item["uri"]}
    notebook = {"uri": "untitled:1", "cells": [cell]}
    structure = {
        "array": {"start": 0, "deleteCount": 1, "cells": [cell]},
        "didOpen": [item],
        "didClose": [item],
    }
    cells = {"structure": structure, "data": [cell], "textContent": [{"document": item, "changes": changes}]}
    messages = {
        "textDocument/didOpen": {"textDocument": item},
        "textDocument/didChange": {"textDocument": item, "contentChanges": changes},
        "notebookDocument/didOpen": {"notebookDocument": notebook, "cellTextDocuments": [item]},
        "notebookDocument/didChange": {"notebookDocument": notebook, "change": {"cells": cells}},
        "notebookDocument/didClose": {"notebookDocument": notebook},
    }
    bodies = [
        json.dumps({"method": method, "params": params}).encode() for method, params in messages.items()
    ]
    return b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)


def seeds(torchleak):
    cases = [case for path in TESTS.glob("rules/*.py") for case in path.read_bytes().split(b"\n\n\n")]
    source = ["!ls \\\n", "a = %time f'{é😀!r:>{b}}'\t\n", "x?"]
    notebook = json.dumps(
        {"cells": [{"cell_type": "code", "source": text} for text in (source, "%%bash\nx")]}
    )
    return {
        "python": cases,
        "analysis": [b"import torch\nfrom torch import nn\n" + case for case in cases],
        "notebook": [(STORED / "study.ipynb").read_bytes(), notebook.encode()],
        "lsp": [conversation()],
        "cache": cache_entries(torchleak),
        "trace": [path.read_bytes() for path in TESTS.glob("traces/*/*.jsonl")],
    }


def main(build, torchleak, seconds):
    runs = {}
    for name, contents in seeds(torchleak).items():
        inputs = build / "inputs" / name
        inputs.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(contents):
            (inputs / f"seed-{number}").write_bytes(content)
        limits = [
            f"-max_total_time={seconds}",
            "-timeout=30",
            f"-max_len={32768 if name == 'trace' else 4096}",
        ]
        command = [build / f"bin/fuzz_{name}", inputs, f"-artifact_prefix={build}/{name}-", *limits]
        with (build / f"{name}.log").open("w") as log:
            runs[name] = subprocess.Popen(command, stderr=log)
    for name, run in runs.items():
        run.wait()
        done = re.findall("^Done .*", (build / f"{name}.log").read_text(errors="replace"), re.MULTILINE)
        print(f"{name}: {done[0] if run.returncode == 0 else f'FAILED; see {build}/{name}.log'}")
    return any(run.returncode for run in runs.values())


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3]))
