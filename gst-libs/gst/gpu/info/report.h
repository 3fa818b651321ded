// What an API can do on this machine. docs/gst-gpu-info.md has the meaning of each member.
#pragma once

#include <functional>

#include "gst/gpu/codec/codec.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/info/fields.h"

namespace gstgpu::info {

inline constexpr const char* kDecode = "decode";
inline constexpr const char* kEncode = "encode";
inline constexpr const char* kConvert = "convert";
inline constexpr const char* kDeinterlace = "deinterlace";
inline constexpr const char* kBatch = "batch";
inline constexpr const char* kOther = "other";

// Returns the codec's name in reports, such as "h264" for H.264.
std::string id_of(Codec codec);

// One task that a device can do with one codec, and its limits.
struct Ability {
  std::string task;
  std::string codec{};
  std::string element{};
  Words profiles{};
  Words chroma{};
  std::vector<int> depths{};
  Size min_size{};
  Size max_size{};
  int engines = 0;
  Words memory{};
  Words formats{};
  Words rate_controls{};

  // Only VA-API fills these in.
  std::string va_profile{};
  std::string va_entrypoint{};
  Words surface_memory{};
  Words drm_formats{};

  // Adds the memory types and formats of raw caps.
  void add_formats_of(const GstCaps* caps);
};

// The reason why an API or a device lacks something, with the cure.
struct Problem {
  Cause cause;
  std::string message;
};

struct Device {
  int index = 0;
  std::string name{};
  std::string path{};
  std::string driver{};
  std::string version{};
  std::vector<Ability> abilities{};
  std::vector<Problem> problems{};

  // Adds one problem that names those of H.264, H.265 and AV1 for which the device lacks `task`.
  void add_missing_codec_problem(const char* task, const std::string& cure);
};

struct Report {
  std::vector<Device> devices;
  std::vector<Problem> problems;

  // Adds the device and lets `examine` fill it in. An exception becomes a problem of that device
  // alone.
  void add_device(Device device, const std::function<void(Device&)>& examine);
};

// The function fills in a report. report_from() turns its exception into a problem of the API.
using Describe = std::function<void(Report&)>;
Report report_from(const Describe& describe);

StructurePtr to_structure(const char* api, const Report& report);

// A plugin calls this as it loads, so that gst_gpu_query_capabilities() can answer for `api`.
void register_api(const char* api, Describe describe);
// Loads the plugin that the Meson option `option` builds, and returns its report for `api`.
Report query(const char* api, const char* option);

}  // namespace gstgpu::info
