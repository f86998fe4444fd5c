"""--package finds a library in the active environment without importing it."""

import pytest


@pytest.fixture
def install(project, samples):
    """Writes the package `leaky_kit`, which leaves a file behind if it is ever imported."""
    witness = project.root / "imported"

    def write(folder):
        package = folder / "leaky_kit"
        package.mkdir(parents=True)
        (package / "__init__.py").write_text(f"open({str(witness)!r}, 'w').close()\n")
        (package / "saving.py").write_text(samples.warning)
        return package / "saving.py"

    yield write
    assert not witness.exists()


@pytest.fixture
def flagged(project, check, venv):
    def run(*arguments, **variables):
        findings = check(*arguments, env=venv.env | variables)["findings"]
        return {(project.root / finding["path"]).resolve() for finding in findings}

    return run


@pytest.mark.parametrize("name", ["leaky_kit", "leaky_kit.saving", "Leaky-Toolkit", "leaky.toolkit"])
def test_by_import_or_distribution_name(project, samples, venv, install, flagged, name):
    leaky = install(venv.site)
    metadata = venv.site / "leaky_toolkit-1.0.dist-info"
    metadata.mkdir()
    (metadata / "RECORD").write_text(
        "../../../bin/tool.py,,\nleaky_kit/__init__.py,,\nleaky_kit/saving.py,,\n"
    )
    (venv.site / "unrelated.py").write_text(samples.error)
    project.write("job.py", samples.error)
    assert flagged("--package", name) == {leaky}


def test_together_with_paths_and_other_packages(project, samples, venv, install, flagged):
    single = venv.site / "single.py"
    single.write_text(samples.error)
    expected = {install(venv.site), single, project.write("job.py", samples.error)}
    assert flagged("--package", "leaky_kit", "--package", "single", "job.py") == expected


def test_editable_install_with_a_path_file(project, venv, install, flagged):
    leaky = install(project.root / "checkout/src")
    (venv.site / "kit.pth").write_text(f"# A comment.\nimport leaky_kit\n{project.root / 'checkout/src'}\n")
    assert flagged("--package", "leaky_kit") == {leaky}


def test_editable_install_with_a_finder(project, venv, install, flagged):
    leaky = install(project.root / "checkout")
    mapping = {"leaky_kit": str(leaky.parent)}
    (venv.site / "__editable___leaky_kit_1_0_finder.py").write_text(f"MAPPING = {mapping!r}\n")
    assert flagged("--package", "leaky_kit") == {leaky}


def test_the_environment_of_the_python_on_path(venv, install, flagged):
    leaky = install(venv.site)
    variables = {"VIRTUAL_ENV": "", "CONDA_PREFIX": "", "PATH": str(venv.prefix / "bin")}
    assert flagged("--package", "leaky_kit", **variables) == {leaky}


def test_pythonpath_comes_first(project, venv, install, flagged):
    install(venv.site)
    leaky = install(project.root / "patched")
    assert flagged("--package", "leaky_kit", PYTHONPATH=str(project.root / "patched")) == {leaky}


def test_a_missing_package_says_where_it_was_sought(project, venv):
    result = project.run("check", "--package", "absent", env=venv.env)
    assert result.returncode == 2
    assert "`absent`" in result.stderr
    assert str(venv.site) in result.stderr


@pytest.mark.parametrize("name", ["..", "kit/saving"])
def test_a_path_is_no_package_name(project, venv, name):
    result = project.run("check", "--package", name, env=venv.env)
    assert result.returncode == 2
    assert "a package's name" in result.stderr


@pytest.mark.parametrize(
    ("variable", "local", "expected"),
    [("", None, "1.9"), ("", "new\r\nold\n", "2.4"), ("old:new", "new", "1.9")],
)
def test_the_choice_of_pyenv_is_read_without_running_it(project, check, variable, local, expected):
    project.write(".pyenv/shims/python3", "")
    project.write(".pyenv/version", "old\n")
    for name, release in (("old", "1.9.0"), ("new", "2.4.0")):
        project.write(f".pyenv/versions/{name}/bin/python3", "")
        project.write(
            f".pyenv/versions/{name}/lib/python3.9/site-packages/torch-{release}.dist-info/RECORD", ""
        )
    if local:
        project.write(".python-version", local)
    project.write("src/a.py", "")
    env = dict.fromkeys(["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"], "")
    env |= {"PATH": str(project.root / ".pyenv/shims"), "HOME": str(project.root), "PYENV_VERSION": variable}
    assert check(cwd="src", env=env)["summary"]["torch_version"] == expected


def test_another_shim_is_asked_for_its_prefix(project, check):
    shim = project.write(".asdf/shims/python3", f"#!/bin/sh\necho '{project.root}/real'\n")
    shim.chmod(0o755)
    project.write("real/lib/python3.9/site-packages/torch-1.9.0.dist-info/RECORD", "")
    project.write("src/a.py", "")
    env = dict.fromkeys(["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_VERSION"], "")
    env |= {"PATH": str(shim.parent), "HOME": str(project.root)}
    assert check(cwd="src", env=env)["summary"]["torch_version"] == "1.9"
