"""Holds the models of CUDA and its libraries to NVIDIA's headers."""

import re

import pytest
from cuda_headers import FOLDERS, NAME, aliases, prototypes
from native_models import NativeModels, unexplained

pytestmark = pytest.mark.skipif(not FOLDERS, reason="this torch comes without NVIDIA's packages")

MODELS = NativeModels("native_cuda*.toml")
RESOURCES = [it for it in MODELS.resources if re.fullmatch(NAME, it.acquire[0])]
VERB = re.compile(
    r"(Abort|Alloc|Clone|Close|[Cc]reate|Deregister|[Dd]estroy|Free|Import|Instantiate|Load|Malloc|Open"
    r"|Register|Release|Reserve|Retain|Unload|Unregister)(?![a-z])"
)
LEFT_OUT = {
    "only reads or computes": (
        "*NodeGetParams *NodeFindInClone cudnn*ReserveSpaceSize nvrtcGetPCHCreateStatus "
        "cudaCreateChannelDesc cusparseCreateIdentityPermutation"
    ),
    "its graph owns it": "*GraphAddMem*Node *GraphDestroyNode *GraphConditionalHandleCreate",
    "its module owns it": "cuFuncLoad",
    "its communicator owns it": "ncclComm*Register ncclComm*Deregister",
    "its references move to graphs, by a flag and a count": "*UserObject*",
    "the current context needs no handle": "cuCtxCreate* cuCtxDestroy* cuDevicePrimaryCtx*",
    "it usually lasts as long as the process": "*egisterAsyncNotification *egisterCallback *LoggerOpenFile",
    "it pins the caller's memory, and makes no handle": "*HostRegister* *HostUnregister",
    "only the headers for OpenGL and the like register one": "*GraphicsUnregisterResource",
    "it fills an array": "ncclCommInitAll",
}


def handle_of(resource, name):
    return prototypes()[name][resource.into].removesuffix("*")


def test_every_function_that_makes_or_releases_something_is_modelled():
    handles = {f"{handle_of(it, name)}*" for it in RESOURCES for name in it.acquire} - {
        "void**",
        "CUdeviceptr*",
    }
    # A call such as `ncclCommSplit` shows only by its parameters that it makes something.
    candidates = {
        name
        for name, parameters in prototypes().items()
        if VERB.search(name) or (handles.intersection(parameters) and "Get" not in name)
    }
    assert unexplained(candidates - {*MODELS.acquired, *MODELS.released}, LEFT_OUT) == []


def test_every_modelled_function_exists():
    assert {name for name in MODELS.names() if re.fullmatch(NAME, name)} - set(prototypes()) == set()


def test_a_macro_and_its_function_have_one_model():
    def model(name):
        return MODELS.acquired.get(name) or MODELS.released.get(name) or MODELS.other(name)

    assert aliases()["cuMemFree"] == "cuMemFree_v2"
    assert [alias for alias, name in aliases().items() if model(alias) != model(name)] == []


def stream_among(parameters):
    return next((index for index, it in enumerate(parameters) if it in ("cudaStream_t", "CUstream")), None)


@pytest.mark.parametrize("resource", RESOURCES, ids=lambda it: it.acquire[0])
def test_positions_agree_with_the_prototypes(resource):
    for name in resource.acquire:
        assert prototypes()[name][resource.into].endswith("*"), name
        assert resource.stream == (stream_among(prototypes()[name]) if name.endswith("Async") else None), name
    for name in resource.release:
        parameters = prototypes()[name]
        assert len(parameters) == resource.release_arguments, name
        assert resource.release_stream == (stream_among(parameters) if name.endswith("Async") else None), name
        # A cuSPARSE descriptor is destroyed as a constant one.
        taken = parameters[resource.released].replace("Const", "")
        made = {handle_of(resource, it).replace("Const", "") for it in resource.acquire}
        assert resource.field or {it + "*" * resource.by_address for it in made} == {taken}, name


def test_the_data_of_every_callback_is_taken_over():
    data = [
        (name, parameters.index("void*"))
        for name, parameters in prototypes().items()
        if "void*" in parameters and any(re.search(r"(Callback|[Hh]ostFn)(_t)?$", it) for it in parameters)
    ]
    assert ("cuStreamAddCallback", 2) in data
    assert [name for name, position in data if not MODELS.takes_over(name, position)] == []


def test_what_is_taken_over_is_a_pointer_or_a_resource():
    handles = {handle_of(it, name) for it in RESOURCES for name in it.acquire}
    kept = {
        name: prototypes()[name][index]
        for name, it in MODELS.others.items()
        for index in it.get("arguments", [])
    }
    assert kept
    assert {name: it for name, it in kept.items() if it not in handles} == {}
