// The extension module gstgpu._native.
#include <Python.h>

#include <exception>

#include "runtime.h"

namespace {

template <void (*Function)()>
PyObject* call(PyObject* /*module*/, PyObject* /*unused*/) {
  try {
    Function();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
    return nullptr;
  }
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {
    {"start_gstreamer", call<gstgpu::python::start_gstreamer>, METH_NOARGS, nullptr},
    {"load_gpu_plugins", call<gstgpu::python::load_gpu_plugins>, METH_NOARGS, nullptr},
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "gstgpu._native",
                          nullptr,
                          -1,
                          methods,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__native() {
  return PyModule_Create(&definition);
}
