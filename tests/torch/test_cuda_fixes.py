"""Leaks each modelled CUDA resource, fixes it, and compiles the result against NVIDIA's headers."""

import re

import pytest
from cuda_headers import FOLDERS, INCLUDES, NAME, assert_compiles, prototypes
from native_models import NativeModels

pytestmark = pytest.mark.skipif(not FOLDERS, reason="this torch comes without NVIDIA's packages")

MODELS = NativeModels("native_cuda*.toml")
ACQUIRED = {name: it for name, it in MODELS.acquired.items() if re.fullmatch(NAME, name)}
RULES = {"cuda-memory": "cuda-memory-leak", "cuda-handle": "cuda-handle-leak"}


def call(name, given):
    return f"  {name}({', '.join(given.get(index, '{}') for index in range(len(prototypes()[name])))});\n"


def acquisition(name):
    resource = ACQUIRED[name]
    handle = prototypes()[name][resource.into].removesuffix("*")
    return f"  {handle} made;\n" + call(name, {resource.into: "&made", resource.stream: "stream"})


def release(acquire, name):
    resource, releasing = ACQUIRED[acquire], MODELS.released[name]
    handle = "&" * releasing.by_address + ".".join(filter(None, ["made", resource.field]))
    if name not in resource.release:
        handle = f"({prototypes()[name][releasing.released]}){handle}"
    return call(name, {releasing.released: handle, releasing.release_stream: "stream"})


def releases_of(resource):
    """Its own, and for the runtime and the driver, every one that either has for such a thing."""

    def is_core(it):
        return re.match("cu(da)?[A-Z]", it.acquire[0])

    alike = [it for it in MODELS.resources if is_core(it) and is_core(resource) and it.what == resource.what]
    return sorted({name for it in [resource, *alike] for name in it.release})


def program(bodies):
    return INCLUDES + "".join(
        f"\nvoid {name}(cudaStream_t stream) {{\n{body}}}\n" for name, body in bodies.items()
    )


def fix(project):
    result = project.run("check", "--severity", "note", "--fix", "--unsafe-fixes")
    assert result.returncode in (0, 1), result.stderr


def test_each_leak_is_reported_and_its_fix_compiles(project):
    source = program({f"leak_{name}": acquisition(name) for name in ACQUIRED})
    file = project.write("leaks.cpp", source)
    report = project.report()
    assert report["summary"]["diagnostics"] == []
    lines = source.splitlines()
    reported = [(re.search(NAME, lines[it["line"] - 1])[0], it["rule"]) for it in report["findings"]]
    assert sorted(reported) == sorted((name, RULES[it.kind]) for name, it in ACQUIRED.items())

    fix(project)
    # Nothing says which stream, size or communicator a further argument should be.
    added = {name: release(name, it.release[0]) for name, it in ACQUIRED.items() if it.release_arguments == 1}
    assert file.read_text() == program(
        {f"leak_{name}": acquisition(name) + added.get(name, "") for name in ACQUIRED}
    )
    assert_compiles(file.read_text())
    assert len(project.findings()) == len(ACQUIRED) - len(added)


def test_no_second_release_is_added(project):
    bodies = {
        f"{name}_then_{other}": acquisition(name) + release(name, other)
        for name, resource in ACQUIRED.items()
        for other in releases_of(resource)
    }
    assert {"cudaGraphInstantiate_then_cuGraphExecDestroy", "cuMemAlloc_then_cudaFree"} <= set(bodies)
    source = program(bodies)
    assert_compiles(source)
    file = project.write("released.cpp", source)
    report = project.report()
    assert (report["summary"]["files_checked"], report["summary"]["diagnostics"], report["findings"]) == (
        1,
        [],
        [],
    )
    fix(project)
    assert file.read_text() == source
