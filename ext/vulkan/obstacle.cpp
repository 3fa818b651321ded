#include "obstacle.h"

#include <glib.h>

#include "gst/gpu/core/handles.h"

namespace gstgpu::vulkan {
namespace {

// Whether the environment variable is a list, as Mesa reads them, with one of the words.
bool has_word(const char* variable, std::initializer_list<const char*> words) {
  const char* value = g_getenv(variable);
  if (!value) return false;
  const Owned<char*, g_strfreev> list(g_strsplit_set(value, ", ", -1));
  return std::ranges::any_of(words,
                             [&](const char* word) { return g_strv_contains(list.get(), word); });
}

std::string mesa_of(const Gpu& gpu) {
  return "Mesa " + std::to_string(VK_API_VERSION_MAJOR(gpu.driver_version)) + "." +
         std::to_string(VK_API_VERSION_MINOR(gpu.driver_version));
}

std::string ask_for_mesa(const Gpu& gpu, const char* release) {
  return std::string(" On this GPU that takes Mesa ") + release + " or newer, and this is " +
         mesa_of(gpu) + ".";
}

std::string ask_for_switch(const Gpu& gpu, const char* setting, bool is_set) {
  if (!is_set) return " With " + mesa_of(gpu) + ", set " + setting + ".";
  return " Encoding is switched on, so " + mesa_of(gpu) +
         " has no encoder for this GPU or its firmware. A newer release of either may have one.";
}

// RADV needs its switch only where the firmware is old.
std::string radv_hint(const Gpu& gpu) {
  if (gpu.is_before(kRadv, 25, 2) && gpu.name.find("GFX12") != std::string::npos) {
    return ask_for_mesa(gpu, "25.2");
  }
  if (gpu.is_before(kRadv, 24, 1)) return ask_for_mesa(gpu, "24.1");
  if (has_word("RADV_DEBUG", {"novideo"})) return " Remove novideo from RADV_DEBUG.";
  if (gpu.is_before(kRadv, 26, 1)) {
    return ask_for_switch(gpu, "RADV_PERFTEST=video_encode",
                          has_word("RADV_PERFTEST", {"video_encode", "all"}));
  }
  return ask_for_switch(gpu, "RADV_EXPERIMENTAL=video_encode",
                        has_word("RADV_EXPERIMENTAL", {"video_encode", "all"}));
}

std::string anv_hint(const Gpu& gpu) {
  if (gpu.is_too_new_for_anv()) return ask_for_mesa(gpu, "26.2");
  if (gpu.is_before(kAnv, 24, 3)) return ask_for_mesa(gpu, "24.3");
  if (gpu.is_before(kAnv, 25, 1)) {
    return ask_for_switch(gpu, "ANV_VIDEO_ENCODE=1",
                          has_word("ANV_VIDEO_ENCODE", {"1", "y", "yes", "t", "true"}));
  }
  return ask_for_switch(gpu, "ANV_DEBUG=video-encode",
                        has_word("ANV_DEBUG", {"video-encode", "all"}));
}

// Says how to get an encode queue.
std::string hint_for(const Gpu& gpu) {
  switch (gpu.driver) {
    case kRadv: return radv_hint(gpu);
    case kAnv: return anv_hint(gpu);
    case VK_DRIVER_ID_NVIDIA_PROPRIETARY:
      return " That takes driver 550 or newer, and a GPU with NVENC, which the A100 and H100 are "
             "not.";
    case VK_DRIVER_ID_MESA_LLVMPIPE: return " It is a software renderer.";
    default: return "";
  }
}

}  // namespace

std::string obstacle_of(const Gpu& gpu) {
  if (gpu.encodes_any()) return gpu.name + " encodes no 4:2:0 profile of H.264, H.265 or AV1.";
  if (gpu.api_version < VK_API_VERSION_1_3) {
    return gpu.name + " has Vulkan 1." + std::to_string(VK_API_VERSION_MINOR(gpu.api_version)) +
           ", and encoding takes 1.3. Update its driver.";
  }
  if (!gpu.has(VK_KHR_VIDEO_ENCODE_QUEUE_EXTENSION_NAME)) {
    return gpu.name + " has no encode queue: it lacks VK_KHR_video_encode_queue." + hint_for(gpu);
  }
  if (gpu.is_too_new_for_anv())
    return gpu.name + " has no encode queue that works." + hint_for(gpu);
  if (gpu.encode_families.empty()) {
    return gpu.name + " has no encode queue, though it lists VK_KHR_video_encode_queue." +
           (gpu.driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY ? hint_for(gpu) : "");
  }
  const bool is_mesa = gpu.driver == kRadv || gpu.driver == kAnv;
  return gpu.name + " lacks VK_KHR_video_encode_h264, _h265 and _av1." +
         (is_mesa ? " Some distributions build Mesa without H.264 and H.265." : "");
}

}  // namespace gstgpu::vulkan
