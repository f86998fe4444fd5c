"""`run` names the statement that stores into a holder, and says what to change."""

import json
import re
import textwrap

from advice import apply_edits

HEAD = """\
import collections, dataclasses, functools
import torch
from torch import nn

model = nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 16))
def score():
    return model(torch.rand(4096, 16)).exp().mean()
def block():
    return torch.rand(4096, 16)
"""
GRAPHS = """
import meters
from meters import remember

@dataclasses.dataclass
class Record:
    step: int
    value: torch.Tensor

class Stream:
    state = None
    def feed(self, cell, x):
        self.state = cell(x, self.state)

losses, times, stream, cell = meters.Meter(), meters.Meter(), Stream(), nn.GRUCell(16, 16)
records, rows, pairs, terms = [], [], [], []
named, totals = {"train": [], "valid": []}, collections.defaultdict(float)
for step in range(8):
    model(block()).mean().backward()
    losses.update(score(), len(records))
    times.update(0.1)
    records.append(Record(step, score()))
    rows += [{"step": step, "value": score()}]
    remember(pairs, (step, score()))
    named["train"].append(float(step))
    named["valid"].append(score())
    totals["loss"] += score()
    terms.append(score())
    stream.feed(cell, torch.rand(512, 16))
if not rows:
    torch.stack(terms).sum().backward()
"""
METERS = """
class Meter:
    def __init__(self):
        self.sum = 0
    def update(self, value, count=1):
        self.sum += value * count

class Other:
    def update(self, value):
        self.sum += value

def remember(store, value):
    store.append(value)
"""
CONTAINERS = """
class Log:
    seen = collections.deque()
    def __init__(self):
        self.recent = []
    def add(self):
        recent = self.recent
        recent.append(block())
        type(self).seen.append(block())
        return torch.stack(self.recent[-2:]).mean()

@functools.lru_cache(maxsize=None)
def mask(size):
    return block()

def make_table():
    known = {}
    def table(key):
        if key not in known:
            known[key] = block()
        return known[key]
    return table

def note(value, into=[]):
    into.append(value)

def probe(layer):
    layer.register_forward_hook(lambda *_, kept=block(): None)
    model(block()).mean().backward()

log, table, firsts = Log(), make_table(), []
model[2].register_forward_hook(lambda *_: None)
for step in range(24):
    probe(model[0])
    log.add(), mask(step), table(step), note(block())
    firsts.append(block()[0, :4])
print(torch.stack(firsts).sum())
"""
# What follows the line that allocates `value`. Each case is judged on one recorded trace of the first.
LOOP = HEAD + "kept = []\nfor step in range(8):\n    model(block()).mean().backward()\n    value = score()\n"
STORES = {
    "    kept.append(value)": (True, ["kept.append(value)"], [".detach()"]),
    "    kept.insert(0, value)": (True, ["kept.insert(0, value)"], [".detach()"]),
    "    kept = kept + [value]": (True, ["kept = kept + [value]"], []),
    "    kept.extend(value)": (True, ["kept.extend(value)"], []),
    "    add = kept.append\n    add(value)": (True, ["add = kept.append"], []),
    "    for one, item in ((kept, value), ([], 1)):\n        one.append(item)": (
        True,
        ["one.append(item)"],
        ["guard"],
    ),
    # Neither a number nor a detached tensor is what the run found.
    "    kept.append(value.item())\n    kept.append(value)": (True, ["kept.append(value)"], [".detach()"]),
    "    kept.append(value.detach().cpu())": None,
    "    if step:\n        kept.append(value)\n    else:\n        kept.append(-value)": (
        False,
        ["kept.append(value)", "kept.append(-value)"],
        [],
    ),
    "    kept.append(value)\nsum(kept).backward()": (True, ["kept.append(value)"], []),
    "    other = []\n    other.append(value)": None,
    "    pass\nkept.append(value)": None,
    "    def inner(kept):\n        kept.append(value)": None,
    "    plugin.attach(kept)\n    kept.append(plugin.last)": (False, ["kept.append(plugin.last)"], []),
}


def advice_by_chain(process):
    return {re.split(r"\[\*\]| → graph", one["chain"])[0]: one["advice"] for one in process["holders"]}


def summary_of(advice):
    edits = (
        ["guard" if "hasattr" in edit["text"] else edit["text"] for edit in advice["edits"]] if advice else []
    )
    return advice and (advice["certain"], [one["code"] for one in advice["statements"]], edits)


def first_advice(project):
    result = project.run("report", "traces", "--format", "json")
    assert (result.returncode, result.stderr) == (1, "")
    return json.loads(result.stdout)["processes"][0]["holders"][0]["advice"]


def test_kept_graphs(project, jobs):
    project.write("train.py", HEAD + GRAPHS)
    project.write("meters.py", METERS)
    process = jobs.process()
    found = advice_by_chain(process)
    assert {name: summary_of(advice) for name, advice in found.items()} == {
        "losses.sum": (True, ["self.sum += value * count"], [".detach()"]),
        "records": (True, ["records.append(Record(step, score()))"], [".detach()"]),
        "rows": (True, ['rows += [{"step": step, "value": score()}]'], [".detach()"]),
        "pairs": (True, ["store.append(value)"], [".detach()"]),
        "named['valid']": (True, ['named["valid"].append(score())'], [".detach()"]),
        "totals['loss']": (True, ['totals["loss"] += score()'], [".detach()"]),
        "terms": (True, ["terms.append(score())"], []),
        "stream.state": (True, ["self.state = cell(x, self.state)"], [".detach()"]),
    }
    assert {advice["shape"] for advice in found.values()} == {"graph"}
    assert "Gradients may flow" in found["terms"]["text"]
    assert process["remedy"] == process["holders"][0]["advice"]["text"]
    apply_edits(project.root, process["holders"])
    fixed = (project.root / "train.py").read_text()
    # The meter also gets numbers, so its caller is changed.
    assert "losses.update(score().detach(), len(records))" in fixed
    assert "remember(pairs, (step, score().detach()))" in fixed
    assert "Record(step, score().detach())" in fixed
    assert (project.root / "meters.py").read_text() == METERS.lstrip()


def test_the_edits_for_containers_caches_views_and_hooks_end_the_growth(project, jobs):
    project.write("train.py", HEAD + CONTAINERS)
    process = jobs.process()
    advice = [one["advice"] for one in process["holders"]]
    assert {one["statements"][0]["code"]: one["shape"] for one in advice} == {
        "recent.append(block())": "container",
        "type(self).seen.append(block())": "container",
        "into.append(value)": "container",
        "functools.lru_cache(maxsize=None)": "cache",
        "known[key] = block()": "cache",
        "firsts.append(block()[0, :4])": "view",
        "layer.register_forward_hook(lambda *_, kept=block(): None)": "hooks",
    }
    apply_edits(project.root, process["holders"])
    assert "del recent[:-2]" in (project.root / "train.py").read_text()
    assert jobs.process()["status"] == "no-growth"


def test_one_trace_with_many_sources(project, jobs):
    size = 1000

    def write(body, path="train.py"):
        """The trace knows a file by its size."""
        return project.write(path, (LOOP + body + "\n").encode().ljust(size, b"#"))

    path = write("    kept.append(value)  # <b>\x1b[31m")
    result = jobs.run("run", "--trace-dir", "traces", "--html", "page.html", "--", "python", "train.py")
    shown = (
        "train.py:14\n- kept.append(value)  # <b>\ufffd[31m\n+ kept.append(value.detach())  # <b>\ufffd[31m\n"
    )
    assert "Remedy: train.py:14 (`kept.append(value)`) adds to `kept`." in result.stdout
    assert textwrap.indent(shown, "    ") in result.stdout
    assert "<ins>+ kept.append(value.detach())  # &#60;b&#62;" in (project.root / "page.html").read_text()

    found = {}
    for body in STORES:
        write(body)
        found[body] = summary_of(first_advice(project))
    assert found == STORES

    project.write("train.py", "# One more line\n" + LOOP + "    kept.append(value)\n")
    changed = first_advice(project)
    assert (summary_of(changed), changed["statements"][0]["line"]) == (
        (False, ["kept.append(value)"], []),
        15,
    )
    assert "has changed since the run" in changed["text"]

    write("    kept.append(value)\ndef broken(:")
    assert first_advice(project)["edits"] == []
    path.write_bytes(b"# coding: latin-1\n# \xe9\n" + LOOP.encode() + b"    kept.append(value)\n")
    assert first_advice(project)["statements"][0]["code"] == "kept.append(value)"
    for content in (b"\xff\xfe\x00", b"", b"(" * size):
        path.write_bytes(content)
        assert first_advice(project) is None
    path.unlink()
    assert first_advice(project) is None
    assert "Remedy: Keep `.item()` or `.detach()`" in project.run("report", "traces").stdout
