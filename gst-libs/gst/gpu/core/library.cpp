#include "gst/gpu/core/library.h"

#include "gst/gpu/core/error.h"

namespace gstgpu {

DriverLibrary::DriverLibrary(std::string file_name, const std::string& cure)
    : file_name_(std::move(file_name)),
      module_(g_module_open(file_name_.c_str(), G_MODULE_BIND_LOCAL)) {
  if (!module_) {
    throw Error(Cause::MissingDriver,
                "Cannot load " + file_name_ + ". " + cure + " (" + g_module_error() + ")");
  }
}

void* DriverLibrary::symbol(const char* name) const {
  void* address = nullptr;
  if (!g_module_symbol(module_, name, &address)) {
    throw Error(Cause::MissingDriver,
                file_name_ + " has no function " + name + ". Update the GPU driver.");
  }
  return address;
}

}  // namespace gstgpu
