"""The ordinary build can be installed, and configures with what a machine has."""

import pytest


def test_an_installation_checks_and_verifies(user, tmp_path, pytestconfig):
    user.run("cmake", "--install", pytestconfig.rootpath / "build", "--prefix", tmp_path / "prefix")
    moved = (tmp_path / "prefix").rename(tmp_path / "moved")
    user.assert_finds_both_leaks(moved / "bin/torchleak")
    user.assert_confirms_a_leak(moved / "bin/torchleak")


@pytest.mark.parametrize(
    ("option", "warning", "target"),
    [
        ("TORCHLEAK_LLVM_CONFIG=/bin/false", "will skip C++ and CUDA files", "torchleak-clang"),
        ("TORCHLEAK_CUDA_HEADERS=none", "will not trace CUDA", "torchleak_cuda"),
        ("CMAKE_DISABLE_FIND_PACKAGE_GTest=ON", "", "unit_tests"),
    ],
    ids=["clang", "cuda", "googletest"],
)
def test_a_missing_part_is_left_out(user, tmp_path, pytestconfig, option, warning, target):
    root, build = pytestconfig.rootpath, tmp_path / "build"
    downloads = f"-DTORCHLEAK_DOWNLOAD_DIR={root}/build/downloads"
    result = user.run("cmake", "-S", root, "-B", build, "-G", "Ninja", downloads, f"-D{option}")
    assert warning in " ".join(result.stderr.split())
    targets = {
        line.split(":")[0]
        for line in user.run("ninja", "-C", build, "-t", "targets", "all").stdout.split("\n")
    }
    assert {"torchleak-clang", "torchleak_cuda", "unit_tests", "portable"} - targets == {target}


def test_half_of_a_tree_sitter_pair_is_refused(user, tmp_path, pytestconfig):
    option = f"-DTORCHLEAK_TREE_SITTER_DIR={tmp_path}"
    result = user.run("cmake", "-S", pytestconfig.rootpath, "-B", tmp_path / "build", option, status=1)
    assert "must match" in result.stderr
