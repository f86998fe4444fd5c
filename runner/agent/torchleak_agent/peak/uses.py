"""Has torch tell the probe of each use of a tensor. See runner/probe/peak."""

from __future__ import annotations

import ctypes
import os
import types
from ctypes import c_bool, c_uint64, c_void_p
from typing import Any

from ..frame_layout import WORD
from ..probe import Probe
from .raw_memory import words_at, write_word
from .tensor_layout import find_layout

ADD_OBSERVER = "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"
REMOVE_OBSERVER = "_ZN2at14removeCallbackEm"
# The methods that give a tensor's memory away, and whether their result can read it at any later time.
RAW_METHODS = {
    "data_ptr": False,
    "const_data_ptr": False,
    "untyped_storage": False,
    "tolist": False,
    "numpy": True,
}
# The CPU kernels of torch.compile get their memory from the function at this address.
INDUCTOR_READER = "_torchinductor_pyobject_tensor_data_ptr"


def watch_uses(torch: Any, probe: Probe) -> str:
    """Says why they cannot be seen, or nothing."""
    if int(torch.__version__.partition(".")[0]) < 2:
        return "that needs torch 2.0 or later"
    # Asking it for a symbol also searches the libraries that it needs.
    library = ctypes.CDLL(torch._C.__file__, os.RTLD_NOLOAD)
    observe = probe.function("observe_operators", c_uint64, c_void_p)
    handle = None
    try:
        handle = observe(library[ADD_OBSERVER])
        layout = find_layout(torch, library, probe)
        watch_raw_uses(torch, probe)
    except (AttributeError, ValueError):
        if handle is not None:
            library[REMOVE_OBSERVER](c_uint64(handle))
        return f"the operators of torch {torch.__version__} cannot be followed"
    probe.function("read_tensors_with", None, c_void_p)(ctypes.byref(layout))
    return ""


def watch_raw_uses(torch: Any, probe: Probe) -> None:
    """Each method stays the same object, since torch.compile and tensor subclasses know it by identity."""
    watch = probe.function("watch_raw_use", c_void_p, c_void_p, c_bool)
    for name, shares in RAW_METHODS.items():
        method = getattr(torch.Tensor, name, None)
        if type(method) is not types.MethodDescriptorType:
            continue
        # A descriptor has its class, two names and then its PyMethodDef, which has a name and the function.
        (definition,) = words_at(id(method) + object.__basicsize__ + 3 * WORD, 1)
        text, function = words_at(definition, 2)
        is_found = bytes(c_uint64(words_at(text, 1)[0])).startswith(name[:WORD].encode())
        if not is_found or not write_word(definition + WORD, watch(function, shares)):
            raise ValueError(name)
    guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
    if hasattr(guards, INDUCTOR_READER):
        setattr(guards, INDUCTOR_READER, watch(getattr(guards, INDUCTOR_READER), False))
