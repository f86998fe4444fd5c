"""Each place where the analysis cuts its work short is in the report."""

import textwrap

import pytest

START = "import torch\nmodel = torch.nn.Linear(8, 8)\nkept = []\n"
LOOP = "for step in range(1000):\n    {}(model(torch.randn(4, 8)))\n"


def chain(length):
    links = "".join(f"def f{n}(x): f{n + 1}(x)\n" for n in range(length))
    return f"{START}{links}def f{length}(x): kept.append(x)\n{LOOP.format('f0')}"


def nested_loops(depth):
    loops = "".join(f"{' ' * n}for i{n} in range(1000):\n" for n in range(depth))
    return f"{START}{loops}{' ' * depth}kept.append(model(torch.randn(4, 8)))\n"


def namesakes(count):
    classes = "".join(f"class C{n}:\n    def absorb(self, x): kept.append(x)\n" for n in range(count))
    return f"{START}{classes}def run(anything):\n{textwrap.indent(LOOP.format('anything.absorb'), '    ')}"


def choices(count):
    branches = "".join(f"if library.chosen(): x = torch.randn({n + 1}, 8)\n" for n in range(count))
    return f"import library\n{START}{branches}for step in range(1000):\n    kept.append(model(x))\n"


def fan_out(depth):
    calls = "".join(f"def f{n}(x): f{n + 1}(x); f{n + 1}(x)\n" for n in range(depth))
    return f"{START}{calls}def f{depth}(x): kept.append(x)\n{LOOP.format('f0')}"


@pytest.mark.parametrize(
    ("limit", "program", "within", "past"),
    [
        ("call-depth", chain, 90, 110),
        ("loop-passes", nested_loops, 4, 5),
        ("methods", namesakes, 16, 17),
        ("alternatives", choices, 5, 8),
        ("steps", fan_out, 4, 20),
    ],
)
def test_a_limit_is_listed_once_it_cuts_work(project, limit, program, within, past):
    project.write("job.py", program(within))
    assert project.report()["summary"]["limits"] == []
    project.write("job.py", program(past))
    cold, warm = (project.report()["summary"]["limits"] for _ in range(2))
    assert {(place["path"], place["limit"]) for place in cold} == {("job.py", limit)}
    assert warm == cold


def test_the_text_counts_the_places_and_names_the_first(project):
    project.write("job.py", chain(110))
    [place] = project.report()["summary"]["limits"]
    text = project.run("check", "--root", ".").stdout
    assert f"fully in 1 place, first at job.py:{place['line']}:{place['column']};" in text


def test_a_limit_in_a_file_that_was_not_named_is_left_out(project):
    project.write("job.py", chain(110))
    project.write("other.py", "import job\n")
    assert project.report("other.py")["summary"]["limits"] == []
