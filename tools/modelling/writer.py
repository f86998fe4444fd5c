"""Writes measurements as a model file."""

import json
import textwrap
from collections import defaultdict

from modelling import receivers
from modelling.entries import Measurements, Model, Name, Switch
from modelling.model_files import ModelFiles

WIDTH = 110


def needs_entry(name: Name, by_hand: ModelFiles) -> bool:
    """A class is listed even if a pattern has it, as a star import brings in only exact names."""
    if name.receiver == "tensor" and name.text in receivers.LEFT_OUT:
        return False
    return name not in by_hand.models and (name.last[0].isupper() or by_hand.find(name) is None)


def condition(switch: Switch) -> str:
    position = "" if switch.position is None else f"argument = {switch.position}, "
    value = json.dumps(switch.value)
    return f'{{ {position}keyword = "{switch.keyword}", is = "{value}", effect = "{switch.effect}" }}'


def settings(name: Name, model: Model, package: str) -> tuple[str, ...]:
    lines = [f'effect = "{model.effect}"', f'in = "{package}"']
    if (receiver := name.receiver or model.on) != "other":
        lines.append(f'on = "{receiver}"')
    if name.receiver and receivers.proves_receiver(name, model):
        lines.append("proves = true")
    if name.receiver and receivers.needs_known_receiver(name, model):
        lines.append("known_only = true")
    if not model.saves:
        lines.append("saves = false")
    if model.traits:
        lines.append(f"traits = {json.dumps(model.traits)}")
    if model.without_graph:
        lines.append(f"without_graph = {json.dumps(model.without_graph)}")
    if model.switches:
        lines.append(f"when = [{', '.join(map(condition, model.switches))}]")
    return tuple(lines)


def name_list(key: str, names: set[str]) -> str:
    items = ", ".join(f'"{name}"' for name in sorted(names))
    if len(line := f"{key} = [{items}]") <= WIDTH:
        return line
    return f"{key} = [\n{textwrap.fill(items + ',', WIDTH, initial_indent='  ', subsequent_indent='  ')}\n]"


def table(lines: tuple[str, ...], names: dict[str, set[str]]) -> str:
    both = names["functions"] & names["methods"]
    lists = {"operators": both} | {
        kind: names[kind] - both for kind in ("functions", "methods", "attributes")
    }
    kept = [line for line in lines if names["functions"] or not line.startswith("in = ")]
    return "\n".join(["[[api]]", *kept, *(name_list(key, each) for key, each in lists.items() if each)])


def model_file(package: str, version: str, measurements: Measurements, by_hand: ModelFiles) -> str:
    groups: dict[tuple[str, ...], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name, model in measurements.items():
        if model is not None and needs_entry(name, by_hand):
            groups[settings(name, model, package)][name.kind].add(name.text.removeprefix(f"{package}."))
    head = f"# Measured on {package} {version} by `./dev models`, which overwrites this file.\nversion = 1"
    return "\n\n".join([head, *(table(lines, groups[lines]) for lines in sorted(groups))]) + "\n"
