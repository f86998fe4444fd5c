"""Extreme input, under a cap on memory and CPU time."""

import json
import resource
import subprocess

import pytest

DEPTH = 100_000
EXTREMES = {
    "empty": "",
    "comments": "def f():\n    x = 1\n" + "    # comment\n" * DEPTH + "    return x",
    "format strings": "x = " + "f'{" * DEPTH + "1" + "}'" * DEPTH,
    "many errors": "def f(:\n    pass\n" * 5000,
    "many suppressions": "x = 1  # torchleak: ignore[graph-carried]\n" * 20_000,
    "long function": "def f(x):\n" + "".join(f"    if x: v{n} = x.pop()\n" for n in range(10_000)),
    "many calls": "import torch\ndef f(x):\n    x.backward()\n" + "    torch.relu(x)\n" * DEPTH,
    "long line": "x = [" + "1, " * 300_000 + "]",
    "ring of calls": "".join(
        f"def f{n}(x): return f{(n + 1) % 999}([x]), f{n // 2}(x)\n" for n in range(999)
    ),
    "parentheses": "x = " + "(" * DEPTH + "1" + ")" * DEPTH,
    "lists": "x = " + "[" * DEPTH + "]" * DEPTH,
    "unclosed": "x = " + "[" * DEPTH,
    "targets": "[" * DEPTH + "x" + "]" * DEPTH + " = y",
    "sum": "x = y" + " + y" * DEPTH,
    "attributes": "x = y" + ".z()" * DEPTH,
    "negations": "if " + "not " * DEPTH + "x: pass",
    "lambdas": "x = " + "lambda: " * DEPTH + "1",
    "elif": "if x: pass\n" + "elif x: pass\n" * DEPTH,
    "loops": "".join(" " * level + "for x in y:\n" for level in range(90)) + " " * 90 + "z.append(x)",
    "finally": "".join(f"{' ' * n}try: f()\n{' ' * n}finally:\n" for n in range(90)) + " " * 90 + "pass",
    "functions": "".join(" " * level + "def f():\n" for level in range(500)) + " " * 500 + "pass",
    "call chain": "".join(f"def f{n}(x): return f{n + 1}(x) + f{n + 1}(x)\n" for n in range(2000)) + "f0(1)",
    "class chain": "".join(f"class C{n + 1}(C{n}): pass\n" for n in range(3000)) + "C3000().run()",
    "mutual recursion": "def f(x): return g([x])\ndef g(x): return f((x, x))\nf(1)",
    "own base": "class A(A):\n    def run(self): super().run()\nA().run()",
    "container in itself": "import copy\nx = []\nx.append(x)\ny = copy.deepcopy(x) + x\nfor z in y: z += z",
    "endless attribute": "class A:\n    def __getattr__(self, name): return self.other\nA().x",
}


def capped_report(project):
    """The caps are far above what is needed: they tell a hang or a blow-up, not a slow machine."""
    is_sanitized = b"__asan_init" in project.executable.read_bytes()

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (300 if is_sanitized else 60,) * 2)
        # A sanitizer reserves terabytes.
        if not is_sanitized:
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2)

    run = project.start("check", "--format", "json", "--jobs", "2", stdout=subprocess.PIPE, preexec_fn=cap)
    output = run.communicate()[0]
    assert run.returncode in (0, 1)
    return json.loads(output)


def places(report):
    return [(finding["path"], finding["line"]) for finding in report["findings"]]


@pytest.mark.parametrize("kind", EXTREMES)
def test_extreme_code_does_not_hide_other_findings(project, samples, kind):
    project.write("extreme.py", EXTREMES[kind].encode() + b"\n")
    project.write("job.py", samples.error)
    assert places(capped_report(project)) == [("job.py", 6)]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("lists", "nested more than"),
        ("functions", "indented more than 250 columns"),
        ("many calls", "`f` is too complex to check"),
    ],
)
def test_what_a_limit_leaves_out_is_mentioned(project, kind, message):
    project.write("extreme.py", EXTREMES[kind].encode())
    cold, warm = (capped_report(project)["summary"]["diagnostics"] for _ in range(2))
    assert any(message in gap["message"] for gap in cold)
    assert warm == cold


@pytest.mark.parametrize(("name", "limit"), [("big.py", 16), ("big.cu", 16), ("big.ipynb", 256)])
def test_a_file_past_its_size_is_skipped_unread(project, name, limit):
    with (project.root / name).open("wb") as file:
        file.truncate(5 << 30)
    reason = f"larger than the limit of {limit} MiB"
    assert capped_report(project)["summary"]["files_skipped"] == [{"path": name, "reason": reason}]


def test_import_and_inheritance_cycles(project, samples):
    project.write("one.py", "from two import *\nfrom two import Two, ghost\nclass One(Two): pass\n")
    project.write("two.py", "from one import *\nfrom one import One, ghost\nclass Two(One): pass\n")
    project.write("job.py", samples.error + "import one\none.One().run(one.ghost, one.absent)\n")
    assert places(project.report()) == [("job.py", 6)]
