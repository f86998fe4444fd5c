import shutil

import pytest
from manual import REPOSITORY


@pytest.fixture
def examples(project):
    """A checkout with only the examples in it."""
    (project.root / ".git").mkdir()
    ignored = shutil.ignore_patterns(".*", "__pycache__")
    return shutil.copytree(REPOSITORY / "examples", project.root / "examples", ignore=ignored)
