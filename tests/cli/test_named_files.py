"""A check of one file analyses little, and still finds what a check of the project finds there."""

import pytest
import tangled

RECORDER = """
    seen = []

    def record(value):
        seen.append(value)
"""
METER = """
    class Meter:
        def __init__(self):
            self.seen = []

        def absorb(self, value):
            self.seen.append(value)
"""
TRAINING = "import torch\nfrom {} import {}\nmodel = torch.nn.Linear(8, 8)\n"
LOOP = "for step in range(1000):\n    {}(model(torch.randn(4, 8)))\n"

# The leak lies in leaky.py, which alone does not show it.
PROJECTS = {
    "a caller two files away": {
        "leaky.py": RECORDER,
        "relay.py": "from leaky import record\ndef pass_on(value): record(value)\n",
        "main.py": TRAINING.format("relay", "pass_on") + LOOP.format("pass_on"),
    },
    "a chain of callers in the next file": {
        "leaky.py": RECORDER,
        "main.py": TRAINING.format("leaky", "record")
        + "def f0(value): record(value)\n"
        + "".join(f"def f{n + 1}(value): f{n}(value)\n" for n in range(5))
        + LOOP.format("f5"),
    },
    "a method that is called on a receiver of unknown type": {
        "leaky.py": METER,
        "main.py": TRAINING.format("sys", "argv")
        + "meter = globals()[argv[1]]\n"
        + LOOP.format("meter.absorb"),
    },
    "a method of one of the classes that a factory returns": {
        "leaky.py": METER,
        "factory.py": """
            import os
            from leaky import Meter

            class Idle:
                def absorb(self, value):
                    pass

            def make():
                if os.environ.get("IDLE"):
                    return Idle()
                return Meter()
        """,
        "main.py": TRAINING.format("factory", "make") + "meter = make()\n" + LOOP.format("meter.absorb"),
    },
    "a field that is computed from its old value": {
        "leaky.py": """
            class Average:
                def __init__(self):
                    self.mean = 0

                def update(self, value):
                    self.mean = 0.9 * self.mean + 0.1 * value
        """,
        "relay.py": "from leaky import Average\nmean = Average()\ndef note(value): mean.update(value)\n",
        "main.py": TRAINING.format("relay", "note") + LOOP.format("note"),
    },
}


def findings_at(project, path, *named):
    return [found for found in project.findings("--no-cache", *named, torch="1.10") if found["path"] == path]


@pytest.mark.parametrize("name", PROJECTS)
def test_a_leak_that_only_callers_show_is_found_from_its_own_file(project, name):
    for path, text in PROJECTS[name].items():
        project.write(path, text)
    expected = findings_at(project, "leaky.py")
    assert [found["severity"] for found in expected] in (["error"], ["warning"])
    assert findings_at(project, "leaky.py", "leaky.py") == expected


def test_each_file_of_a_tangled_project_gets_the_findings_of_the_whole(project):
    for path, text in tangled.FILES.items():
        project.write(path, text)
    expected = {path: findings_at(project, path) for path in tangled.FILES}
    assert sum(map(bool, expected.values())) > 5
    assert {path: findings_at(project, path, path) for path in tangled.FILES} == expected
