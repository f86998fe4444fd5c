"""Heap blocks of native code are tied to their lines."""

import subprocess

import pytest

EXTENSION = """\
#include <cstdlib>
#include <cstring>

// Called through ctypes.

extern "C" int loses(int size) {
  char* block = new char[size];
  std::memset(block, 1, size);
  return block[size / 2];
}

extern "C" int loses_on_error(int size) {
  char* block = static_cast<char*>(std::malloc(size));
  if (size > 100000) return -1;
  std::memset(block, 1, size);
  const int result = block[size / 2];
  std::free(block);
  return result;
}

extern "C" int is_never_called(int size) {
  char* block = static_cast<char*>(std::calloc(size, 1));
  return block[size / 2];
}
"""


@pytest.fixture
def build(project, training):
    project.write("extension.cpp", EXTENSION)
    training(
        "library.loses(5000)\nlibrary.loses_on_error(300)",
        "import ctypes\nlibrary = ctypes.CDLL('./extension.so')",
    )
    command = ["c++", "-shared", "-fPIC", "-fno-builtin", "extension.cpp", "-o", "extension.so"]
    return lambda *flags: subprocess.run([*command, *flags], cwd=project.root, check=True)


def test_verdicts_by_allocation_site(jobs, build):
    build("-g")
    verdicts = jobs.verdicts()
    assert {line: verdict["status"] for line, verdict in verdicts.items()} == {
        7: "confirmed",
        13: "inconclusive",
        22: "not-reached",
    }
    assert (verdicts[7]["tie"], verdicts[7]["bytes_per_step"]) == ("allocation-site", 5000)


def test_run_names_the_native_line_and_its_python_caller(jobs, build):
    build("-g")
    process = jobs.process("--native")
    assert (process["impact"], process["memory"]) == ("unbounded", "extensions")
    caller = {"path": "train.py", "line": 13}
    assert process["allocations"] == [
        {"path": "extension.cpp", "line": 7, "bytes_per_step": 5000, "caller": caller}
    ]


def test_without_debug_information_nothing_is_decided(jobs, build):
    build()
    verdicts = jobs.verdicts().values()
    assert {verdict["status"] for verdict in verdicts} == {"inconclusive"}
    assert all("build that with -g" in verdict["reason"] for verdict in verdicts)


def test_kernels_for_ever_new_shapes_are_named_by_their_function(jobs, training):
    training("convolution(torch.rand(4, 16, 8, 199 - step))", "convolution = nn.Conv2d(16, 32, 5)", steps=128)
    largest = jobs.process("--native")["allocations"][0]
    assert "libtorch_cpu.so (dnnl::" in largest["path"]
    assert largest["caller"] == {"path": "train.py", "line": 12}
