"""The wheel works outside the checkout, wherever it is put, with nothing else on the machine."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

TOOLS = Path(sys.executable).parent

MARKED_TEST = """\
import pytest, torch

kept = []

@pytest.mark.no_leak(steps=6)
def test_step():
    kept.append(torch.rand(1 << 16))
"""


def test_it_checks_python_and_cuda(user, installed):
    user.assert_finds_both_leaks(installed / "bin/torchleak")


def test_it_verifies_a_finding(user, installed):
    user.assert_confirms_a_leak(installed / "bin/torchleak")


def test_pytest_finds_its_plugin(user, installed, wheel, tmp_path, pytestconfig):
    user.run(installed / "bin/pip", "install", "--target", tmp_path / "target", wheel)
    user.write("test_leak.py", MARKED_TEST)
    command = [pytestconfig.rootpath / "build/torch/bin/pytest", "--torchleak"]
    assert "256 KiB  kept[*]" in user.run(*command, env={"PYTHONPATH": f"{tmp_path}/target"}, status=1).stdout
    assert (tmp_path / "target/torchleak/py.typed").exists()


def test_measuring_without_torch_says_so(user, installed):
    call = "import torchleak; torchleak.assert_no_growth(print)"
    assert "Error: measuring needs PyTorch" in user.run(installed / "bin/python", "-c", call, status=1).stderr


def test_the_command_is_the_program_itself(user, installed, wheel):
    program = installed / "bin/torchleak"
    assert program.read_bytes().startswith(b"\x7fELF")
    name, version, python, abi, _ = wheel.name.split("-")
    assert (python, abi) == ("py3", "none")
    assert user.run(program, "--version").stdout.split() == [name, version]


def test_it_has_help(user, installed):
    assert "--select" in user.run(installed / "bin/torchleak", "check", "--help").stdout


def test_it_runs_as_a_module(user, installed):
    user.assert_finds_both_leaks(installed / "bin/python", "-m", "torchleak")


def test_it_runs_as_a_module_from_a_target_folder(user, installed, wheel, tmp_path):
    user.run(installed / "bin/pip", "install", "--target", tmp_path / "target", wheel)
    user.assert_finds_both_leaks("env", f"PYTHONPATH={tmp_path}/target", sys.executable, "-m", "torchleak")


def test_uv_installs_it_as_a_tool(user, wheel, tmp_path):
    folders = {name: str(tmp_path / name) for name in ("UV_TOOL_DIR", "UV_TOOL_BIN_DIR", "UV_CACHE_DIR")}
    user.run(TOOLS / "uv", "tool", "install", "--offline", "--python", sys.executable, wheel, env=folders)
    user.assert_finds_both_leaks(tmp_path / "UV_TOOL_BIN_DIR/torchleak")


def test_it_can_be_moved_and_linked_to(user, installed, tmp_path):
    # The worker hides the real CUDA headers by such folder names, and must not hide its own.
    moved = tmp_path / "cuda-12/my tools"
    for folder in ("bin", "libexec"):
        shutil.copytree(installed / folder, moved / folder, symlinks=True)
    link = tmp_path / "leaks"
    link.symlink_to(moved / "bin/torchleak")
    user.assert_finds_both_leaks(link)
    user.assert_confirms_a_leak(link)


def test_it_needs_no_llvm_and_no_headers(user, installed, pytestconfig):
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode != 0:
        pytest.skip("this system allows no mount namespace in which to hide them")
    folders = [Path("/usr/include"), Path("/usr/lib/gcc"), *Path("/usr/lib").glob("llvm-*")]
    folders.append(pytestconfig.rootpath / "build")
    libraries = [*Path("/usr/lib").glob("*/libLLVM*.so*"), *Path("/usr/lib").glob("*/libclang*.so*")]
    hide = [f"mount -t tmpfs none '{folder}'" for folder in folders]
    hide = [f"mount --bind /dev/null '{file}'" for file in libraries if not file.is_symlink()] + hide
    script = " && ".join([*hide, 'exec "$@"'])
    user.assert_finds_both_leaks(*unshare, "sh", "-c", script, "sh", installed / "bin/torchleak")


def test_the_precompiled_stubs_serve_where_they_are_installed(user, installed, tmp_path):
    shutil.copytree(installed / "libexec/torchleak", tmp_path / "copy", copy_function=shutil.copy)
    # If Clang read <vector> again, this would hide the leak. A change of size would make it refuse the stubs.
    header = tmp_path / "copy/headers/c++/vector"
    header.write_text("#define cudaMalloc unknown\n".ljust(header.stat().st_size))
    user.write("stage.cu", "void stage() {\n  void* buffer;\n  cudaMalloc(&buffer, 8);\n}\n")
    worker = {"TORCHLEAK_WORKER": str(tmp_path / "copy/torchleak-clang")}
    user.run(installed / "bin/torchleak", "check", "--no-cache", env=worker, status=1)
    (tmp_path / "copy/stubs.pch").unlink()
    user.run(installed / "bin/torchleak", "check", "--no-cache", env=worker, status=0)


@pytest.mark.parametrize("library", ["cuda", "operators", "undo"])
def test_it_has_the_libraries_that_only_some_runs_load(installed, library):
    assert (installed / f"libexec/torchleak/libtorchleak_{library}.so").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("CLI11", "University of Cincinnati"),
        ("clang", "Apache License"),
        ("elfutils", "GNU LESSER GENERAL PUBLIC LICENSE"),
        ("fmt", "Victor Zverovich"),
        ("gcc", "GCC RUNTIME LIBRARY EXCEPTION"),
        ("gcc", "Version 3, 29 June 2007"),
        ("glibc-headers", "GNU LESSER GENERAL PUBLIC LICENSE"),
        ("icu", "Unicode, Inc."),
        ("libz", "Jean-loup Gailly"),
        ("libzstd", "Redistribution and use"),
        ("linux-headers", "Version 2, June 1991"),
        ("llvm", "Apache License"),
        ("nlohmann-json", "Niels Lohmann"),
        ("tomlplusplus", "Mark Gillard"),
        ("tree-sitter", "Max Brunsfeld"),
        ("tree-sitter-python", "Max Brunsfeld"),
    ],
)
def test_it_carries_the_licence(installed, name, words):
    files = (installed / "share/licenses/torchleak" / name).iterdir()
    assert any(words in file.read_text(errors="replace") for file in files)


def test_no_library_is_sought_in_the_build(user, installed):
    programs = [installed / "bin/torchleak", *installed.glob("libexec/torchleak/*torchleak[-_]*")]
    assert len(programs) == 7
    for path in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", user.run("readelf", "--dynamic", *programs).stdout):
        assert all(folder.startswith("$ORIGIN") for folder in path.split(":"))


def test_auditwheel_confirms_the_tag(user, wheel):
    claimed = re.search(r"manylinux_2_(\d+)", wheel.name)
    if claimed is None:
        pytest.skip("only the wheel of `./dev test install` claims a manylinux tag")
    audit = json.loads(user.run(TOOLS / "auditwheel", "show", "--json", wheel).stdout)
    assert int(re.fullmatch(r"manylinux_2_(\d+)_x86_64", audit["overall_tag"])[1]) <= int(claimed[1]) == 28
    shared = {
        name.split("/")[-1].split(".")[0] for name in zipfile.ZipFile(wheel).namelist() if ".so." in name
    }
    assert shared == {"libbz2", "libdw", "libelf", "liblzma", "libz", "libzstd"}


def test_pip_removes_all_of_it(user, wheel, tmp_path):
    environment = user.install(wheel, tmp_path / "venv")
    user.run(environment / "bin/pip", "uninstall", "--yes", "torchleak")
    left = [path for path in environment.rglob("*") if path.is_file()]
    assert [path for path in left if "torchleak" in str(path.relative_to(environment))] == []
