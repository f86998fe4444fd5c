"""Half-typed code uses the libraries in ways that their models do not expect."""

import re
from pathlib import Path

import pytest
import tomllib

MODELS = sorted((Path(__file__).resolve().parents[2] / "rules/models").glob("*.toml"))
VALUES = ["x", "[]", "torch.ones(1)", "torch.nn.Linear(1, 1)"]
FORMS = ["{}", "{}()", "{}(x)", "{}(*x, **x)", "{0}({0}, {0})", "{}(len(x) == 1 and x)", "{}(None, None)"]
USES = [
    "for a, b in {0}: x.append(a)",
    "with {0} as a: x.y = a",
    "a, *b = {0}; b[0] = {0}[0]; del {0}[0]",
    "return {0}(x) if len({0}) > {0} else range({0})",
    "@{0}\n    class A({0}): pass\n    A()()",
    "try: yield from {0}\n    except {0} as e: x.e = e",
]


def names_in(model):
    """One function and one member of each entry, as all its names are treated alike."""
    for api in tomllib.loads(model.read_text()).get("api", []):
        for name in (api.get("functions", []) + api.get("operators", []))[:1]:
            yield ".".join(filter(None, [api.get("in"), re.sub(r"\[(.).*?]", r"\1", name).replace("*", "a")]))
        for name in (api.get("methods", []) + api.get("attributes", []) + api.get("operators", []))[:1]:
            yield from (f"{value}.{name}" for value in VALUES)


@pytest.mark.parametrize(
    "model", [path for path in MODELS if any(names_in(path))], ids=lambda path: path.stem
)
def test_every_model_survives_misuse(project, samples, model):
    for number, name in enumerate(names_in(model)):
        module = "torch" if name.startswith(tuple(VALUES)) else name.split(".")[0]
        bodies = (use.format(form.format(name)) for form in FORMS for use in USES)
        functions = (f"def f{index}(x):\n    {body}\n" for index, body in enumerate(bodies))
        project.write(f"misuse_{number}.py", f"import torch, {module}\n{''.join(functions)}")
    project.write("job.py", samples.error)
    report = project.report("--no-cache")
    assert report["summary"]["diagnostics"] == []
    assert ("job.py", 6) in [(finding["path"], finding["line"]) for finding in report["findings"]]
