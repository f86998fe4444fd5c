"""After any edits, the server's findings are those of a fresh `check` on the same text."""

import json
import random
import re

import pytest
import tangled

OPTIONS = ["--severity", "note", "--torch-version", "1.10"]
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
LEVELS = {"error": 1, "warning": 2, "note": 3}
LINE_END = "\r\n|\r|\n"


def width(text, encoding):
    codec, size = UNITS[encoding]
    return len(text.encode(codec)) // size


def position(text, offset, encoding):
    lines = re.split(LINE_END, text[:offset])
    return {"line": len(lines) - 1, "character": width(lines[-1], encoding)}


def expected_in(mirror, texts, encoding):
    def place(path, line, column):
        return {
            "line": line - 1,
            "character": width(re.split(LINE_END, texts[path])[line - 1][: column - 1], encoding),
        }

    report = json.loads(mirror.run("check", "--format", "json", "--no-cache", *OPTIONS).stdout)
    found = {name: [] for name in texts}
    for one in report["findings"]:
        ends = [place(one["path"], one[f"{end}line"], one[f"{end}column"]) for end in ("", "end_")]
        trace = [(step["path"], place(step["path"], step["line"], step["column"])) for step in one["trace"]]
        found[one["path"]].append((one["rule"], LEVELS[one["severity"]], one["message"], ends, trace))
    return found


def shown(client, root, name):
    def path_of(step):
        return step["location"]["uri"].removeprefix(root.as_uri() + "/")

    return [
        (
            *(one["code"], one["severity"], one["message"], [one["range"]["start"], one["range"]["end"]]),
            [(path_of(step), step["location"]["range"]["start"]) for step in one["relatedInformation"]],
        )
        for one in client.pull((root / name).as_uri())
        if "relatedInformation" in one
    ]


def wait_for_the_full_check(client, uri):
    """Fixes are never taken from a preview."""
    start = {"line": 0, "character": 0}
    asked = {
        "textDocument": {"uri": uri},
        "range": {"start": start, "end": start},
        "context": {"diagnostics": []},
    }
    assert "result" in client.request("textDocument/codeAction", asked)


@pytest.mark.parametrize("has_previews", [False, True])
@pytest.mark.parametrize("encoding", UNITS)
def test_random_edits(project, serve, tmp_path_factory, encoding, has_previews):
    chance = random.Random(f"{encoding} {has_previews:d}")
    mirror = type(project)(tmp_path_factory.mktemp("mirror"))
    texts = dict(tangled.FILES)
    for name, text in {**texts, "torchleak.toml": ""}.items():
        project.write(name, text)
        mirror.write(name, text)
    capabilities = {"general": {"positionEncodings": ["other", encoding]}, "textDocument": {"diagnostic": {}}}
    capabilities["workspace"] = {"diagnostics": {"refreshSupport": has_previews}}
    client = serve(*OPTIONS, capabilities=capabilities)
    assert client.offered["positionEncoding"] == encoding
    opened = chance.sample(sorted(texts), 7)
    for name in opened:
        client.open((project.root / name).as_uri(), texts[name])
    outcomes = set()
    for version in range(2, 100):
        name = chance.choice(sorted(texts))
        text = texts[name]
        start, end, new = tangled.random_edit(chance, text)
        # No position lies inside a line end.
        if chance.random() < 0.15 or "\r\n" in (text[start - 1 : start + 1], text[end - 1 : end + 1]):
            start, end, new = 0, len(text), tangled.FILES[name]
        texts[name] = text[:start] + new + text[end:]
        mirror.write(name, texts[name].encode())
        if name in opened:
            edited = {"start": position(text, start, encoding), "end": position(text, end, encoding)}
            client.change((project.root / name).as_uri(), version, {"range": edited, "text": new})
        else:
            uri = project.write(name, texts[name].encode()).as_uri()
            client.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": uri, "type": 2}]})
        # The edits in between overtake running checks.
        if chance.random() < 0.5:
            expected = expected_in(mirror, texts, encoding)
            outcomes.add(repr(expected))
            if has_previews:
                shown(client, project.root, opened[0])
                wait_for_the_full_check(client, (project.root / opened[0]).as_uri())
            for name in opened:
                assert shown(client, project.root, name) == expected[name], f"version {version}"
    assert len(outcomes) > 15
