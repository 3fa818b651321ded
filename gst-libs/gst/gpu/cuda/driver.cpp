#include "gst/gpu/cuda/driver.h"

#include <gst/cuda/gstcuda.h>

#include <array>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/handles.h"
#include "gst/gpu/core/library.h"

namespace gstgpu::cuda {
namespace {

std::string result_name(const Driver& api, CUresult result) {
  const char* name = nullptr;
  api.cuGetErrorName(result, &name);
  return name ? name : "CUDA error " + std::to_string(result);
}

Driver load() {
  const DriverLibrary library(
      linux_or_windows("libcuda.so.1", "nvcuda.dll"),
      linux_or_windows("Install the NVIDIA driver; start a container with --gpus all.",
                       "Install the NVIDIA driver."));
  Driver api{};
#define GST_GPU_LOAD(name) api.name = library.function<decltype(::name)>(G_STRINGIFY(name));
  GST_GPU_CUDA_FUNCTIONS(GST_GPU_LOAD)
#undef GST_GPU_LOAD

  const CUresult result = api.cuInit(0);
  if (result == CUDA_ERROR_NO_DEVICE) {
    throw Error(Cause::MissingDevice,
                "The NVIDIA driver finds no GPU. Check that nvidia-smi lists one and that "
                "CUDA_VISIBLE_DEVICES does not hide it; start a container with --gpus all.");
  }
  if (result == CUDA_ERROR_NOT_INITIALIZED) {
    throw Error(Cause::Driver,
                "CUDA does not work in a process that was forked after CUDA had started. Start the "
                "process with exec, or fork earlier.");
  }
  if (result != CUDA_SUCCESS) {
    throw Error(Cause::MissingDriver, "The NVIDIA driver does not start (" +
                                          result_name(api, result) +
                                          "). Check nvidia-smi; reboot after a driver update.");
  }
  if (!gst_cuda_load_library()) {
    throw Error(Cause::MissingDriver,
                "The NVIDIA driver is too old for GStreamer's CUDA library. Update the driver.");
  }
  gst_cuda_memory_init_once();
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load();
  return api;
}

std::string error_name(CUresult result) {
  return result_name(driver(), result);
}

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw_out_of_memory(action);
  throw Error(Cause::Driver, std::string("Cannot ") + action + " (" + error_name(result) + ").");
}

void throw_out_of_memory(const std::string& action) {
  throw Error(Cause::OutOfMemory,
              "Out of GPU memory: cannot " + action +
                  ". Stop other work on this GPU (nvidia-smi lists it), run fewer streams at once "
                  "or choose another GPU with the device property.");
}

std::string version_text(int version) {
  return "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

int driver_version_number() {
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "read the driver's version");
  return version;
}

std::string driver_version() {
  return version_text(driver_version_number());
}

int device_count() {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  return count;
}

std::string device_name(int device) {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device), "read the GPU's name");
  return name.data();
}

std::string device_uuid(int device) {
  CUuuid uuid;
  check(driver().cuDeviceGetUuid_v2(&uuid, device), "identify the GPU");
  std::string id = "GPU";
  for (size_t at = 0; at < sizeof(uuid.bytes); ++at) {
    const char* dash = at == 0 || (at >= 4 && at <= 10 && at % 2 == 0) ? "-" : "";
    id += take_string(g_strdup_printf("%s%02x", dash, static_cast<uint8_t>(uuid.bytes[at])));
  }
  return id;
}

int device_attribute(int device, CUdevice_attribute attribute) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, device), "read the GPU's attributes");
  return value;
}

}  // namespace gstgpu::cuda
