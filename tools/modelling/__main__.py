"""Measures libraries, rewrites their files in rules/models, and reports coverage and disagreements."""

import argparse
import importlib
import importlib.metadata
import sys
import warnings
from pathlib import Path

from modelling.agreement import compare
from modelling.model_files import FOLDER, MEASURED_SUFFIX, ModelFiles
from modelling.writer import model_file

PACKAGES = ["torch", "torchvision", "timm", "torchmetrics"]


def handle(package: str, only_compared: Path | None) -> bool:
    """Returns whether every model agrees with the library."""
    library = importlib.import_module(f"modelling.{package}_library")
    measurements = library.measure_all()
    if only_compared is None:
        version = importlib.metadata.version(package).partition("+")[0]
        text = model_file(package, version, measurements, ModelFiles.written_by_hand())
        (FOLDER / f"{package}{MEASURED_SUFFIX}.toml").write_text(text)
    files = ModelFiles.in_folder(only_compared or FOLDER)
    comparison = compare(files, measurements, getattr(library, "is_public", lambda _: True))
    print(f"{package}: {comparison}")
    if len(comparison.names) < len(measurements):
        print(f"  with undocumented names: {compare(files, measurements)}")
    print("  not modelled:", *comparison.unmodelled)
    for name, reason in comparison.disagreements.items():
        print(f"  {name}: {reason}")
    return not comparison.disagreements


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev models", description=__doc__)
    parser.add_argument("--only", choices=PACKAGES, action="append", help="measure only this library")
    parser.add_argument("--compare", type=Path, metavar="FOLDER", help="judge these files, and write nothing")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    agreements = [handle(package, options.compare) for package in options.only or PACKAGES]
    return 0 if all(agreements) else 1


sys.exit(main())
