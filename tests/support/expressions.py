"""Asks both the real libraries and `check` whether the value of an expression has a graph."""

import textwrap

PROGRAM = """\
import torch
import torch.nn.functional as F
from torch import nn
{imports}


def main():
    model = nn.Linear(8, 8)
    {setup}
    kept = []
    for step in range(3):
        x = torch.rand(8, 8)
        labels = x.argmax(1)
        out = model(x)
{body}
    return kept


if __name__ == "__main__":
    print(len(main()))
"""


def program(expression, setup="pass", imports=""):
    """`x` has no graph and `out` has one. Lines before the last are statements."""
    *statements, last = expression.split("\n")
    indent = last[: len(last) - len(last.lstrip())]
    body = textwrap.indent("\n".join([*statements, f"{indent}kept.append({last.strip()})"]), " " * 8)
    return PROGRAM.format(imports=imports, setup=setup, body=body)


def keeps_a_graph(source):
    names = {"__name__": "program"}
    exec(source, names)
    return getattr(names["main"]()[-1], "grad_fn", None) is not None


def is_reported(project, source):
    project.write("program.py", source)
    findings = project.findings("--select", "graph-accumulates", severity="warning")
    return any("kept" in finding["message"] for finding in findings)
