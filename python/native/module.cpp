// The extension module gstgpu._native. The Python files check the arguments, and _native.pyi
// describes the functions.
#include "binding.h"
#include "process_state.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python chooses the name.
PyMODINIT_FUNC PyInit__native() {
  using namespace gstgpu::python;
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "gstgpu._native",
                                   nullptr,
                                   -1,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr};
  try {
    Object module = checked(PyModule_Create(&definition));
    add_error_type(module.get());
    if (PyModule_AddStringConstant(module.get(), "version", VERSION) != 0) return nullptr;
    for (PyMethodDef* methods : {dlpack_methods(), memory_methods(), process_methods(),
                                 reader_methods(), writer_methods()}) {
      if (PyModule_AddFunctions(module.get(), methods) != 0) return nullptr;
    }
    watch_for_forks();
    return module.release();
  } catch (const PythonError&) {
    return nullptr;
  }
}
