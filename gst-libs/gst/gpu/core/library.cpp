#include "gst/gpu/core/library.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include "gst/gpu/core/error.h"

namespace gstgpu {
namespace {

#ifdef _WIN32
// Drivers live in System32, and a file of the same name in the working folder must not be taken.
void* open_library(const char* name) {
  return LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
}
void* find_symbol(void* module, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(module), name));
}
std::string last_error() {
  return "error " + std::to_string(GetLastError());
}
#else
void* open_library(const char* name) {
  return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}
void* find_symbol(void* module, const char* name) {
  return dlsym(module, name);
}
std::string last_error() {
  return dlerror();
}
#endif

}  // namespace

DriverLibrary::DriverLibrary(std::string file_name, const std::string& cure)
    : file_name_(std::move(file_name)), module_(open_library(file_name_.c_str())) {
  if (module_) return;
  const std::string reason = last_error();
  throw Error(Cause::MissingDriver,
              "Cannot load " + file_name_ + ". " + cure + " (" + reason + ")");
}

void* DriverLibrary::symbol(const char* name) const {
  if (void* address = find_symbol(module_, name)) return address;
  throw Error(Cause::MissingDriver,
              file_name_ + " has no function " + name + ". Update the GPU driver.");
}

}  // namespace gstgpu
