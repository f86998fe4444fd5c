"""`torchleak: ignore[...]` comments."""

import pytest

LOOP = "import torch\nmodel = torch.nn.Linear(8, 8)\nkept = []\n{before}for step in range(1000):{body}\n"
LEAK = "kept.append(model(torch.randn(4, 8)))"
IGNORE = "torchleak: ignore[graph-accumulates]"
NATIVE = "torchleak: ignore[cuda-memory-leak]"


def outcome(project, name, text, *flags):
    project.write(name, text.encode())
    report = project.report(*flags)
    return len(report["findings"]), [gap["kind"] for gap in report["summary"]["diagnostics"]]


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("", f"\n    {LEAK}  # {IGNORE}"),
        ("", f"\n    {LEAK}  # {IGNORE} summed by the caller [see #12]"),
        ("", f"\n    # {IGNORE}\n    # more on why\n\n    {LEAK}"),
        ("", f"\n    kept.append(\n        model(torch.randn(4, 8))\n    )  # {IGNORE}"),
        ("", f"\n    kept.append(\n        # {IGNORE}\n        model(torch.randn(4, 8))\n    )"),
        ("", f" {LEAK}  # {IGNORE}"),
        ("", f"\n    {LEAK}  # noqa: B006  #torchleak:ignore[ graph-* , ]"),
        ("", f"\n    print(f'{{\"#\"}}{{step:#x}}', '''\n'''); {LEAK}  # {IGNORE}"),
        ("# torchleak: ignore-file[graph-accumulates] a demonstration\n", f"\n    {LEAK}"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_comment_suppresses_its_statement(project, before, body, line_end):
    text = LOOP.format(before=before, body=body).replace("\n", line_end)
    assert outcome(project, "train.py", text) == (0, [])
    assert "Found no leaks in 1 file (1 suppressed)." in project.run("check").stdout


@pytest.mark.parametrize(
    "body",
    [
        f"  # {IGNORE}\n    {LEAK}",
        f"\n    step += 1  # {IGNORE}\n    {LEAK}",
        f"\n    {LEAK}\n    # {IGNORE}",
        f"\n    {LEAK}  # torchleak: ignore[hook-accumulates]",
    ],
)
def test_a_comment_reaches_no_further(project, body):
    assert outcome(project, "train.py", LOOP.format(before="", body=body)) == (1, ["unused-suppression"])


@pytest.mark.parametrize(
    "rest", [f'; "# {IGNORE}"', f"  # you could write {IGNORE}", f'; f"{{"# {IGNORE}"}}"']
)
def test_a_mention_is_no_suppression(project, rest):
    assert outcome(project, "train.py", LOOP.format(before="", body=f"\n    {LEAK}{rest}")) == (1, [])


def test_a_comment_above_decorators_covers_the_definition(project, samples):
    text = samples.warning.replace(
        "    def visit",
        "    # torchleak: ignore[closure-recursive-capture]\n    @torch.no_grad()\n    def visit",
    )
    assert outcome(project, "save.py", "import torch\n" + text) == (0, [])


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("ignore", "write `torchleak: ignore[rule]`"),
        ("ignore[]", "write `torchleak: ignore[rule]`"),
        ("ignore[graph-accumulates", "write `torchleak: ignore[rule]`"),
        ("disable[graph-accumulates]", "write `torchleak: ignore[rule]`"),
        ("ignore[graph-acumulates]", "did you mean `graph-accumulates`?"),
    ],
)
def test_a_malformed_comment_suppresses_nothing(project, comment, message):
    project.write("train.py", LOOP.format(before="", body=f"\n    {LEAK}  # torchleak: {comment}"))
    result = project.run("check")
    assert result.returncode == 1
    assert result.stderr.startswith("torchleak: warning: train.py:5: malformed suppression")
    assert message in result.stderr


def test_an_unused_comment_is_reported_and_fails_nothing(project):
    project.write("a.py", f"\nx = 1\ny = 2  # {IGNORE}\n")
    result = project.run("check")
    assert result.returncode == 0
    assert (
        result.stderr == "torchleak: warning: a.py:2: unused suppression: it covers no `graph-accumulates`\n"
    )


def test_a_comment_that_had_no_chance_is_not_called_unused(project, samples):
    assert outcome(project, "a.py", f"x = 1  # {IGNORE}\n", "--select", "hook-*") == (0, [])
    assert outcome(project, "a.py", f"def f(:\n    x = 1  # {IGNORE}\n") == (0, ["not-understood"])
    project.write("a.py", samples.note.replace("= x\n", "= x  # torchleak: ignore[function-keeps-tensor]\n"))
    assert project.run("check").stderr == ""


def test_a_comment_counts_when_only_a_caller_is_named(project, samples):
    project.write("saving.py", "# torchleak: ignore-file[closure-*]\n" + samples.warning)
    project.write("train.py", "import saving, torch\nwhile True: saving.snapshot(torch.nn.Linear(8, 8))\n")
    assert project.report("train.py")["summary"]["suppressed"] == 1


def test_a_suppressed_finding_is_not_fixed(project, samples):
    text = "# torchleak: ignore-file[ALL]\n" + samples.warning
    path = project.write("saving.py", text)
    assert project.run("check", "--fix").returncode == 0
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f"cudaMalloc(&p, 1'000);  // {NATIVE}", (0, [])),
        (f"cudaMalloc(&p,\n 8);  /* {NATIVE} kept */", (0, [])),
        (f"// {NATIVE}\n cudaMalloc(&p, 8);", (0, [])),
        (f"/*\n * {NATIVE}\n */\n cudaMalloc(&p, 8);", (0, [])),
        (f"if (n) {{ cudaMalloc(&p, 8); }}  // {NATIVE}", (0, [])),
        (f"cudaMalloc(&p, 8);\n// {NATIVE.replace('ignore', 'ignore-file')}", (0, [])),
        (f"n = 2;  // {NATIVE}\n cudaMalloc(&p, 8);", (1, ["unused-suppression"])),
        (f"if (n) {{  // {NATIVE}\n cudaMalloc(&p, 8);\n}}", (1, ["unused-suppression"])),
        (
            f"#pragma unroll  // {NATIVE}\n for (;n;--n) {{\n cudaMalloc(&p, 8); }}",
            (1, ["unused-suppression"]),
        ),
        (f'cudaMalloc(&p, sizeof R"x(" // {NATIVE} )x");  // torchleak::version()', (1, [])),
    ],
)
def test_native_comments(project, code, expected):
    text = f"#include <cuda_runtime.h>\nvoid stage(int n) {{\n void* p;\n{code}\n}}\n"
    assert outcome(project, "stage.cu", text) == expected
