#include "binding.h"

#include "gst/gpu/core/bus.h"

namespace gstgpu::python {
namespace {

PyObject* error_type = nullptr;

PyObject* exception_type_for(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error)) return PyExc_MemoryError;
  switch (cause_of(error)) {
    case Cause::MissingFile: return PyExc_FileNotFoundError;
    case Cause::Permission: return PyExc_PermissionError;
    case Cause::Settings: return PyExc_ValueError;
    default: return error_type;
  }
}

}  // namespace

Error error_of(const GError& error) {
  // A missing device or encoder has the same code. The callers tell those apart.
  const bool is_file = g_error_matches(&error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND);
  return {is_file ? Cause::MissingFile : cause_of(error), error.message};
}

Object exception_for(const std::exception& error) {
  const std::string text = take_string(g_utf8_make_valid(error.what(), -1));
  return checked(PyObject_CallFunction(exception_type_for(error), "s", text.c_str()));
}

void add_error_type(PyObject* module) {
  error_type = checked(PyErr_NewExceptionWithDoc(
                           "gstgpu.Error", "A video is damaged or unsupported, or the GPU failed.",
                           PyExc_RuntimeError, nullptr))
                   .release();
  if (PyModule_AddObjectRef(module, "Error", error_type) != 0) throw PythonError();
}

}  // namespace gstgpu::python
