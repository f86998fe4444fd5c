"""Holds the models of torch's companions to what they do. `./dev models` brings them up to date."""

import importlib

import pytest
from modelling.agreement import compare
from modelling.model_files import ModelFiles


@pytest.mark.parametrize("package", ["torchvision", "timm", "torchmetrics"])
@pytest.mark.filterwarnings("ignore")
def test_models_agree_with_the_library(package):
    measurements = importlib.import_module(f"modelling.{package}_library").measure_all()
    comparison = compare(ModelFiles.in_folder(), measurements)
    assert comparison.disagreements == {}
    assert comparison.coverage >= 0.8, comparison.unmodelled
