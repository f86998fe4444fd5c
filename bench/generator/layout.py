"""Spreads a draft over functions, classes and files."""

import re

from generator.draft import Draft, Routine, block, lines, within
from generator.tasks import GradientMode

# The text of each file by its name. A file imports only earlier ones, and the last is the script.
Files = dict[str, str]

STEPS = "int(sys.argv[1])"
PLAIN_IMPORTS = ("contextlib", "copy", "functools", "heapq", "itertools", "logging", "queue", "sys", "time")
IMPORTS = {name: f"import {name}" for name in PLAIN_IMPORTS} | {
    "OrderedDict": "from collections import OrderedDict",
    "defaultdict": "from collections import defaultdict",
    "deque": "from collections import deque",
    "namedtuple": "from collections import namedtuple",
    "dataclass": "from dataclasses import dataclass",
    "field": "from dataclasses import field",
    "SimpleNamespace": "from types import SimpleNamespace",
    "np": "import numpy as np",
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
    "nn": "from torch import nn",
    "Categorical": "from torch.distributions import Categorical",
    "Normal": "from torch.distributions import Normal",
    "DataLoader": "from torch.utils.data import DataLoader",
    "TensorDataset": "from torch.utils.data import TensorDataset",
}


def bound_state(text: str) -> list[str]:
    targets = re.findall(r"^ *((?:\$?\w+, )*\$?\w+) \+?= ", text, re.MULTILINE)
    return list(dict.fromkeys(re.findall(r"\$(\w+)", " ".join(targets))))


def as_function(routine: Routine, declaration: str) -> str:
    rebound = bound_state(routine.body)
    declared = f"{declaration} {', '.join(rebound)}" if rebound else ""
    return lines(
        routine.decorator, block(f"def {routine.name}({routine.parameters})", declared, routine.body)
    )


def as_method(routine: Routine) -> str:
    parameters = f"self, {routine.parameters}" if routine.parameters else "self"
    return lines(routine.decorator, block(f"def {routine.name}({parameters})", routine.body))


def paragraphs(*pieces: str, gap: int = 1) -> str:
    return ("\n" * (gap + 1)).join(piece for piece in pieces if piece)


def arrange(draft: Draft, mode: GradientMode, loop: str) -> tuple[str, str]:
    """The definition that owns the state, if there is one, and the script."""
    scopes = ["script", "function", "function with arguments", "class"]
    scope = draft.choices.name("scope", scopes[1:] if mode.program_decorator else scopes)
    models, setup, wiring = lines(*draft.model_setup), lines(*draft.setup), lines(*draft.wiring)

    if scope == "script":
        functions = [as_function(routine, "global") for routine in draft.routines]
        start = lines(f"steps = {STEPS}", models, setup)
        return "", paragraphs(start, *functions, wiring, within(mode.around_program, loop)).replace("$", "")

    if scope == "class":
        constructor = Routine("__init__", "steps", lines("$steps = steps", models, setup, wiring))
        methods = [constructor, *draft.routines, Routine("run", "", loop, mode.program_decorator)]
        definition = block("class Runner", paragraphs(*map(as_method, methods))).replace("$", "self.")
        script = lines(f"runner = Runner({STEPS})", within(mode.around_program, "runner.run()"))
    else:
        passed, outside, inside = (
            (bound_state(models), models, "") if "arguments" in scope else ([], "", models)
        )
        functions = [as_function(routine, "nonlocal") for routine in draft.routines]
        body = paragraphs(lines(inside, setup), *functions, wiring, loop)
        header = f"def run({', '.join([*passed, 'steps'])})"
        definition = lines(mode.program_decorator, block(header, body)).replace("$", "")
        call = f"run({', '.join([*passed, STEPS])})"
        script = lines(outside, within(mode.around_program, call)).replace("$", "")
    return definition, block('if __name__ == "__main__"', script)


def with_imports(text: str, earlier: Files) -> str:
    used = set(re.findall(r"(?<![\w.\"])[A-Za-z_]\w*", text))
    imports = [statement for name, statement in IMPORTS.items() if name in used]
    for file, source in earlier.items():
        defined = re.findall(r"^(?:def |class |(?=\w+ = ))(\w+)", source, re.MULTILINE)
        if names := sorted(used.intersection(defined)):
            imports.append(f"from {file.removesuffix('.py')} import {', '.join(names)}")
    return paragraphs(lines(*imports), text, gap=2) + "\n"


def lay_out(draft: Draft, mode: GradientMode, loop: str) -> Files:
    engine, script = arrange(draft, mode, loop)
    sections = {
        "models.py": paragraphs(*draft.model_definitions, gap=2),
        "utils.py": paragraphs(*draft.helpers, gap=2),
        "engine.py": engine,
        "main.py": script,
    }
    if draft.choices.name("files", ["one", "several"], 0.6) == "one":
        sections = {"main.py": paragraphs(*sections.values(), gap=2)}
    files: Files = {}
    for name, text in sections.items():
        if text:
            files[name] = with_imports(text, files)
    return files
