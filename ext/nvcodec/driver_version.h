// Finds the version of NVIDIA's driver, which its video libraries share.
#pragma once

#include <fstream>
#include <string>

namespace gstgpu {

// Returns a version such as "580.65", or "unknown" outside Linux. CUDA reports only its own
// version, which is newer than the driver's under NVIDIA's forward-compatibility package.
inline std::string nvidia_driver_version() {
  std::string version = "unknown";
  std::getline(std::ifstream("/sys/module/nvidia/version"), version);
  return version;
}

}  // namespace gstgpu
