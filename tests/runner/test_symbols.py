"""The addresses in a trace become lines and functions, however the library was built."""

import json
import select
import socket
import subprocess

SOURCE = """\
#include <vector>

namespace store {
std::vector<std::vector<char>*> kept;
inline void keep(int size) { kept.push_back(new std::vector<char>(size)); }
}

extern "C" void loses(int size) { store::keep(size); }
"""


def test_lines_functions_and_separate_debug_files(project, jobs, training):
    def tool(*command):
        subprocess.run(command, cwd=project.root, check=True)

    def places(env=None):
        result = jobs.run("report", "--format", "json", "traces", env=env)
        (process,) = json.loads(result.stdout)["processes"]
        return [(place["path"], place["line"]) for place in process["allocations"]]

    project.write("store.cpp", SOURCE)
    training("library.loses(50000)", "import ctypes\nlibrary = ctypes.CDLL('./store.so')")
    tool("c++", "-shared", "-fPIC", "-O2", "-g", "store.cpp", "-o", "store.so")
    jobs.process("--native", "--trace-dir", "traces")
    assert places() == [("store.cpp", 5)]

    tool("objcopy", "--only-keep-debug", "store.so", "store.debug")
    tool("objcopy", "--strip-debug", "--add-gnu-debuglink=store.debug", "store.so")
    assert places() == [("store.cpp", 5)]

    # One of another build is left alone, and no server is asked for the right one.
    with (project.root / "store.debug").open("ab") as file:
        file.write(b"changed")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert places({"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": "1"}) == [("store.so (loses)", None)]
        assert not select.select([server], [], [], 0)[0]

    project.write("store.so", "no library")
    assert all(path.startswith("store.so+0x") for path, _ in places())
