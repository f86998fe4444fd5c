"""The reports for people, in a pipe and on a terminal."""

import pty
import re
import subprocess

import pytest
from terminals import read_to_the_end

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
CONTROLS = "\x1b\x07\x08\x9b\u202e"


@pytest.fixture
def on_terminal(project):
    executable = project.run("--version").args[0]

    def run(*arguments, **variables):
        reader, terminal = pty.openpty()
        command = [executable, "check", *arguments]
        env = {"TERM": "xterm", **variables}
        with subprocess.Popen(command, cwd=project.root, env=env, stdout=terminal, stderr=terminal):
            output = read_to_the_end(reader, terminal)
        return output.decode().replace("\r\n", "\n")

    return run


def test_text_has_a_headline_excerpts_and_help(mixed):
    lines = mixed.run("check", "error.py").stdout.splitlines()
    assert re.fullmatch(r"error\.py:6:5: error\[graph-accumulates\] .*`history`.*", lines[0])
    marker = lines[lines.index("6 |     history.append(model(torch.randn(4, 8)))") + 1]
    assert marker.startswith("  |     ^^^")
    assert any(line.startswith("help: ") and "detach" in line for line in lines)


def test_concise_has_a_line_per_finding(mixed):
    lines = mixed.run("check", "--format", "concise").stdout.splitlines()
    assert lines[0].startswith("error.py:6:5: error[graph-accumulates] ")
    assert re.match(r"warning\.py:4:\d+: warning\[closure-recursive-capture\] ", lines[1])
    assert lines[2:] == [
        "Found 1 error, 1 warning in 4 files (1 more with --severity note).",
        "1 fixable with --fix.",
        "1 fixable with --fix --unsafe-fixes.",
    ]


def test_a_clean_run_says_how_much_it_read(mixed):
    result = mixed.run("check", "clean.py")
    assert (result.stdout, result.stderr) == ("Found no leaks in 1 file.\n", "")


def test_a_huge_line_is_cut_short(project, samples):
    project.write("job.py", samples.error.replace("    history", f"    _ = '{'é' * 50_000}'; history"))
    output = project.run("check").stdout
    assert "history.append" in output
    assert "\ufffd" not in output
    assert len(output) < 3000


def test_a_terminal_gets_the_same_text_in_colour(mixed, on_terminal):
    output = on_terminal()
    assert COLOUR.search(output)
    assert COLOUR.sub("", output) == mixed.run("check").stdout


@pytest.mark.parametrize(
    ("arguments", "variables"), [([], {"NO_COLOR": "1"}), ([], {"TERM": "dumb"}), (["--format", "json"], {})]
)
def test_a_terminal_without_colour(mixed, on_terminal, arguments, variables):
    assert on_terminal(*arguments, **variables) == mixed.run("check", *arguments).stdout


def test_colour_in_a_pipe_only_when_forced(mixed):
    assert not COLOUR.search(mixed.run("check").stdout)
    assert COLOUR.search(mixed.run("check", env={"FORCE_COLOR": "1"}).stdout)
    assert not COLOUR.search(mixed.run("check", env={"FORCE_COLOR": "1", "NO_COLOR": "1"}).stdout)


@pytest.mark.parametrize(
    "arguments", ["--format text", "--format concise", "--format json", "--diff --unsafe-fixes"]
)
def test_control_characters_stay_inert(project, samples, on_terminal, arguments):
    project.write(f"job{CONTROLS}.py", samples.error.rstrip() + f"  # {CONTROLS}\n")
    project.write(f"broken{CONTROLS}.py", "def (:\n")
    project.write(f"binary{CONTROLS}.py", b"\0")
    output = on_terminal(*arguments.split(), NO_COLOR="1")
    assert all(name in output for name in ("job", "broken", "binary"))
    assert not set(output) & set(CONTROLS)


@pytest.mark.parametrize("prefix", ["", "--format=", "--select="])
def test_control_characters_in_a_usage_error_stay_inert(project, prefix):
    result = project.run("check", f"{prefix}absent{CONTROLS}.py")
    assert "absent" in result.stderr
    assert not set(result.stderr) & set(CONTROLS)


def test_a_file_name_cannot_start_a_line_of_its_own(project, samples):
    project.write("job\nforged.py", samples.error)
    output = project.run("check").stdout
    assert "forged.py" in output
    assert "\nforged.py" not in output
