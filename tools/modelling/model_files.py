"""Reads model files, and looks names up as the analysis does."""

import fnmatch
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomllib

from modelling.entries import Model, Name, Switch

FOLDER = Path(__file__).resolve().parents[2] / "rules/models"
MEASURED_SUFFIX = "_measured"


def model_of(api: dict[str, Any]) -> Model:
    switches = [
        Switch(test["keyword"], test.get("argument"), test["is"] == "true", test["effect"])
        for test in api.get("when", [])
        if test["is"] in ("true", "false") and {"keyword", "effect"} <= test.keys()
    ]
    return Model(
        api["effect"],
        api.get("on", "other"),
        api.get("saves", True),
        tuple(api.get("traits", [])),
        tuple(api.get("without_graph", [])),
        tuple(switches),
    )


def names_in(api: dict[str, Any]) -> list[Name]:
    prefix = f"{api['in']}." if "in" in api else ""
    receiver, operators = api.get("on", "other"), api.get("operators", [])
    return [
        *(Name("functions", prefix + name) for name in api.get("functions", []) + operators),
        *(Name("methods", name, receiver) for name in api.get("methods", []) + operators),
        *(Name("attributes", name, receiver) for name in api.get("attributes", [])),
    ]


def is_pattern(name: Name) -> bool:
    return "*" in name.text or "[" in name.text


class ModelFiles:
    def __init__(self, paths: Iterable[Path]) -> None:
        files = [tomllib.loads(path.read_text()) for path in sorted(paths)]
        self.apis: list[dict[str, Any]] = [api for file in files for api in file.get("api", [])]
        self.callbacks: list[dict[str, Any]] = [each for file in files for each in file.get("callback", [])]
        self.models = {name: model_of(api) for api in self.apis for name in names_in(api)}
        self._patterns = sorted(filter(is_pattern, self.models), key=lambda name: -len(name.text))

    @classmethod
    def in_folder(cls, folder: Path = FOLDER) -> "ModelFiles":
        return cls(folder.glob("*.toml"))

    @classmethod
    def written_by_hand(cls) -> "ModelFiles":
        return cls(path for path in FOLDER.glob("*.toml") if not path.stem.endswith(MEASURED_SUFFIX))

    def find(self, name: Name) -> Model | None:
        """An exact name wins, then the longest pattern."""
        if name in self.models or name.kind != "functions":
            return self.models.get(name)
        fitting = (each for each in self._patterns if fnmatch.fnmatchcase(name.text, each.text))
        return next((self.models[pattern] for pattern in fitting), None)
