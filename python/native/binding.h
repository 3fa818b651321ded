// What the functions of the module share: references, the GIL, capsules and errors.
#pragma once

#include <Python.h>

#include <memory>
#include <typeinfo>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::python {

using Object = Owned<PyObject, Py_DecRef>;

// Unwinds to the module's boundary when Python already has an exception set.
struct PythonError : std::exception {};

// Takes a new reference, or null after an error.
inline Object checked(PyObject* result) {
  if (!result) throw PythonError();
  return Object(result);
}

// No format of these two may have a '#': built with Python 3.13, it would fail on older versions.
template <typename... Places>
void parse(PyObject* tuple, const char* format, Places... places) {
  if (!PyArg_ParseTuple(tuple, format, places...)) throw PythonError();
}

template <typename... Values>
Object build(const char* format, Values... values) {
  return checked(Py_BuildValue(format, values...));
}

void for_each_item(PyObject* list, auto visit) {
  for (Py_ssize_t index = 0; index < PyList_Size(list); ++index) visit(PyList_GetItem(list, index));
  if (PyErr_Occurred()) throw PythonError();
}

Object list_of(const auto& items, auto to_object) {
  Object list = checked(PyList_New(0));
  for (const auto& item : items) {
    if (PyList_Append(list.get(), to_object(item).get()) != 0) throw PythonError();
  }
  return list;
}

// Lets other Python threads run for a scope, in which no Python object may be used.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  // When Python is exiting, this ends a daemon thread by unwinding it.
  ~WithoutGil() noexcept(false) { PyEval_RestoreThread(state_); }

  // Runs Python's signal handlers. Returns true if one has raised an exception, as Ctrl-C does.
  bool is_interrupted() {
    PyEval_RestoreThread(state_);
    const bool raised = PyErr_CheckSignals() != 0;
    state_ = PyEval_SaveThread();
    return raised;
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <typename T>
const std::shared_ptr<T>& from_capsule(PyObject* capsule) {
  const void* place = PyCapsule_GetPointer(capsule, typeid(T).name());
  if (!place) throw PythonError();
  return *static_cast<const std::shared_ptr<T>*>(place);
}

template <typename T>
Object to_capsule(std::shared_ptr<T> object) {
  auto place = std::make_unique<std::shared_ptr<T>>(std::move(object));
  Object capsule = checked(PyCapsule_New(place.get(), typeid(T).name(), [](PyObject* self) {
    const auto* held = &from_capsule<T>(self);
    // Freeing may wait for the GPU.
    const WithoutGil others_run;
    delete held;
  }));
  std::ignore = place.release();
  return capsule;
}

// Takes a GError's cause and text.
Error error_of(const GError& error);

// Calls a function of the C API, whose last argument is a GError**, and throws its error.
auto call(auto function, auto... arguments) {
  GError* raw = nullptr;
  const auto result = function(arguments..., &raw);
  if (const Owned<GError, g_error_free> error{raw}) throw error_of(*error);
  return result;
}

// Returns the Python exception that stands for `error`.
Object exception_for(const std::exception& error);
// Adds gstgpu.Error.
void add_error_type(PyObject* module);

template <Object (*kFunction)(PyObject*)>
constexpr PyMethodDef method(const char* name) {
  const PyCFunction entry = [](PyObject* /*module*/, PyObject* arguments) -> PyObject* {
    try {
      try {
        return kFunction(arguments).release();
      } catch (const PythonError&) {
        throw;
      } catch (const std::exception& error) {
        const Object exception = exception_for(error);
        PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(exception.get())), exception.get());
        return nullptr;
      }
    } catch (const PythonError&) {
      return nullptr;
    }
  };
  return {name, entry, METH_VARARGS, nullptr};
}

// Each list ends with an empty entry.
PyMethodDef* dlpack_methods();
PyMethodDef* memory_methods();
PyMethodDef* process_methods();
PyMethodDef* reader_methods();
PyMethodDef* writer_methods();

}  // namespace gstgpu::python
