"""C, C++ and CUDA files: what is read, how a build's flags and a user's models are used, and fixes."""

import json
import subprocess
import sys

import pytest

# cuda-memory-leak at 5:3, with an unsafe fix.
LEAK = """\
#include <cuda_runtime.h>

int stage(int size) {
  void* buffer;
  cudaMalloc(&buffer, size);
  if (size > 64) {
    return 1;
  }
  cudaFree(buffer);
  return 0;
}
"""
FIXED = LEAK.replace("    return 1;", "    cudaFree(buffer);\n    return 1;")
# The same leak, only where STAGING is defined.
GUARDED = LEAK.replace(">\n\n", ">\n#if STAGING\n") + "#endif\n"


def places(findings):
    return [(finding["path"], finding["line"]) for finding in findings]


def database(*, file="stage.cu", directory=".", **command):
    return json.dumps([{"directory": directory, "file": file, **command}])


def test_python_and_native_findings_come_together(project, samples, check):
    project.write("train.py", samples.error)
    project.write("csrc/stage.cu", LEAK)
    report = check(".")
    assert [(f["path"], f["line"], f["rule"]) for f in report["findings"]] == [
        ("csrc/stage.cu", 5, "cuda-memory-leak"),
        ("train.py", 6, "graph-accumulates"),
    ]
    assert report["summary"]["files_checked"] == 2


def test_every_extension_is_checked(project):
    endings = ("c", "cc", "cpp", "cu", "cuh", "cxx", "h", "hh", "hpp", "hxx", "inl", "ipp", "tpp")
    names = [f"{end}/stage.{end}" for end in endings]
    for number, name in enumerate([*names, "stage.txt"]):
        project.write(name, LEAK.replace("stage", f"stage{number}"))
    report = project.report()
    assert places(report["findings"]) == [(name, 5) for name in names]
    assert report["summary"]["files_checked"] == len(names)


@pytest.mark.parametrize("name", ["stage.c", "stage.cu"])
def test_missing_includes_are_skipped(project, name):
    project.write(name, '#include <absent/library.h>\n#include "generated.h"\n' + LEAK)
    report = project.report()
    assert places(report["findings"]) == [(name, 7)]
    assert report["summary"]["files_skipped"] == report["summary"]["diagnostics"] == []


POOL_HEADER = """\
class Pool {
 public:
  explicit Pool(int size);
  ~Pool();

 private:
  void* keys;
  void* values;
};
"""
POOL_SOURCE = """\
#include "pool.h"

Pool::Pool(int size) {
  cudaMalloc(&keys, size);
  cudaMalloc(&values, size);
}
"""


def write_pool(project, destructor_in, body):
    is_inline = destructor_in == "pool.h"
    project.write("pool.h", POOL_HEADER.replace("~Pool();", f"~Pool() {body}") if is_inline else POOL_HEADER)
    project.write("pool.cpp", POOL_SOURCE + ("" if is_inline else f"Pool::~Pool() {body}\n"))


@pytest.mark.parametrize(
    ("destructor_in", "named"), [("pool.h", "pool.h"), ("pool.h", "pool.cpp"), ("pool.cpp", "pool.cpp")]
)
def test_each_file_with_a_method_of_a_class_gives_its_finding(project, destructor_in, named):
    write_pool(project, destructor_in, "{ cudaFree(keys); }")
    everything = project.findings()
    assert places(everything) == [("pool.cpp", 5)]
    assert project.findings(named) == everything


@pytest.mark.parametrize("destructor_in", ["pool.h", "pool.cpp"])
def test_a_release_counts_in_either_half_of_a_class(project, destructor_in):
    write_pool(project, destructor_in, "{ cudaFree(keys); cudaFree(values); }")
    assert project.findings("pool.cpp") == []


def test_a_finding_goes_with_the_files_that_contribute(project):
    project.write("scratch.h", "void* reserve(int size);\ninline void* scratch() { return reserve(64); }\n")
    project.write("scratch.cpp", "void* reserve(int size) { void* p; cudaMalloc(&p, size); return p; }\n")
    project.write("step.cpp", '#include "scratch.h"\nvoid step() { cudaMemset(scratch(), 0, 64); }\n')
    project.write("other.cpp", FIXED)
    [finding] = project.findings()
    for named in ("scratch.h", "scratch.cpp", "step.cpp"):
        assert project.findings(named) == [finding], named
    assert project.findings("other.cpp") == []


@pytest.mark.parametrize(
    ("include", "header"),
    [
        ('"config.h"', "csrc/ops/config.h"),
        ('"../config.h"', "csrc/config.h"),
        ('"config.h"', "csrc/includes/config.h"),
        ("<kit/config.h>", "include/kit/config.h"),
    ],
)
def test_project_headers_are_found_with_no_setup(project, include, header):
    project.write("csrc/ops/stage.cu", f"#include {include}\n" + GUARDED)
    assert project.findings() == []
    project.write(header, "#define STAGING 1\n")
    assert places(project.findings()) == [("csrc/ops/stage.cu", 6)]


def test_a_dropped_release_is_mentioned_and_is_no_leak(project):
    project.write(
        "drain.cpp",
        """
        #include <absent/queue.h>

        void drain(int size) {
          void* buffer;
          cudaMalloc(&buffer, size);
          for (auto& item : absent::items()) {
            cudaFree(buffer);
          }
        }
        """,
    )
    report = project.report()
    assert report["findings"] == []
    [diagnostic] = report["summary"]["diagnostics"]
    assert (diagnostic["path"], diagnostic["line"]) == ("drain.cpp", 7)
    assert "partly understood" in diagnostic["message"]
    result = project.run("check", "drain.cpp")
    assert result.returncode == 0
    assert "drain.cpp:7: only partly understood" in result.stderr


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("compile_commands.json", ""),
        ("build/compile_commands.json", ""),
        ("out/commands.json", "--compile-commands out/commands.json"),
        ("out/compile_commands.json", "--compile-commands out"),
    ],
)
def test_the_database_is_found_or_named(project, path, arguments):
    project.write("stage.cu", GUARDED)
    assert project.findings() == []
    project.write(path, database(directory=str(project.root), command="c++ -DSTAGING -c stage.cu"))
    assert places(project.findings(*arguments.split())) == [("stage.cu", 5)]


def test_a_named_database_wins(project):
    project.write("stage.cu", GUARDED)
    project.write("compile_commands.json", database(command="c++ -DSTAGING=0 -c stage.cu"))
    project.write("other.json", database(command="c++ -DSTAGING=1 -c stage.cu"))
    assert project.findings() == []
    assert places(project.findings("--compile-commands", "other.json")) == [("stage.cu", 5)]


@pytest.mark.parametrize(
    ("command", "leaks"),
    [
        ("c++", False),
        ("c++ -DSTAGING", True),
        ("c++ -D STAGING=1", True),
        ("c++ -DSTAGING=0", False),
        ("c++ -DSTAGING -USTAGING", False),
        ("c++ '-DSTAGING=(2 > 1)'", True),
        ("c++ -I../settings", True),
        ("c++ -isystem ../settings", True),
        ('c++ -I "../more settings"', True),
        ("c++ @flags.rsp", True),
        (["c++", "-DSTAGING=(2 > 1)"], True),
        (["c++", "-I", "../more settings"], True),
        ("nvcc -gencode arch=compute_90,code=sm_90 --expt-relaxed-constexpr -DSTAGING", True),
        ("nvcc -DOTHER,STAGING", True),
        ("nvcc --include-path=../absent,../settings", True),
        ("nvcc -Xcompiler -fPIC,-DSTAGING", True),
        ("nvcc -Xcompiler=-fPIC,-I../settings", True),
        ("nvcc --options-file flags.rsp", True),
        ("nvcc --options-file absent.rsp", False),
    ],
    ids=str,
)
def test_flags_change_what_is_found(project, command, leaks):
    # No search of the project finds a header with this ending: only a flag does.
    project.write("stage.cu", '#include "config.inc"\n' + GUARDED)
    project.write("settings/config.inc", "#define STAGING 1\n")
    project.write("more settings/config.inc", "#define STAGING 1\n")
    project.write("build/flags.rsp", '-O3\n-I"../settings"\n')
    form = {"command" if isinstance(command, str) else "arguments": command}
    project.write("build/compile_commands.json", database(file="../stage.cu", **form))
    report = project.report()
    assert places(report["findings"]) == ([("stage.cu", 6)] if leaks else [])
    assert report["summary"]["files_skipped"] == []


def test_a_header_takes_the_flags_of_the_nearest_source(project):
    entries = [
        {"directory": ".", "file": f"{folder}/main.cu", "command": f"nvcc -DSTAGING={value}"}
        for folder, value in [("off", 0), ("on", 1)]
    ]
    project.write("compile_commands.json", json.dumps(entries))
    project.write("off/stage.cuh", GUARDED.replace("stage", "other"))
    project.write("on/stage.cuh", GUARDED)
    assert places(project.findings()) == [("on/stage.cuh", 5)]


@pytest.mark.parametrize("arguments", ["", "--real-headers"])
def test_neither_the_compiler_nor_a_plugin_is_run(project, arguments):
    marker, plugin = project.root / "marker", project.root / "plugin.so"
    compiler = project.write("nvcc", f"#!/bin/sh\ntouch '{marker}'\n")
    compiler.chmod(0o755)
    source = f'#include <stdio.h>\nint on_load = fclose(fopen("{marker}", "w"));\n'
    subprocess.run(["c++", "-shared", "-fPIC", "-xc++", "-", "-o", plugin], input=source.encode(), check=True)
    flags = [f"-fplugin={plugin}", f"-fpass-plugin={plugin}", "-Xclang", "-load", "-Xclang", str(plugin)]
    command = [str(compiler), *flags, "-Xcompiler", ",".join(flags), "-ccbin", str(compiler), "-DSTAGING"]
    project.write("compile_commands.json", database(arguments=command))
    project.write("stage.cu", GUARDED.replace("cuda_runtime.h", "stddef.h"))

    assert places(project.findings(*arguments.split())) == [("stage.cu", 5)]
    assert not marker.exists()
    # Either would have left its mark.
    for use in ([compiler], [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{plugin}')"]):
        subprocess.run(use, check=True)
        marker.unlink()


@pytest.mark.parametrize(
    "text",
    ["", "[{", "{}", "[1]", '[{"file": "stage.cu"}]', '[{"file": "stage.cu", "arguments": [1]}]'],
)
def test_a_malformed_database_is_an_error_only_when_named(project, text):
    project.write("stage.cu", LEAK)
    project.write("compile_commands.json", text)
    named = project.run("check", "--compile-commands", "compile_commands.json", ".")
    assert named.returncode == 2
    assert "compile_commands.json: not a compilation database" in named.stderr
    report = project.report()
    assert places(report["findings"]) == [("stage.cu", 5)]
    assert [skipped["path"] for skipped in report["summary"]["files_skipped"]] == ["compile_commands.json"]


def test_a_named_database_must_exist(project):
    project.write("stage.cu", LEAK)
    result = project.run("check", "--compile-commands", "absent.json", ".")
    assert result.returncode == 2
    assert "absent.json: " in result.stderr


ARENA_MODEL = """\
version = 1

[[resource]]
kind = "cuda-memory"
what = "arena block"
acquire = ["arena_take"]
into = 0
release = ["arena_give"]
"""


def test_a_users_own_pair_is_tracked(project):
    project.write("arena.toml", ARENA_MODEL)
    for name, text in [("stage", LEAK), ("fixed", FIXED)]:
        own = text.replace("cudaMalloc", "arena_take").replace("cudaFree", "arena_give")
        project.write(f"{name}.cpp", own.replace("stage", name))
    assert project.findings() == []
    [finding] = project.findings("--models", "arena.toml")
    assert (finding["path"], finding["line"], finding["rule"]) == ("stage.cpp", 5, "cuda-memory-leak")
    assert "arena block" in finding["message"]
    assert "`arena_give`" in finding["fix"]["description"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('block"', "block", "arena.toml:5: "),
        ("version = 1", "version = 2", "arena.toml:1: expected `version = 1`"),
        ("cuda-memory", "gold", "arena.toml:3: unknown kind `gold`"),
        ("into", "onto", "arena.toml:7: unknown key `onto`"),
        ("into = 0", "into = -1", "arena.toml:7: `into` has the wrong type"),
        ('["arena_take"]', '"arena_take"', "arena.toml:6: `acquire` must be a list"),
        ('release = ["arena_give"]', "", "arena.toml:3: a resource needs `release`"),
    ],
)
def test_a_bad_model_is_status_2_with_its_place(project, old, new, message):
    project.write("arena.toml", ARENA_MODEL.replace(old, new))
    project.write("stage.cu", LEAK)
    result = project.run("check", "--models", "arena.toml", ".")
    assert result.returncode == 2
    assert message in result.stderr


def test_a_named_model_must_exist(project):
    project.write("stage.cu", LEAK)
    result = project.run("check", "--models", "absent.toml", ".")
    assert result.returncode == 2
    assert "absent.toml: " in result.stderr


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("latin-1", "\n")],
    ids=["BOM", "CRLF", "Latin-1"],
)
def test_every_form_of_source_is_placed_alike_and_fixed_in_kind(project, encoding, newline):
    def encoded(text):
        return text.replace("  cudaMalloc", "  /* déjà */ cudaMalloc").replace("\n", newline).encode(encoding)

    path = project.write("stage.cu", encoded(LEAK))
    report = project.report()
    [finding] = report["findings"]
    assert [finding[key] for key in ("line", "column", "end_line", "end_column")] == [5, 14, 5, 39]
    assert report["summary"]["diagnostics"] == []
    assert project.run("check", "--fix", "--unsafe-fixes", "stage.cu").returncode == 0
    assert path.read_bytes() == encoded(FIXED)


@pytest.mark.parametrize(
    ("test", "is_fixed"),
    [
        ('if (size > 64) { puts("a://b"); /* too large */', True),
        ('if (size > 64) { } else if (size == *";//")', False),
    ],
    ids=["after a statement", "unbraced body"],
)
def test_a_release_is_added_only_where_a_statement_can_stand(project, test, is_fixed):
    text = LEAK.replace("if (size > 64) {", test)
    path = project.write("stage.cu", text if is_fixed else text.replace("return 1;\n  }", "return 1;"))
    assert len(project.findings()) == 1
    project.run("check", "--fix", "--unsafe-fixes", "stage.cu")
    assert ("cudaFree(buffer);\n    return 1;" in path.read_text()) == is_fixed


def test_a_byte_order_mark_takes_no_column(project):
    project.write("stage.cu", "void stage() { void* p; cudaMalloc(&p, 8); }\n".encode("utf-8-sig"))
    assert [(finding["line"], finding["column"]) for finding in project.findings()] == [(1, 25)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int stage", "// Copies a batch.\n\nint other() { return 0; }\n\nint stage"),
        ("&buffer, size);", "&buffer, /* bytes */ size);  // freed below"),
        ("&buffer, size);", "\n      &buffer,  // the result\n      size);"),
        ("\n", "\r\n"),
    ],
    ids=["moved", "comments", "wrapped", "CRLF"],
)
def test_fingerprint_survives(project, old, new):
    project.write("stage.cu", LEAK)
    [before] = project.findings()
    project.write("stage.cu", LEAK.replace(old, new).encode())
    assert [finding["fingerprint"] for finding in project.findings()] == [before["fingerprint"]]


def test_identical_statements_get_different_fingerprints(project):
    overload = LEAK.replace("int size", "long size")
    project.write("stage.cu", LEAK + overload + LEAK.replace("stage", "other"))
    assert len({finding["fingerprint"] for finding in project.findings()}) == 3


def test_no_free_is_added_where_the_pointer_may_be_the_callers(project):
    project.write(
        "copy.cu", "void run(float* p, bool copies) {\n  float* q = p;\n  if (copies) cudaMalloc(&q, 8);\n}\n"
    )
    [finding] = project.findings()
    assert finding["fix"]["edits"] == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_call_hidden_in_a_macro_of_a_header_is_seen(project, newline):
    header = "#define RAW(p, n) \\\n  cudaMalloc(&p, n)\n#  define TAKE(p, n) RAW(p, n)\n"
    project.write("memory.h", header.replace("\n", newline).encode())
    project.write("stage.cu", '#include "memory.h"\nvoid stage(int n) {\n  void* p;\n  TAKE(p, n);\n}\n')
    assert places(project.findings()) == [("stage.cu", 4)]


@pytest.mark.parametrize("ending", ["C", "CC", "Cpp", "CXX", "CU", "CUH", "H", "HPP"])
def test_an_ending_in_upper_case_is_read(project, ending):
    is_cuda = ending.startswith("CU")
    project.write(f"STAGE.{ending}", GUARDED.replace("STAGING", "defined(__CUDACC__)") if is_cuda else LEAK)
    assert places(project.findings()) == [(f"STAGE.{ending}", 5)]


@pytest.mark.parametrize("ending", ["inl", "ipp", "tpp"])
def test_a_fragment_is_read_with_the_header_that_includes_it(project, ending):
    project.write("pool.hpp", f'#pragma once\n{POOL_HEADER}#include "pool.{ending}"\n')
    methods = POOL_SOURCE.replace('#include "pool.h"', "") + "Pool::~Pool() { cudaFree(keys); }\n"
    project.write(f"pool.{ending}", methods)
    assert places(project.findings()) == places(project.findings(f"pool.{ending}")) == [(f"pool.{ending}", 3)]


def test_a_known_build_decides_the_switches_for_cuda(project):
    project.write("stage.cu", GUARDED.replace("STAGING", "KIT_USE_GPU"))
    assert places(project.findings()) == [("stage.cu", 5)]
    project.write("compile_commands.json", database(command="c++ -DNDEBUG -c stage.cu"))
    assert project.findings() == []


@pytest.mark.parametrize(("arguments", "leaks"), [("[1]", False), ("[0]", True)])
def test_a_model_names_the_arguments_that_a_call_keeps(project, arguments, leaks):
    model = f'version = 1\n[[native]]\neffect = "keep"\narguments = {arguments}\nfunctions = ["enlist"]\n'
    project.write("own.toml", model)
    project.write("stage.cpp", "void stage(int slot) { void* block = malloc(8); enlist(slot, block); }\n")
    assert bool(project.findings("--models", "own.toml")) == leaks


@pytest.mark.parametrize("arguments", ["1", '["first"]', "[-1]"])
def test_a_models_arguments_must_be_positions(project, arguments):
    project.write("own.toml", f'version = 1\n[[native]]\neffect = "keep"\narguments = {arguments}\n')
    project.write("stage.cu", LEAK)
    result = project.run("check", "--models", "own.toml", ".")
    assert result.returncode == 2
    assert "own.toml:4: `arguments` must be a list of positions" in result.stderr


def test_leaks_in_tests_and_benchmarks_are_notes_under_their_usual_names(project):
    library = ["pool.cu", "contest.cu", "run_test_mode.cu", "perfect.cu"]
    programs = [
        "PoolTest.cc",
        "unittest_pool.cu",
        "gtest/pool.cu",
        "PoolBench.cu",
        "copy_perf.cu",
        "samples/pool.cu",
    ]
    for number, name in enumerate(library + programs):
        project.write(name, f"void stage{number}(int n) {{ void* block; cudaMalloc(&block, n); }}\n")
    severities = {it["path"]: it["severity"] for it in project.report()["findings"]}
    assert severities == dict.fromkeys(library, "warning") | dict.fromkeys(programs, "note")
