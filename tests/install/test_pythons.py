"""The API, the plugin and the magics work from the wheel, on the oldest and the newest supported Python."""

import shutil

import pytest


@pytest.mark.parametrize(("environment", "version"), [("torch-2.0", "3.9"), ("newest-python", "3.14")])
def test_the_package_passes_its_tests(user, wheel, pytestconfig, environment, version):
    checkout, python = pytestconfig.rootpath, user.folder / "venv/bin/python"
    user.run(checkout / "build" / environment / "bin/python", "-m", "venv", "--system-site-packages", "venv")
    assert user.run(python, "--version").stdout.startswith(f"Python {version}.")
    user.run(python, "-m", "pip", "install", wheel, "pytest", "pytest-xdist", "ipykernel")
    for folder in ("tests/package", "tests/support", "corpus/python"):
        shutil.copytree(checkout / folder, user.folder / folder)
    settings = {"PYTHONPATH": str(user.folder / "tests/support"), "OMP_NUM_THREADS": "1"}
    assert " passed" in user.run(python, "-m", "pytest", "tests/package", env=settings).stdout
