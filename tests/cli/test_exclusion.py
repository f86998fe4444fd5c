"""Which files a walk leaves out, and `--force-exclude`."""

import subprocess

import pytest

FILES = ["a.py", "gen.py", "x y.py", "#h.py", "src/a.py", "src/gen/b.py", "src/gen/deep/a.py", "gen/keep.py"]


def names(report):
    return [finding["path"] for finding in report["findings"]]


@pytest.fixture
def tree(project, samples):
    subprocess.run(["git", "init", "-q", project.root], check=True)
    for name in FILES:
        project.write(name, samples.error)
    return project


@pytest.mark.parametrize(
    "files",
    [
        {".gitignore": "a.py"},
        {".gitignore": "/a.py\r\ngen/\r\n"},
        {".gitignore": "gen*\n!gen.py"},
        {".gitignore": "gen/\n!gen/keep.py"},
        {".gitignore": "gen/*\n!gen/keep.py"},
        {".gitignore": "src/**/a.py"},
        {".gitignore": "**/gen/**\n!b.py"},
        {".gitignore": "#h.py\nx y.py   \n[ab].p?"},
        {".gitignore": "\ufeff\\#h.py"},
        {".gitignore": "*\n!*/\n!a.py"},
        {".gitignore": "a.py", "src/.gitignore": "!/a.py\ngen/b.py"},
        {".git/info/exclude": "src\ngen.py", ".gitignore": "!gen.py"},
    ],
)
def test_what_is_ignored_is_what_git_ignores(tree, check, files):
    for name, text in files.items():
        tree.write(name, text.encode())
    command = ["git", "-c", "core.excludesFile=", "ls-files", "-z", "--others", "--exclude-standard", "*.py"]
    listed = subprocess.run(command, cwd=tree.root, capture_output=True, text=True, check=True).stdout
    assert names(check()) == sorted(listed.split("\0")[:-1])
    assert names(check("--no-respect-gitignore")) == sorted(FILES)


def test_a_project_inside_a_repository_heeds_the_files_above_it(tree, check):
    tree.write(".gitignore", "gen/")
    tree.write("src/torchleak.toml", "")
    assert names(check("src")) == ["src/a.py"]


@pytest.mark.parametrize(("name", "text"), [(".gitignore", "gen/"), ("torchleak.toml", 'exclude = ["gen"]')])
def test_named_files_are_checked_unless_exclusion_is_forced(tree, check, name, text):
    tree.write(name, text)
    named = ["a.py", "src/gen/deep/a.py", "gen"]
    assert names(check(*named)) == ["a.py", "gen/keep.py", "src/gen/deep/a.py"]
    assert names(check("--force-exclude", *named)) == ["a.py"]
    assert tree.run("check", "--force-exclude", "gen/keep.py").returncode == 0


def test_the_last_of_two_opposite_flags_wins_over_the_setting(tree, check):
    tree.write("torchleak.toml", 'exclude = ["gen"]\nforce-exclude = true')
    assert names(check("gen")) == []
    assert names(check("gen", "--force-exclude", "--no-force-exclude")) == ["gen/keep.py"]
    assert names(check("gen", "--no-force-exclude", "--force-exclude")) == []


def test_an_excluded_folder_stays_out_though_it_has_a_configuration(tree, check):
    tree.write("torchleak.toml", 'exclude = ["src"]')
    tree.write("src/gen/torchleak.toml", "")
    assert "src/gen/b.py" not in names(check())
    assert names(check("--force-exclude", "src/gen/b.py")) == []


def test_the_flag_is_relative_to_the_working_directory(tree, check):
    assert names(check("--exclude", "gen/deep,./a.py", cwd="src")) == ["gen/b.py"]
    assert names(check("..", "--exclude", "../src,../gen*,x*,#*", cwd="gen")) == ["../a.py"]


def test_the_flag_can_be_forced_with_no_root(project, samples, check):
    project.write("gen/a.py", samples.error)
    assert names(check("--force-exclude", "--exclude", "gen", "gen/a.py")) == []


def test_a_cmake_build_folder_is_skipped_by_any_name(project, samples, check):
    for name in ("out/CMakeCache.txt", "lib/CMakeCache.txt", "lib/CMakeLists.txt"):
        project.write(name, "")
    project.write("out/a.py", samples.error)
    project.write("lib/a.py", samples.error)
    assert names(check()) == ["lib/a.py"]


def test_a_hook_is_not_failed_by_an_unreadable_file(project, check):
    project.write("data.h", b"\0\1")
    assert project.run("check", "data.h").returncode == 2
    assert [file["path"] for file in check("--force-exclude", "data.h")["summary"]["files_skipped"]] == [
        "data.h"
    ]


def test_a_comma_in_braces_separates_no_patterns(tree, check):
    assert names(check("--exclude", "{a,b}.py,gen*", "--exclude", "#h.py")) == ["x y.py"]
    assert "its braces do not pair" in tree.run("check", "--exclude", "{a,b").stderr


def test_a_pattern_can_lead_out_of_a_folder_that_looks_like_a_glob(project, samples, check):
    for name in ("kept.py", "gen/a.py"):
        project.write(f"br[1]/{name}", samples.error)
    project.write("br[1]/settings/lint.toml", 'exclude = ["../gen"]')
    assert names(check("--config", "settings/lint.toml", cwd="br[1]")) == ["kept.py"]
