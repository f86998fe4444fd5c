"""What the analysis follows.

In each project, `# leak` marks the one line that keeps a graph which backward never visits. It is an error
only if the analysis gets from the driving loop to that line with the tensor in hand. Text between `«` and
`»` is the cure: the leaky project lacks it, and its clean twin has it.
"""

import re
import textwrap

import pytest

PRELUDE = """\
import contextlib
import dataclasses
import functools

import torch

model = torch.nn.Linear(8, 8)
history = []
"""

METER = """
    class Meter:
        def __init__(self):
            self.seen = []

        def record(self, value):
            self.seen.append(value)  # leak
"""

RECORDER = """
    seen = []

    def record(value):
        seen.append(value)  # leak
"""


def driver(imports, call):
    return f"{imports}\nfor step in range(1000):\n    {call}(model(torch.randn(4, 8))«.detach()»)\n"


IMPORTS = {
    "module alias": {"log.py": RECORDER, "main.py": driver("import log as book", "book.record")},
    "name alias": {"log.py": RECORDER, "main.py": driver("from log import record as put", "put")},
    "dotted import": {
        "kit/__init__.py": "",
        "kit/log.py": RECORDER,
        "main.py": driver("import kit.log", "kit.log.record"),
    },
    "namespace package": {"kit/log.py": RECORDER, "main.py": driver("from kit import log", "log.record")},
    "relative import": {
        "kit/__init__.py": "",
        "kit/log.py": RECORDER,
        "kit/jobs/__init__.py": "",
        "kit/jobs/main.py": driver("from ..log import record", "record"),
    },
    "re-export": {
        "kit/__init__.py": "from .inner import put",
        "kit/inner/__init__.py": "from .log import record as put",
        "kit/inner/log.py": RECORDER,
        "main.py": driver("import kit", "kit.put"),
    },
    "wildcard import": {
        "kit/__init__.py": "from .log import *",
        "kit/log.py": RECORDER,
        "main.py": driver("from kit import *", "record"),
    },
    "guarded import": {
        "log.py": RECORDER,
        "main.py": driver(
            "try:\n    from log import record\nexcept ImportError:\n    record = None", "record"
        ),
    },
    "inherited method": {
        "base.py": METER,
        "main.py": driver("import base\nclass Mine(base.Meter):\n    pass\nmeter = Mine()", "meter.record"),
    },
}

SCRIPTS = {
    "alias of torch": """
        from torch.nn import functional as G
        from torch import stack as pile
        for step in range(1000):
            history.append(pile([G.relu(model(torch.randn(4, 8)))])«.detach()»)  # leak
    """,
    "super": METER
    + """
    class Scaled(Meter):
        def __init__(self):
            super().__init__()

        def record(self, value):
            super().record(value«.detach()» * 2)

    meter = Scaled()
    for step in range(1000):
        meter.record(model(torch.randn(4, 8)))
    """,
    "override called by its base": """
        class Loop:
            def run(self):
                for step in range(1000):
                    self.handle(model(torch.randn(4, 8)))

            def handle(self, output):
                pass

        class Keeper(Loop):
            def handle(self, output):
                history.append(output«.detach()»)  # leak

        Keeper().run()
    """,
    "super through a mixin": METER
    + """
    class Doubling:
        def record(self, value):
            super().record(value«.detach()» * 2)

    class Both(Doubling, Meter):
        pass

    meter = Both()
    for step in range(1000):
        meter.record(model(torch.randn(4, 8)))
    """,
    "decorator": """
        def recorded(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                result = function(*args, **kwargs)
                history.append(result«.detach()»)  # leak
                return result
            return wrapper

        @recorded
        def predict(batch):
            return model(batch)

        for step in range(1000):
            predict(torch.randn(4, 8))
    """,
    "decorator with options": """
        def recorded(into):
            def decorate(function):
                def wrapper(batch):
                    into.append(function(batch)«.detach()»)  # leak
                return wrapper
            return decorate

        @recorded(history)
        def predict(batch):
            return model(batch)

        for step in range(1000):
            predict(torch.randn(4, 8))
    """,
    "no_grad as a decorator": """
        «@torch.no_grad()»
        def predict(batch):
            return model(batch)

        for step in range(1000):
            history.append(predict(torch.randn(4, 8)))  # leak
    """,
    "the project's own no_grad decorator": """
        def frozen(function):
            def wrapper(*args, **kwargs):
                with torch.no_grad():
                    return function(*args, **kwargs)
            return wrapper

        «@frozen»
        def predict(batch):
            return model(batch)

        for step in range(1000):
            history.append(predict(torch.randn(4, 8)))  # leak
    """,
    "no_grad in a context manager": """
        @contextlib.contextmanager
        def evaluating():
            with contextlib.nullcontext()«, torch.no_grad()»:
                yield

        for step in range(1000):
            with evaluating():
                history.append(model(torch.randn(4, 8)))  # leak
    """,
    "value of a context manager": """
        @contextlib.contextmanager
        def prediction(batch):
            yield model(batch)«.detach()»

        for step in range(1000):
            with prediction(torch.randn(4, 8)) as output:
                history.append(output)  # leak
    """,
    "__enter__": """
        class Prediction:
            def __enter__(self):
                return model(torch.randn(4, 8))«.detach()»

            def __exit__(self, *error):
                return False

        for step in range(1000):
            with Prediction() as output:
                history.append(output)  # leak
    """,
    "closure": """
        def make_recorder():
            seen = []
            def record(value):
                seen.append(value)  # leak
            return record

        record = make_recorder()
        for step in range(1000):
            record(model(torch.randn(4, 8))«.detach()»)
    """,
    "nonlocal cell": """
        def make_adder():
            total = 0
            def add(value):
                nonlocal total
                total = total + value  # leak
            return add

        add = make_adder()
        for step in range(1000):
            add(model(torch.randn(4, 8)).sum()«.item()»)
    """,
    "global statement": """
        total = 0
        def add(value):
            global total
            total += value  # leak

        for step in range(1000):
            add(model(torch.randn(4, 8)).sum()«.item()»)
    """,
    "lambda": """
        record = lambda value: history.append(value)  # leak
        for step in range(1000):
            record(model(torch.randn(4, 8))«.detach()»)
    """,
    "partial": """
        def record(into, value, scale):
            into.append(value * scale)  # leak

        put = functools.partial(record, history, scale=2)
        for step in range(1000):
            put(model(torch.randn(4, 8))«.detach()»)
    """,
    "bound method": METER
    + """
    put = Meter().record
    for step in range(1000):
        put(model(torch.randn(4, 8))«.detach()»)
    """,
    "__call__": """
        class Recorder:
            def __call__(self, value):
                history.append(value)  # leak

        record = Recorder()
        for step in range(1000):
            record(model(torch.randn(4, 8))«.detach()»)
    """,
    "callable as an argument": RECORDER
    + """
    def run(callback):
        for step in range(1000):
            callback(model(torch.randn(4, 8))«.detach()»)

    run(callback=record)
    """,
    "class as an argument": METER
    + """
    def run(meter_class):
        meter = meter_class()
        for step in range(1000):
            meter.record(model(torch.randn(4, 8))«.detach()»)

    run(Meter)
    """,
    "model.apply": """
        def keep(module, inputs, output):
            history.append(output)  # leak

        def attach(module):
            module.register_forward_hook(keep)

        model.apply(attach)
        for step in range(1000):
            model(torch.randn(4, 8))
            «history.clear()»
    """,
    "callable in a list": RECORDER
    + """
    callbacks = []
    callbacks.append(record)
    for step in range(1000):
        output = model(torch.randn(4, 8))«.detach()»
        for callback in callbacks:
            callback(output)
    """,
    "dictionary entry": """
        def forward():
            output = model(torch.randn(4, 8))
            return {"attached": output, "value": output«.detach()»}

        for step in range(1000):
            history.append(forward()["value"])  # leak
    """,
    "nested containers": """
        table = {"train": {"outputs": []}}
        for step in range(1000):
            table["train"]["outputs"].append((step, [model(torch.randn(4, 8))«.detach()»]))  # leak
    """,
    "tuple unpacking": """
        def forward():
            output = model(torch.randn(4, 8))
            return output, (1, output«.detach()»)

        for step in range(1000):
            attached, (count, value) = forward()
            history.append(value)  # leak
    """,
    "starred arguments": """
        def record(first, *rest, **named):
            history.append(rest[0])  # leak

        for step in range(1000):
            output = model(torch.randn(4, 8))
            record(*(output, output«.detach()»))
    """,
    "list comprehension": """
        for step in range(1000):
            outputs = [model(torch.randn(4, 8))]
            history.append([output«.detach()» for output in outputs])  # leak
    """,
    "dictionary comprehension": """
        for step in range(1000):
            outputs = {"head": model(torch.randn(4, 8))}
            history.append({name: output«.detach()» for name, output in outputs.items()})  # leak
    """,
    "generator": """
        def predictions():
            for step in range(1000):
                yield model(torch.randn(4, 8))«.detach()»

        for output in predictions():
            history.append(output)  # leak
    """,
    "yield from": """
        def inner():
            for step in range(1000):
                yield model(torch.randn(4, 8))«.detach()»

        def outer():
            yield from inner()

        for output in outer():
            history.append(output)  # leak
    """,
    "generator expression": """
        for output in (model(torch.randn(4, 8))«.detach()» for step in range(1000)):
            history.append(output)  # leak
    """,
    "property": """
        class Result:
            def __init__(self, output):
                self._output = output

            @property
            def value(self):
                return self._output«.detach()»

        for step in range(1000):
            history.append(Result(model(torch.randn(4, 8))).value)  # leak
    """,
    "property setter": """
        class Log:
            @property
            def latest(self):
                return history[-1]

            @latest.setter
            def latest(self, value):
                history.append(value)  # leak

        log = Log()
        for step in range(1000):
            log.latest = model(torch.randn(4, 8))«.detach()»
    """,
    "dataclass": """
        @dataclasses.dataclass
        class Result:
            step: int
            output: torch.Tensor

        for step in range(1000):
            history.append(Result(step, model(torch.randn(4, 8))«.detach()»))  # leak
    """,
    "dataclass with a default factory": """
        @dataclasses.dataclass
        class Log:
            seen: list = dataclasses.field(default_factory=list)

        log = Log()
        for step in range(1000):
            log.seen.append(model(torch.randn(4, 8))«.detach()»)  # leak
    """,
    "a caller's no_grad": """
        def evaluate():
            for step in range(1000):
                history.append(model(torch.randn(4, 8)))  # leak

        def main():
            with contextlib.nullcontext()«, torch.no_grad()»:
                evaluate()

        main()
    """,
}

PROJECTS = IMPORTS | {name: {"main.py": script} for name, script in SCRIPTS.items()}


def write(project, files, *, cured):
    """Returns the marked lines."""
    marked = []
    for name, content in files.items():
        text = (PRELUDE if name.endswith("main.py") else "") + textwrap.dedent(content)
        text = re.sub("«(.*?)»", r"\1" if cured else "", text)
        project.write(name, text.encode())
        marked += [(name, number) for number, line in enumerate(text.splitlines(), 1) if "# leak" in line]
    return marked


def places(findings):
    return [(finding["path"], finding["line"], finding["severity"]) for finding in findings]


@pytest.mark.parametrize("name", PROJECTS)
def test_leak_is_found(project, name):
    [(path, line)] = write(project, PROJECTS[name], cured=False)
    assert places(project.findings(severity="warning")) == [(path, line, "error")]


@pytest.mark.parametrize("name", PROJECTS)
def test_clean_twin_is_quiet(project, name):
    write(project, PROJECTS[name], cured=True)
    # The cure cuts the graph, and leaves a list that these short programs never read.
    assert places(project.findings("--ignore", "collection-*", severity="warning")) == []


SNAPSHOT = """
    def snapshot(model):
        weights = {}

        def visit(module):
            for name, parameter in module.named_parameters(recurse=False):
                weights[name] = parameter.detach().clone()
            for child in module.children():
                visit(child)

        visit(model)
        return weights
"""

EVALUATION = """
    import torch

    def evaluate(batches):
        model = torch.nn.Linear(8, 8)
        outputs = []
        for batch in batches:
            outputs.append(model(batch))
        return len(outputs)
"""


def test_a_test_does_not_make_library_code_one_time(project):
    project.write("library.py", SNAPSHOT)
    project.write(
        "tests/test_library.py", "import torch\nimport library\nlibrary.snapshot(torch.nn.Linear(8, 8))\n"
    )
    assert places(project.findings()) == [("library.py", 4, "warning")]


@pytest.mark.parametrize(("caller", "is_reported"), [("main.py", False), ("tests/test_main.py", True)])
def test_no_grad_in_a_test_excuses_nothing(project, caller, is_reported):
    project.write("library.py", EVALUATION)
    project.write(
        caller,
        """
        import torch
        import library

        with torch.no_grad():
            library.evaluate(torch.utils.data.DataLoader([]))
        """,
    )
    assert bool(project.findings("--select", "graph-*", severity="warning")) == is_reported


def test_a_loop_in_a_test_does_not_make_an_error(project):
    write(project, {"log.py": RECORDER, "tests/main.py": driver("import log", "log.record")}, cured=False)
    assert ("log.py", "error") not in [(path, severity) for path, _, severity in places(project.findings())]


class TestHooksAndTriggerInSeparateFiles:
    """No data flows between the halves: neither file imports the other."""

    @pytest.fixture(autouse=True)
    def halves(self, project):
        project.write(
            "training.py",
            """
            def watch(module, grad_input, grad_output):
                pass

            def train(models, batches, forward_step):
                models[0].apply(lambda module: module.register_full_backward_hook(watch))
                for batch in batches:
                    forward_step(batch, models[0]).backward()
            """,
        )
        project.write(
            "entropy.py",
            """
            import torch

            class Entropy(torch.autograd.Function):
                @staticmethod
                def forward(ctx, scores):
                    exponents = scores
                    torch.exp(scores, out=exponents)
                    ctx.save_for_backward(exponents)
                    return exponents.sum(dim=-1).log()

                @staticmethod
                def backward(ctx, upstream):
                    (gradient,) = ctx.saved_tensors
                    gradient.mul_(upstream.unsqueeze(-1))
                    return gradient

            def entropy(scores):
                return Entropy.apply(scores)
            """,
        )

    @pytest.mark.parametrize("named", [".", "training.py", "entropy.py"])
    def test_one_error_links_both(self, project, named):
        [error] = project.findings(named, torch="1.10", severity="error")
        assert {step["path"] for step in error["trace"]} == {"training.py", "entropy.py"}

    def test_later_torch_is_not_affected(self, project):
        assert project.findings(torch="1.13", severity="warning") == []

    def test_hooks_alone_are_a_note(self, project):
        (project.root / "entropy.py").unlink()
        assert places(project.findings(torch="1.10")) == [("training.py", 5, "note")]

    def test_a_trigger_in_test_code_does_not_count(self, project):
        (project.root / "entropy.py").rename(project.root / "test_entropy.py")
        assert project.findings(torch="1.10", severity="error") == []
