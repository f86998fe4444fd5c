"""Holds the models of Python's C API to CPython's manual."""

import re

import pytest
from cpython_manual import PAGES, functions
from native_models import NativeModels, unexplained

pytestmark = pytest.mark.skipif(
    not PAGES, reason="`./dev test slow` gets CPython's manual on Debian and Ubuntu"
)

MODELS = NativeModels("native_python.toml")
REFERENCES = {name for name, it in MODELS.acquired.items() if it.kind == "python-reference"}
NOT_TRACKED = {
    "the object is never freed anyway": "PyBool_FromLong PyUnicode_InternFromString",
    "a module or a type is made once, and lasts": (
        "PyDescr_New* PyErr_NewException* PyModule_Create* PyModule_FromDefAndSpec* PyStructSequence_NewType "
        "PyType_From*"
    ),
}
# The manual of Python 3.11 does not say that these give a reference. They are model-labelled.
NEW_BUT_UNMARKED = re.compile(
    r"PyObject_(Call\w*Args?|GC_New\w*|Vectorcall\w*)|PyVectorcall_Call|PyMember_GetOne|Py_GenericAlias"
    r"|Py_(X?INCREF|IncRef|XNewRef)"
)
NOT_IN_THE_MANUAL = {
    "only in the headers": (
        "PyCFunction_New PyCFunction_NewEx PyCMethod_New PyMem_DEL PyMem_FREE PyMem_REALLOC PyMem_RESIZE "
        "PyObject_DEL PyObject_FREE PyObject_REALLOC PyThread_start_new_thread PyUnicode_Append "
        "PyUnicode_AppendAndDel PyUnicode_Resize Py_SETREF Py_XSETREF"
    ),
    "newer than 3.11": (
        "PyBytes_Join PyErr_GetRaisedException PyErr_SetRaisedException PyEval_GetFrameBuiltins "
        "PyEval_GetFrameGlobals PyEval_GetFrameLocals PyException_GetArgs PyFrame_GetVar "
        "PyFrame_GetVarString PyImport_ImportModuleAttr PyImport_ImportModuleAttrString PyList_GetItemRef "
        "PyLong_FromInt32 PyLong_FromInt64 PyLong_FromUInt32 PyLong_FromUInt64 PyModule_Add "
        "PyRefTracer_SetTracer PyType_GetDict PyType_GetFullyQualifiedName PyType_GetModuleName "
        "PyUnstable_AtExit PyUnstable_Code_SetExtra"
    ),
}
POINTER_NOT_KEPT = {
    "it reads or writes the memory during the call": "PyBuffer_*Contiguous PyUnicode_*",
    "it looks the pointer up, or ignores it": (
        "PyObject_Generic?etDict PyState_FindModule PyState_RemoveModule PyType_GetModuleByDef "
        "PyMember_?etOne PyObject_GC_UnTrack"
    ),
}


def documented(names):
    return sorted(name for name in names if name in functions())


def test_every_new_reference_is_tracked():
    new = {name for name, it in functions().items() if it.returns_new_reference()}
    assert unexplained(new - REFERENCES, NOT_TRACKED) == []


def test_nothing_else_is_taken_for_a_new_reference():
    others = [name for name in documented(REFERENCES) if not functions()[name].returns_new_reference()]
    assert [name for name in others if not NEW_BUT_UNMARKED.fullmatch(name)] == []
    assert [name for name in others if "Return value:" in functions()[name].description] == []


def test_every_modelled_function_exists():
    names = {name for name in MODELS.names() if name.startswith(("Py", "_Py"))}
    assert names - set(functions()) - set(" ".join(NOT_IN_THE_MANUAL.values()).split()) == set()


def test_exactly_the_stolen_arguments_are_taken_over():
    stealing = {name: it for name, it in functions().items() if it.stolen() and name not in MODELS.acquired}
    assert stealing["PyTuple_SetItem"].stolen() == [2]
    taken = {
        name: [index for index in range(len(it.parameters)) if MODELS.takes_over(name, index)]
        for name, it in stealing.items()
    }
    assert taken == {name: it.stolen() for name, it in stealing.items()}


def test_every_raw_pointer_is_taken_over_or_known_not_to_be_kept():
    borrowing = {
        name
        for name, it in functions().items()
        for index, parameter in enumerate(it.parameters)
        if re.search(r"(\bvoid|Def|Spec|Desc) \*\w+$", parameter) and not MODELS.takes_over(name, index)
    }
    assert unexplained(borrowing, POINTER_NOT_KEPT) == []


def test_every_allocator_is_modelled():
    names = {
        name for name in functions() if re.fullmatch(r"Py\w+_(Raw)?(Malloc|Calloc|Free|Realloc|Del)", name)
    }
    assert "PyMem_Malloc" in names
    allocating = {name for name in names if name.endswith(("Malloc", "Calloc"))}
    assert {MODELS.acquired[name].kind for name in allocating} == {"host-memory"}
    assert [name for name in names - allocating if not MODELS.takes_over(name, 0)] == []


def call(name, given=None):
    def argument(index, parameter):
        return "PyObject" if parameter == "TYPE" else (given or {}).get(index, "0")

    return f"{name}({', '.join(argument(*it) for it in enumerate(functions()[name].parameters))})"


@pytest.mark.parametrize("file", ["module.c", "module.cpp"])
def test_lost_references_are_reported_and_stolen_ones_are_not(project, file):
    made = documented(name for name in REFERENCES if name in MODELS.acquired[name].acquire)
    lines = [f"void lose_{name}(void) {{ PyObject* made = (PyObject*){call(name)}; }}" for name in made]
    for name, function in functions().items():
        for index in function.stolen():
            given = call(name, {index: "&made" if "**" in function.parameters[index] else "made"})
            use = f"Py_XDECREF({given})" if function.returns_new_reference() else given
            lines.append(f"void give_{name}_{index}(void) {{ PyObject* made = PyDict_New(); {use}; }}")
    project.write(file, "\n".join(["#include <Python.h>", *lines, ""]))
    report = project.report()
    assert report["summary"]["diagnostics"] == []
    reported = [re.search(r"void (\w+)", lines[it["line"] - 2])[1] for it in report["findings"]]
    assert sorted(reported) == [f"lose_{name}" for name in made]
