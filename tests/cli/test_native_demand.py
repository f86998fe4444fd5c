"""A check parses only what the named files need, and finds in them what a check of everything finds."""

import pytest

# Clang cannot survive this, so a file is skipped exactly when such a body is parsed.
FATAL = "int flag = " + "!" * 100_000 + "1;"
LAYERS = {
    "memory.h": "void* take(int bytes);\nvoid give(void* block);\nvoid touch(void* block);\n",
    "raw.cu": "void* raw_take(int bytes) { void* block; cudaMalloc(&block, bytes); return block; }\n",
    "memory.cpp": (
        '#include "memory.h"\nvoid* raw_take(int bytes);\n'
        "void* take(int bytes) { return raw_take(bytes); }\nvoid give(void* block) { cudaFree(block); }\n"
    ),
    "touch.cpp": "void touch(void* block) { cudaMemset(block, 0, 8); }\n",
    "forgets.cpp": '#include "memory.h"\nvoid forgets() { void* block = take(8); touch(block); }\n',
    "returns.cpp": '#include "memory.h"\nvoid returns() { give(take(8)); }\n',
    "cache.h": "struct Cache { void fill(); void close(); void* keys; void* values; };\n",
    "cache.cpp": (
        '#include "cache.h"\n#include "memory.h"\n'
        "void Cache::fill() {\n  keys = take(8);\n  values = take(8);\n}\n"
    ),
    "close.cpp": '#include "cache.h"\n#include "memory.h"\nvoid drop(Cache& cache) { give(cache.keys); }\n',
}


def warnings(report):
    return [(it["path"], it["line"]) for it in report["findings"] if it["severity"] != "note"]


def skipped(report):
    return [it["path"] for it in report["summary"]["files_skipped"]]


@pytest.fixture
def layers(project):
    for name, text in LAYERS.items():
        project.write(name, text)
    return project


def test_each_file_alone_has_the_findings_of_the_whole(layers):
    everything = warnings(layers.report())
    assert everything == [("cache.cpp", 5), ("forgets.cpp", 2)]
    for name in LAYERS:
        alone = warnings(layers.report(name))
        assert [it for it in alone if it[0] == name] == [it for it in everything if it[0] == name], name
        assert set(alone) <= set(everything), name


def test_an_allocators_file_gives_the_findings_of_its_callers(layers):
    assert warnings(layers.report("raw.cu")) == [("cache.cpp", 5), ("forgets.cpp", 2)]


def test_a_file_that_nothing_named_needs_is_not_parsed(layers, check):
    layers.write("unrelated.cpp", "void unrelated() { malloc(8); }\n")
    worker = layers.write("worker.sh", '#!/bin/sh\ntee requests | "$REAL" "${REAL%/*}/stubs.pch"\n')
    worker.chmod(0o755)
    env = {"TORCHLEAK_WORKER": str(worker), "REAL": str(layers.worker)}
    assert warnings(check("--jobs", "1", "--root", ".", "forgets.cpp", env=env)) == [("forgets.cpp", 2)]
    requests = (layers.root / "requests").read_bytes()
    parsed = {name for name in [*LAYERS, "unrelated.cpp"] if f"/{name}".encode() in requests}
    assert parsed == {"forgets.cpp", "memory.cpp", "raw.cu", "touch.cpp"}


def test_a_body_is_parsed_only_once_it_is_needed(project):
    leak = "void stage() { void* block = malloc(8); CALL; }\n"
    heavy = f"void heavy(void* block) {{ {FATAL} }}\n"
    project.write("stage.cpp", heavy + leak.replace("CALL", ""))
    assert (warnings(project.report()), skipped(project.report())) == ([("stage.cpp", 2)], [])
    project.write("stage.cpp", heavy + leak.replace("CALL", "heavy(block)"))
    assert skipped(project.report()) == ["stage.cpp"]


def test_a_long_helper_is_parsed_when_another_file_turns_out_to_need_it(project):
    padding = "  cudaMemset(block, 0, 8);\n" * 100
    project.write(
        "helpers.cpp", f"void own() {{ free(malloc(8)); }}\nvoid clear(void* block) {{\n{padding}}}\n"
    )
    project.write("stage.cpp", "void clear(void* block);\nvoid stage() { clear(malloc(8)); }\n")
    assert warnings(project.report()) == [("stage.cpp", 2)]


def test_the_cache_does_not_mix_up_checks_of_different_files(layers, check):
    for _ in range(2):
        assert warnings(check("--root", ".", "returns.cpp")) == []
        assert warnings(check("--root", ".", "forgets.cpp")) == [("forgets.cpp", 2)]
        assert len(warnings(check("--root", ".", "."))) == 2
