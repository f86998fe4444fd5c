"""What is left out for git's sake is what `git check-ignore` names, however a folder is spelled."""

import os
import random
import subprocess

import pytest

FOLDERS = ["src", "gen", "a", "a b", "[a]", "Gen", "é", "b.py"]
FILES = [f"{stem}.py" for stem in ("a", "b", "ab", "#a", "!a", "a b", "[a]", "é", "*", "\\", "-")] + ["A.PY"]
# Not among them: a slash in brackets and a range that runs backwards, where git and fnmatch differ.
GLOBS = [
    *["*", "**", "***", "?", "*.py", "?.py", "??.py", "a*", "*a*", "**.py", "g*n", ".", "..", ""],
    *["[a-g]*", "[!a]*", "[^a]*", "[]a]*", "[a-]*", "[[:upper:]]*", "[[:odd:]]*"],
    *["\\#a.py", "\\!a.py", "\\[a]*", "\\*.py", "\\\\.py", "a\\ b", "\\a", "a\\", "{a,b}.py"],
]
SEEDS = int(os.environ.get("TORCHLEAK_TEST_SEEDS", "20"))


def git(folder, *arguments, stdin=""):
    settings = ["-c", "core.excludesFile=", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    result = subprocess.run(
        ["git", *settings, *arguments],
        cwd=folder,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert result.returncode in (0, 1), result.stderr
    return result.stdout


def rule(chance):
    parts = chance.choices([*FOLDERS, *FILES, *GLOBS, *["*", "**"] * 6], k=chance.choice([1, 1, 1, 2, 2, 3]))
    start = chance.choice(["", "", "", "", "/", "!", "!", "!/", "#", " ", "\ufeff"])
    return start + "/".join(parts) + chance.choice(["", "", "", "", "/", "/", " ", "\\ ", "\t", "\r", "[a*"])


def grow(project, chance):
    """Each file has a syntax error, so that the report names it. Returns the folders and the files."""
    folders = ["src"]
    for _ in range(6):
        folders.append(os.path.join(chance.choice(["", *folders]), chance.choice(FOLDERS)))
    files = {os.path.join(chance.choice(["", *folders]), chance.choice(FILES)) for _ in range(40)} - {
        *folders
    }
    for name in files:
        project.write(name, "def (\n")
    for folder in ["", *folders]:
        (project.root / folder).mkdir(parents=True, exist_ok=True)
    for name in [
        ".git/info/exclude",
        ".gitignore",
        *(f"{one}/.gitignore" for one in chance.sample(folders, 3)),
    ]:
        project.write(name, "\n".join(rule(chance) for _ in range(chance.randint(1, 6))).encode())
    return folders, sorted(files)


def checked(check, project, *arguments, cwd=".", env=None):
    report = check("--no-cache", *arguments, cwd=cwd, env=env)
    return {os.path.normpath(os.path.join(cwd, gap["path"])) for gap in report["summary"]["diagnostics"]}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_trees(project, check, seed):
    chance = random.Random(seed)
    root = project.root
    git(root, "init", "-q")
    folders, files = grow(project, chance)
    git(root, "--literal-pathspecs", "add", "--force", "--", *chance.sample(files, chance.choice([0, 4])))

    def ignored(names, *options):
        listed = git(root, "check-ignore", "-z", "--stdin", *options, stdin="\0".join(names))
        return set(listed.split("\0"))

    # Git takes these names for globs when it looks them up in the index.
    tracked = set(git(root, "ls-files", "-z").split("\0"))
    kept = set(files) - (ignored(files, "--no-index") - tracked)
    assert checked(check, project) == kept
    assert checked(check, project, "--force-exclude", "--", *files) == kept

    folder = chance.choice(folders)
    inside = {name for name in kept if name.startswith(folder + "/")}
    # A folder that is named is checked even if it is ignored.
    options = ["--force-exclude"] if folder in ignored([folder], "--no-index") else []
    other = chance.choice(folders)
    spellings = [
        folder,
        f"./{folder}",
        f"{folder}/",
        f"{folder}/.",
        root / folder,
        f"../{root.name}/{folder}",
    ]
    for spelling in spellings:
        assert checked(check, project, *options, spelling) == inside
    assert checked(check, project, *options, cwd=folder) == inside
    assert checked(check, project, *options, os.path.relpath(folder, other), cwd=other) == inside


@pytest.fixture
def tracked(project):
    """`data/` is meant for the data set, and also matches a package that was added by force."""
    git(project.root, "init", "-q")
    project.write(".gitignore", "data/\n")
    for name in ("src/data/loader.py", "src/data/local.py", "train.py"):
        project.write(name, "def (\n")
    git(project.root, "add", "--force", "src/data/loader.py", ".gitignore", "train.py")
    return {"src/data/loader.py", "train.py"}


def test_a_tracked_file_is_not_ignored(project, check, tracked):
    assert checked(check, project) == tracked
    assert checked(check, project, ".", "src/data") == {*tracked, "src/data/local.py"}
    assert checked(check, project, env={"GIT_DIR": "elsewhere", "GIT_INDEX_FILE": "elsewhere"}) == tracked


def test_without_git_the_rules_alone_decide(project, check, tracked):
    assert checked(check, project, env={"PATH": ""}) == {"train.py"}


def test_the_repositorys_file_monitor_is_not_run(project, check, tracked):
    git(project.root, "config", "core.fsmonitor", "touch ran #")
    assert checked(check, project) == tracked
    assert not (project.root / "ran").exists()
    git(project.root, "ls-files")
    assert (project.root / "ran").exists()


def test_a_linked_worktree_has_its_own_index_and_the_repositorys_exclusions(project, check, tracked):
    expected = {f"other/{name}" for name in tracked}
    git(project.root, "commit", "--all", "--message", "First")
    git(project.root, "worktree", "add", "other")
    project.write(".git/info/exclude", "scratch.py\n")
    project.write("other/scratch.py", "def (\n")
    assert checked(check, project, cwd="other") == expected


def test_rules_do_not_reach_into_a_submodule(project, samples, check):
    git(project.root, "init", "-q")
    git(project.root, "init", "-q", "lib")
    project.write(".gitignore", "log.py\n")
    project.write("lib/log.py", "history = []\ndef keep(value):\n    history.append(value)\n")
    project.write("train.py", "from lib.log import keep\n" + samples.error.replace("history.append", "keep"))
    assert [finding["path"] for finding in check("train.py")["findings"]] == ["lib/log.py"]


def test_a_link_is_no_ignore_file(project, check):
    git(project.root, "init", "-q")
    project.write("a.py", "def (\n")
    (project.root / ".gitignore").symlink_to(project.write("rules", "a.py\n"))
    assert git(project.root, "check-ignore", "a.py") == ""
    assert checked(check, project) == {"a.py"}


@pytest.mark.parametrize("spelling", [".", "src", "./src/"])
def test_with_no_repository_the_working_directorys_rules_count(project, check, spelling):
    project.write(".gitignore", "gen/\n")
    for name in ("src/a.py", "src/gen/b.py"):
        project.write(name, "def (\n")
    assert checked(check, project, spelling) == {"src/a.py"}


def test_a_folder_in_brackets_is_not_taken_for_a_list(project, check):
    for name in ("[a]/b.py", "a/b.py"):
        project.write(name, "def (\n")
    assert checked(check, project, "[a]") == {"[a]/b.py"}
