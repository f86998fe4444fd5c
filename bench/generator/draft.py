"""A program while it is being composed.

Code is text. `$name` is state that outlives a step, which the layout makes a global, a local or an attribute.
Words in capitals, such as VALUE, are holes for `fill`.
"""

import re
import textwrap
from dataclasses import dataclass, field

from generator.choices import Choices

# Every window, bound and period in a program has this length, so steps this far apart are in the same phase.
PERIOD = 4
EVERY_PERIOD = f"if (step + 1) % {PERIOD} == 0"


def lines(*pieces: str) -> str:
    return "\n".join(piece for piece in pieces if piece)


def block(header: str, *body: str) -> str:
    return f"{header}:\n{textwrap.indent(lines(*body), '    ')}" if any(body) else ""


def within(context: str, *body: str) -> str:
    return block(f"with {context}", *body) if context else lines(*body)


def fill(template: str, **holes: str) -> str:
    """Fills each hole, and indents the further lines of a filling like the line of its hole."""
    pattern = re.compile(rf"\b({'|'.join(holes)})\b")

    def fill_line(line: str) -> str:
        margin = line[: len(line) - len(line.lstrip())]
        return pattern.sub(lambda hole: holes[hole[1]].replace("\n", "\n" + margin), line)

    return "\n".join(map(fill_line, template.split("\n")))


def code(text: str) -> str:
    return textwrap.dedent(text).strip("\n")


@dataclass(frozen=True)
class Routine:
    """A function that can see the state: a method, a nested function or a function of the module."""

    name: str
    parameters: str
    body: str
    decorator: str = ""


@dataclass(frozen=True)
class Snippet:
    """Code, with the definitions and the set-up that it needs."""

    text: str
    helper: str = ""
    setup: str = ""


@dataclass
class Draft:
    choices: Choices
    # Definitions that see no state, and so can move to another file.
    model_definitions: list[str] = field(default_factory=list)
    helpers: list[str] = field(default_factory=list)
    # What runs before the loop, in this order.
    model_setup: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    routines: list[Routine] = field(default_factory=list)
    wiring: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)

    def routine(self, name: str, parameters: str, body: str, decorator: str = "") -> str:
        self.routines.append(Routine(name, parameters, body, decorator))
        return f"${name}"

    def use(self, snippet: Snippet, **holes: str) -> str:
        text, helper, setup = (
            fill(piece, **holes) if holes else piece
            for piece in (snippet.text, snippet.helper, snippet.setup)
        )
        if helper and helper not in self.helpers:
            self.helpers.append(helper)
        self.setup.append(setup)
        return text


@dataclass
class Step:
    """What a mechanism adds to the loop."""

    # Has the hole FORWARD, for the statement that computes `out`.
    around_forward: str = "FORWARD"
    before_loss: str = ""
    keep: str = ""
    report: str = ""
    release: str = ""
    # Statements that add what was kept to `loss`.
    objective: str = ""
    after_loop: str = ""
