"""Compares models with measurements."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from modelling.entries import Measurements, Model, Name
from modelling.model_files import ModelFiles

NEW_WITH_GRAPH = ("compute", "with-indices", "reduce", "copy")
NEW_WITHOUT_GRAPH = ("create", "discrete")
# For each effect, the measured effects that bear out what it says of graph, storage and weights.
BORNE_OUT_BY: dict[str, Collection[str]] = {
    **dict.fromkeys(NEW_WITH_GRAPH, NEW_WITH_GRAPH),
    **dict.fromkeys(NEW_WITHOUT_GRAPH, NEW_WITHOUT_GRAPH),
    **dict.fromkeys(["convert", "to-host", "to-accelerator"], ("view", "compute")),
    **dict.fromkeys(["view", "part"], ("view",)),
    **dict.fromkeys(["in-place", "detach-in-place"], ("in-place",)),
    "identity": {"in-place", "view"},
    "reduce-keeping-buffer": {"reduce-keeping-buffer"},
    "detach": {"detach"},
    "plain": {"plain"},
    "is-tensor": {"plain"},
    "module": {"module"},
    "model": {"model", "module"},
    "stateless-module": {"stateless-module"},
}


def disagreement(model: Model, measured: Model) -> str | None:
    if measured.effect not in BORNE_OUT_BY[model.effect]:
        return f"modelled as {model.effect}, measured as {measured.effect}"
    saves_otherwise = model.saves != measured.saves and not measured.saving_varies
    if model.effect in NEW_WITH_GRAPH and model.effect != "copy" and saves_otherwise:
        return f"saves is {model.saves}, measured as {measured.saves}"
    if model.effect in {*NEW_WITH_GRAPH, "in-place"} and model.without_graph != measured.without_graph:
        return f"arguments {measured.without_graph} do not pass on their graph"
    if ("cuts-graph" in model.traits) != ("cuts-graph" in measured.traits):
        return "differs on whether the output has a graph"
    if missing := set(measured.switches) - set(model.switches):
        return f"`{min(missing).keyword}` changes the effect"
    return None


@dataclass
class Comparison:
    names: list[Name]
    unmodelled: list[Name]
    # Those that have both a model and a measurement.
    compared: list[Name]
    disagreements: dict[Name, str]

    @property
    def coverage(self) -> float:
        return 1 - len(self.unmodelled) / len(self.names)

    def __str__(self) -> str:
        modelled = len(self.names) - len(self.unmodelled)
        return (
            f"{modelled} of {len(self.names)} names modelled ({self.coverage:.1%}); "
            f"{len(self.compared)} compared with a run, {len(self.disagreements)} disagree"
        )


def compare(
    files: ModelFiles, measurements: Measurements, counts: Callable[[Name], bool] = lambda _: True
) -> Comparison:
    comparison = Comparison(sorted(filter(counts, measurements)), [], [], {})
    for name in comparison.names:
        model, measured = files.find(name), measurements[name]
        if model is None:
            comparison.unmodelled.append(name)
        elif measured is not None and model.effect in BORNE_OUT_BY:
            comparison.compared.append(name)
            if reason := disagreement(model, measured):
                comparison.disagreements[name] = reason
    return comparison
