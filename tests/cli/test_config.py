"""`torchleak.toml` and `[tool.torchleak]`: what each key does, which file counts, and what faults say."""

import pytest

MODEL = """
version = 1
[[resource]]
kind = "cuda-memory"
what = "pool block"
acquire = ["pool_take"]
into = 0
release = ["pool_give"]
"""


def names(report):
    return [finding["path"] for finding in report["findings"]]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", ["error.py", "warning.py"]),
        ('select = ["graph-*"]', ["error.py"]),
        ("select = []", []),
        ('ignore = ["graph-accumulates"]\nselect = ["ALL"]', ["warning.py"]),
        ('severity = "note"', ["error.py", "note.py", "warning.py"]),
        ('exclude = ["e*.py"]', ["warning.py"]),
        ('extend-exclude = ["{error,warning}.py"]', []),
        ('per-file-ignores = {"error.py" = ["graph-*"], "warning.py" = ["hook-*"]}', ["warning.py"]),
        ('per-file-ignores = {"!error.py" = ["ALL"]}', ["error.py"]),
        ('severities = {"*" = "note", function-keeps-tensor = "error"}', ["note.py"]),
    ],
)
@pytest.mark.parametrize(
    ("name", "header"), [("torchleak.toml", ""), ("pyproject.toml", "[tool.torchleak]\n")]
)
def test_settings_choose_the_findings(mixed, check, name, header, settings, expected):
    mixed.write(name, header + settings)
    assert names(check()) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], []),
        (["--select", "graph-*"], ["error.py"]),
        (["--severity", "warning"], ["warning.py"]),
        (["--severity", "warning", "--ignore", "closure-*"], []),
        (["--isolated"], ["error.py", "warning.py"]),
        (["--config", "other/lax.toml"], ["error.py", "note.py", "warning.py"]),
    ],
)
def test_flags_win(mixed, check, flags, expected):
    mixed.write("torchleak.toml", 'ignore = ["graph-*"]\nseverity = "error"')
    mixed.write("other/lax.toml", 'severity = "note"')
    assert names(check(*flags)) == expected


def test_the_torch_version_goes_by_flag_then_setting_then_pin(mixed, check):
    mixed.write("requirements.txt", "torch==1.9.0")
    mixed.write("torchleak.toml", 'torch-version = "1.12"')
    assert check()["summary"]["torch_version"] == "1.12"
    assert check("--torch-version", "2.4")["summary"]["torch_version"] == "2.4"


def test_the_own_file_goes_before_pyproject(mixed, check):
    mixed.write("pyproject.toml", '[tool.torchleak]\nselect = ["closure-*"]')
    mixed.write("torchleak.toml", 'select = ["graph-*"]')
    assert names(check()) == ["error.py"]


@pytest.mark.parametrize(
    "text", ['[tool]\ntorchleak.select = ["graph-*"]', '[ tool . "torchleak" ]\nselect = ["graph-*"]']
)
def test_any_spelling_of_the_table_counts(mixed, check, text):
    mixed.write("pyproject.toml", text)
    assert names(check()) == ["error.py"]


@pytest.mark.parametrize("text", ["[tool.ruff\n", '# [tool.torchleak]\ndependencies = ["torchleak"]'])
def test_a_pyproject_for_other_tools_is_passed_over(mixed, check, text):
    mixed.write("pyproject.toml", text)
    assert names(check()) == ["error.py", "warning.py"]


def test_paths_are_relative_to_the_file_wherever_one_stands(project, samples, check):
    project.write("torchleak.toml", 'exclude = ["src/old"]\nper-file-ignores = {"src/new" = ["closure-*"]}')
    for name, text in [
        ("old/a", samples.error),
        ("new/b", samples.warning),
        ("new/src/old/c", samples.error),
    ]:
        project.write(f"src/{name}.py", text)
    assert names(check(cwd="src")) == ["new/src/old/c.py"]


def test_each_folder_follows_its_nearest_configuration(project, samples, check):
    project.write("torchleak.toml", 'ignore = ["graph-*"]')
    project.write("inner/pyproject.toml", '[tool.torchleak]\nignore = ["closure-*"]')
    for folder in (".", "inner"):
        project.write(f"{folder}/error.py", samples.error)
        project.write(f"{folder}/warning.py", samples.warning)
    whole = check()
    assert names(whole) == ["inner/error.py", "warning.py"]
    assert whole["summary"]["files_checked"] == 4
    assert check("inner/error.py", "inner/warning.py", "error.py", "warning.py") == whole


def test_a_leak_that_two_projects_see_is_shown_once(project, samples, check):
    project.write("torchleak.toml", "")
    project.write("inner/torchleak.toml", "")
    project.write("inner/saving.py", samples.warning)
    project.write(
        "train.py",
        """
        import torch
        from inner.saving import snapshot
        for step in range(100):
            snapshot(torch.nn.Linear(8, 8))
        """,
    )
    assert names(check("train.py")) == names(check("inner")) == names(check()) == ["inner/saving.py"]
    project.run("check", "--write-baseline", "known.json")
    for path in ("train.py", "inner", "."):
        assert names(check(path, "--baseline", "known.json")) == []


def test_native_settings_and_models_reach_the_analysis(project, check):
    project.write("meta/size.inc", "#define LIMIT 64\n")
    project.write(
        "stage.cu",
        """
        #include "size.inc"
        #if STAGING == 2 && defined(LIMIT)
        void stage() { void* buffer; pool_take(&buffer); }
        #endif
        """,
    )
    project.write("meta/pool.toml", MODEL)
    project.write("torchleak.toml", 'models = ["meta/pool.toml"]')
    assert names(check()) == []
    project.write(
        "torchleak.toml",
        'models = ["meta/pool.toml"]\n[native]\ninclude-paths = ["meta"]\nmacros = ["STAGING=2"]',
    )
    assert names(check("..", cwd="meta")) == ["../stage.cu"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\nselct = ["graph-*"]', "2:1: unknown key `selct`; did you mean `select`?"),
        ("per_file_ignores = {}", "1:1: unknown key `per_file_ignores`; did you mean `per-file-ignores`?"),
        ("line-length = 3", "1:1: unknown key `line-length`; expected one of baseline, exclude,"),
        ("[native]\nmacro = []", "2:1: unknown key `macro`; did you mean `macros`?"),
        ('ignore = [\n  "graph-carred"]', "2:3: unknown rule `graph-carred`; did you mean `graph-carried`?"),
        ('select = ["hook"]', "1:11: unknown rule `hook`; did you mean `hook-*`?"),
        ('[severities]\ngraph-carried = "warn"', "2:17: unknown severity `warn`; did you mean `warning`?"),
        ('[severities]\ngraph-caried = "note"', "2:1: unknown rule `graph-caried`"),
        ('select = "graph-*"', "1:10: expected a list"),
        ("torch-version = 1.10", "1:17: expected text in quotes"),
        ('torch-version = "new"', "1:17: expected a release such as 2.4, not `new`"),
        ('force-exclude = "yes"', "1:17: expected true or false"),
        ('exclude = ["{a,b"]', "1:12: bad pattern `{a,b`: its braces do not pair"),
        ('models = ["absent.toml"]', "1:11: absent.toml does not exist"),
        ('[native]\nmacros = ["-DX"]', "2:11: expected NAME or NAME=VALUE"),
        ('version = "1"', "1:11: expected a whole number"),
        ("version = 2\nnovelty = 1", "1:11: this torchleak reads version 1; a newer one may help"),
        ("[tool.torchleak]", "1:1: here the settings stand at the top"),
        ("\n\nselect = [", "3:11: Error while parsing"),
        pytest.param("a." * 200_000 + "a = 1", "1:1: a key is nested too deeply", id="deep"),
    ],
)
def test_a_fault_is_named_with_its_place(mixed, text, message):
    mixed.write("torchleak.toml", text.encode())
    result = mixed.run("check")
    assert (result.returncode, result.stdout) == (2, "")
    assert f"torchleak: error: torchleak.toml:{message}" in result.stderr


def test_a_broken_pyproject_with_our_table_is_an_error(mixed):
    mixed.write("pyproject.toml", "[tool.torchleak]\nselect = [")
    assert "error: pyproject.toml:2:" in mixed.run("check").stderr


def test_a_file_saved_on_windows_is_read(mixed, check):
    mixed.write("torchleak.toml", b'\xef\xbb\xbf# r\xc3\xa8gles\r\nselect = ["graph-*"]\r\n')
    assert names(check()) == ["error.py"]


@pytest.mark.parametrize("name", ["torchleak.toml", "pyproject.toml", "models.toml"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_file_in_utf_16_is_refused_by_name(mixed, name, encoding):
    mark = "" if encoding == "utf-16" else "\ufeff"
    mixed.write(name, f"{mark}[tool.torchleak]\n".encode(encoding))
    result = mixed.run("check", *(["--models", name] if name == "models.toml" else []))
    assert (result.returncode, f"{name}: UTF-16; save it as UTF-8" in result.stderr) == (2, True)
