"""The ways of installing that compile everything. Only `./dev test install` runs these."""

import shutil
import sys
from pathlib import Path

import pytest

CONDA_LIBRARIES = Path(__file__).resolve().parents[2] / "build/conda-libraries"

# What a compiler's package brings, and the basics that pip, git and pre-commit call.
BARE_TOOLS = "ar as basename bash c++ cc dirname env g++ gcc git ld objdump ranlib sed sh strip uname"


@pytest.fixture
def bare_machine(user, tmp_path):
    """Hides CMake, Ninja, Clang, CUDA and every library from the build. A compiler and conda stay."""
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in BARE_TOOLS.split():
        (tools / name).symlink_to(shutil.which(name))
    # The makers' archives are on GitHub, which a machine for tests may not reach.
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    user.env = {name: value for name, value in user.env.items() if not name.startswith(("CMAKE", "SKBUILD"))}
    user.env["PATH"] = str(tools)
    # Optimizing would double the time.
    user.env["SKBUILD_CMAKE_BUILD_TYPE"] = "None"
    user.env["CMAKE_ARGS"] = (
        f"-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -DTORCHLEAK_CUDA_HEADERS=none -DTORCHLEAK_CONDA={conda}"
    )


def test_an_install_from_git_checks_and_verifies(user, source, tmp_path):
    program = user.install(f"git+{source.as_uri()}", tmp_path / "venv") / "bin/torchleak"
    user.assert_finds_both_leaks(program)
    user.assert_confirms_a_leak(program)


@pytest.mark.usefixtures("bare_machine")
def test_the_hook_installs_itself_on_a_bare_machine(user, source, tmp_path):
    user.use_hook(source, "torchleak")
    user.write_python(leaks=False)
    assert "Passed" in user.commit()
    user.write_python(leaks=True)
    assert "history.py:6:9: error[graph-accumulates]" in user.commit(is_blocked=True)
    user.write("train.py", (user.folder / "train.py").read_text().replace("(loss)", "(loss.detach())"))
    assert "Passed" in user.commit()

    user.write_cuda(leaks=True)
    assert (
        "no Clang worker"
        in user.run(sys.executable, "-m", "pre_commit", "run", "-v", "--files", "stage.cu").stdout
    )
    (program,) = tmp_path.glob("pre-commit/*/py_env*/bin/torchleak")
    assert not (program.parent.parent / "libexec/torchleak/lib").exists(), "it used a library of the system"
    user.assert_confirms_a_leak(program)


def test_a_build_with_condas_libiconv_starts_and_credits_it(user, source, tmp_path):
    build, prefix = tmp_path / "build", tmp_path / "prefix"
    options = [
        f"-DCMAKE_PREFIX_PATH={CONDA_LIBRARIES}",
        "-DCMAKE_BUILD_TYPE=None",
        "-DTORCHLEAK_BUILD_WORKER=OFF",
        "-DTORCHLEAK_CUDA_HEADERS=none",
    ]
    user.run("cmake", "-G", "Ninja", "-S", source, "-B", build, *options)
    user.run("cmake", "--build", build, "--target", "all", "portable")
    user.run("cmake", "--install", build, "--prefix", prefix)
    user.write_python(leaks=True)
    history = user.folder / "history.py"
    history.write_bytes(b"# coding: latin-1\n# caf\xe9\n" + history.read_bytes())
    assert "history.py:8:9" in user.run(prefix / "bin/torchleak", "check", status=1).stdout

    user.run("cmake", "--install", build, "--prefix", prefix, "--component", "portable")
    assert (prefix / "libexec/torchleak/lib/libiconv.so.2").is_file()
    licences = (prefix / "share/licenses/torchleak/libiconv").iterdir()
    assert any("GENERAL PUBLIC LICENSE" in file.read_text() for file in licences)


def test_the_action_builds_its_own_wheel(user, action):
    user.write_cuda(leaks=True)
    result = action.run({})
    assert result.returncode == 1, result.stderr
    assert "file=stage.cu," in result.stdout
