"""The GitHub Action's definition, and its shell steps."""

import json
import shutil
import sys

import pytest


@pytest.fixture
def check(user, action, installed):
    """Runs the last step alone, on a project with a leak in each language."""
    (action.env["RUNNER_TEMP"] / "torchleak").symlink_to(installed)
    user.write_python(leaks=True)
    user.write_cuda(leaks=True)
    return lambda **inputs: action.run(inputs, only=["Check for leaks"])


def annotated(result):
    return [line.split("file=")[1].split(",")[0] for line in result.stdout.splitlines() if line[:2] == "::"]


def test_the_definition_is_valid_and_no_input_reaches_a_script(user, action, pytestconfig):
    schema = ["--builtin-schema", "vendor.github-actions"]
    user.run(sys.executable, "-m", "check_jsonschema", *schema, pytestconfig.rootpath / "action.yml")
    assert not [step for step in action.definition["runs"]["steps"] if "${{" in step.get("run", "")]


def test_a_leak_fails_the_job_with_an_annotation_and_a_report(user, action, wheel):
    user.write_python(leaks=True)
    result = action.run({"package": wheel, "sarif-file": "my reports/leaks.sarif"})
    assert (result.returncode, annotated(result)) == (1, ["history.py"]), result.stderr
    (run,) = json.loads((user.folder / "my reports/leaks.sarif").read_text())["runs"]
    assert [found["ruleId"] for found in run["results"]] == ["graph-accumulates"]


def test_a_restored_wheel_passes_clean_code(user, action, wheel):
    user.write_python(leaks=False)
    action.run({}, only=["Name the wheel"])
    outputs = dict(line.split("=", 1) for line in action.output.read_text().splitlines())
    shutil.copytree(wheel.parent, outputs["folder"])
    result = action.run({}, only=["Install torchleak", "Check for leaks"])
    assert (result.returncode, annotated(result)) == (0, []), result.stderr


def test_the_cache_key_follows_the_source(user, action):
    shutil.copytree(action.env["GITHUB_ACTION_PATH"] / "distribution", user.folder / "distribution")
    action.env["GITHUB_ACTION_PATH"] = user.folder
    for changed in ("core/ir.h", "build/core.o", "core/ir.cpp"):
        user.write(changed, "new")
        action.run({}, only=["Name the wheel"])
    first, after_building, after_editing = action.output.read_text().splitlines()[::2]
    assert first == after_building != after_editing


def test_paths_and_options_are_split_into_words(user, check):
    (user.folder / "stage.cu").rename(user.folder / "my stage.cu")
    assert annotated(check(paths="'my stage.cu'")) == ["my stage.cu"]
    result = check(paths="'my stage.cu'\ntrain.py\n", args="--ignore cuda-* --exit-zero")
    assert (result.returncode, annotated(result)) == (0, ["history.py"])


@pytest.mark.parametrize("name", ["paths", "args"])
def test_an_input_is_never_run(user, check, name):
    assert check(**{name: "$(touch ran) ; touch ran"}).returncode == 2
    assert not (user.folder / "ran").exists()


def test_an_open_quote_is_an_error(check):
    result = check(args="--exit-zero '")
    assert result.returncode != 0
    assert "quote" in result.stderr
