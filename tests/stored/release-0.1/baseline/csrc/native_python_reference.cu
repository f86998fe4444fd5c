void add(PyObject* list, PyObject* tensor) {
  PyObject* entry = PyTuple_Pack(1, tensor);
  PyList_Append(list, entry);
}
