#include <Python.h>

// case: the list takes a reference of its own
void add(PyObject* list, long value) {
  PyObject* item = PyLong_FromLong(value);  // warning
  PyList_Append(list, item);
}

// case: the result of a callback is ignored
void notify(PyObject* callback, PyObject* tensor) {
  PyObject_CallOneArg(callback, tensor);  // warning
}

// case: the tuple steals the reference
PyObject* wrap(long value) {
  PyObject* tuple = PyTuple_New(1);
  if (!tuple) return NULL;
  PyTuple_SET_ITEM(tuple, 0, PyLong_FromLong(value));
  return tuple;
}

// case: a borrowed reference is made one's own and returned
PyObject* first(PyObject* list) {
  PyObject* item = PyList_GetItem(list, 0);
  Py_XINCREF(item);
  return item;
}

// case: the reference is taken after it is stored
struct Holder {
  void set(PyObject* value) {
    Py_XDECREF(value_);
    value_ = value;
    Py_INCREF(value);
  }
  ~Holder() { Py_CLEAR(value_); }
  PyObject* value_;
};

// case: None is returned
PyObject* nothing(PyObject* name) {
  PyObject* text = PyObject_Str(name);
  if (text == nullptr) return nullptr;
  Py_DECREF(text);
  Py_INCREF(Py_None);
  return Py_None;
}

// case: pybind11 hands a reference to the caller, or keeps one on purpose
PyObject* give(py::object value, py::object module) {
  module.release();
  return value.release().ptr();
}

// case: a format steals the reference, and the error indicator tells of a failure
PyObject* call(PyObject* function, long value) {
  PyObject* result = PyObject_CallFunction(function, "N", PyLong_FromLong(value));
  if (PyErr_Occurred()) return NULL;
  return result;
}

// case: Clang drops an argument before the one that is stolen
struct Names {
  Missing<int> names_;
  void set(int index) {
    PyObject* item = PyDict_New();
    PyList_SET_ITEM(names_.obj(), index, item);
  }
};
