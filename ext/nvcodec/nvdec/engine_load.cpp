#include "engine_load.h"

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/library.h"
#include "gst/gpu/cuda/driver.h"

namespace gstgpu::nvdec {
namespace {

// nvml.h comes only with the whole toolkit. These functions return 0 for success.
struct Nvml {
  int (*handle_by_uuid)(const char* uuid, void** device);
  int (*decoder_utilization)(void* device, unsigned* percent, unsigned* period_us);
};

std::optional<Nvml> start_nvml() {
  try {
    const DriverLibrary library(linux_or_windows("libnvidia-ml.so.1", "nvml.dll"), "");
    if (library.function<int()>("nvmlInit_v2")() != 0) return std::nullopt;
    return Nvml{
        library.function<int(const char*, void**)>("nvmlDeviceGetHandleByUUID"),
        library.function<int(void*, unsigned*, unsigned*)>("nvmlDeviceGetDecoderUtilization")};
  } catch (const Error& error) {
    GPU_INFO(Log(), "the load of the engines is unknown: %s", error.what());
    return std::nullopt;
  }
}

}  // namespace

std::optional<EngineLoad> engine_load(int device) {
  static const std::optional<Nvml> nvml = start_nvml();
  void* handle = nullptr;
  unsigned percent = 0;
  unsigned period_us = 0;
  if (!nvml || nvml->handle_by_uuid(cuda::device_uuid(device).c_str(), &handle) != 0 ||
      nvml->decoder_utilization(handle, &percent, &period_us) != 0) {
    return std::nullopt;
  }
  return EngineLoad{percent / 100.0, std::chrono::microseconds(period_us)};
}

}  // namespace gstgpu::nvdec
