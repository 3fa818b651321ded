// Run-time loading of driver libraries.
#pragma once

#include <string>

namespace gstgpu {

// Picks a library's name, or the cure for its absence.
constexpr const char* linux_or_windows([[maybe_unused]] const char* on_linux,
                                       [[maybe_unused]] const char* on_windows) {
#ifdef _WIN32
  return on_windows;
#else
  return on_linux;
#endif
}

// The library is never unloaded, because drivers leave threads and exit handlers behind.
class DriverLibrary {
 public:
  // Throws Cause::MissingDriver, with `cure` in the message.
  DriverLibrary(std::string file_name, const std::string& cure);

  // Throws Cause::MissingDriver when the driver is too old to have the function.
  template <typename Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  std::string file_name_;
  void* module_;
};

}  // namespace gstgpu
