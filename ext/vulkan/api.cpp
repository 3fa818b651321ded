#include "api.h"

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/library.h"

namespace gstgpu::vulkan {
namespace {

PFN_vkVoidFunction instance_function(VkInstance instance, const char* name) {
  static const auto find =
      DriverLibrary("libvulkan.so.1", "Install the Vulkan loader (libvulkan1 or vulkan-loader).")
          .function<decltype(vkGetInstanceProcAddr)>("vkGetInstanceProcAddr");
  return find(instance, name);
}

VkInstance create_instance() {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = PACKAGE,
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(
      instance_function(nullptr, "vkCreateInstance"))(&info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    throw Error(Cause::MissingDriver,
                "There is no Vulkan driver. Install Mesa's (mesa-vulkan-drivers) or the GPU "
                "maker's; in a container, NVIDIA's needs NVIDIA_DRIVER_CAPABILITIES=all.");
  }
  check(result, "start Vulkan");
  return instance;
}

std::string name_of(VkResult result) {
  switch (result) {
#define GST_GPU_NAME(name) \
  case name: return #name;
    GST_GPU_NAME(VK_ERROR_OUT_OF_HOST_MEMORY)
    GST_GPU_NAME(VK_ERROR_INITIALIZATION_FAILED)
    GST_GPU_NAME(VK_ERROR_MEMORY_MAP_FAILED)
    GST_GPU_NAME(VK_ERROR_LAYER_NOT_PRESENT)
    GST_GPU_NAME(VK_ERROR_EXTENSION_NOT_PRESENT)
    GST_GPU_NAME(VK_ERROR_FEATURE_NOT_PRESENT)
    GST_GPU_NAME(VK_ERROR_TOO_MANY_OBJECTS)
    GST_GPU_NAME(VK_ERROR_FORMAT_NOT_SUPPORTED)
    GST_GPU_NAME(VK_ERROR_UNKNOWN)
    GST_GPU_NAME(VK_ERROR_VIDEO_STD_VERSION_NOT_SUPPORTED_KHR)
    GST_GPU_NAME(VK_ERROR_INVALID_VIDEO_STD_PARAMETERS_KHR)
#undef GST_GPU_NAME
    default: return "Vulkan error " + std::to_string(result);
  }
}

}  // namespace

Instance::Instance(VkInstance handle) : handle(handle) {
#define GST_GPU_LOAD(name) name = reinterpret_cast<PFN_##name>(instance_function(handle, #name));
  GST_GPU_VULKAN_INSTANCE_FUNCTIONS(GST_GPU_LOAD)
#undef GST_GPU_LOAD
}

DeviceFunctions::DeviceFunctions(const Instance& instance, VkDevice device) {
#define GST_GPU_LOAD(name) \
  name = reinterpret_cast<PFN_##name>(instance.vkGetDeviceProcAddr(device, #name));
  GST_GPU_VULKAN_DEVICE_FUNCTIONS(GST_GPU_LOAD)
#undef GST_GPU_LOAD
}

const Instance& own_instance() {
  static const Instance instance(create_instance());
  return instance;
}

void check(VkResult result, const char* action) {
  if (result >= VK_SUCCESS) return;
  const std::string failed = std::string("Cannot ") + action;
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    throw Error(Cause::OutOfMemory,
                failed +
                    ": the GPU is out of memory. Stop other work on it, run fewer streams at "
                    "once or choose another GPU with the device property.");
  }
  if (result == VK_ERROR_DEVICE_LOST) {
    throw Error(Cause::Driver,
                failed +
                    ": the Vulkan device was lost, as after a reset of the GPU (dmesg tells "
                    "why). Take the pipeline to NULL and start it again.");
  }
  throw Error(Cause::Driver, failed + " (" + name_of(result) + ").");
}

}  // namespace gstgpu::vulkan
