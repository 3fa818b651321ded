#include "input_caps.h"

#include <algorithm>

#include "gst/gpu/core/error.h"
#include "gst/gpu/video/caps_info.h"
#include "output_format.h"

namespace gstgpu {
namespace {

constexpr const char* kInputMemories[] = {
    kCudaMemory,          kVulkanMemory,     "memory:D3D12Memory",
    "memory:D3D11Memory", "memory:VAMemory", GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY};

CapsRef raw_in(const char* memory) {
  CapsRef caps(gst_caps_new_empty_simple("video/x-raw"));
  if (!g_str_equal(memory, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY))
    gst_caps_set_features(caps.get(), 0, gst_caps_features_new_single(memory));
  return caps;
}

void merge_into(CapsRef& list, CapsRef more) {
  list = CapsRef(gst_caps_merge(list.release(), more.release()));
}

// Adds the kinds of memory that a candidate takes. What it cannot read in them goes through the
// CPU, so any format will do, except in Vulkan images.
void add_memories_of(const EncoderCandidate& candidate, CapsRef& list) {
  const CapsRef taken = candidate.template_caps(GST_PAD_SINK);
  for (const char* memory : kInputMemories) {
    CapsRef raw = raw_in(memory);
    if (!gst_caps_can_intersect(raw.get(), taken.get())) continue;
    if (g_str_equal(memory, kVulkanMemory))
      raw = CapsRef(gst_caps_intersect(raw.get(), taken.get()));
    merge_into(list, std::move(raw));
  }
}

// Returns caps of any memory, with the limits that `downstream` sets on the input.
CapsRef limits_of(const GstCaps* downstream) {
  if (gst_caps_is_any(downstream)) return CapsRef(gst_caps_new_any());
  CapsRef limits(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(downstream); ++index) {
    const GstStructure* coded = gst_caps_get_structure(downstream, index);
    const auto is_this = [&](Codec codec) {
      return gst_structure_has_name(coded, media_type_of(codec));
    };
    if (std::ranges::none_of(kOutputCodecs, is_this)) continue;
    CapsRef raw(gst_caps_from_string("video/x-raw(ANY)"));
    for (const char* field : {"width", "height", "framerate", "pixel-aspect-ratio"}) {
      if (const GValue* value = gst_structure_get_value(coded, field))
        gst_caps_set_value(raw.get(), field, value);
    }
    merge_into(limits, std::move(raw));
  }
  return limits;
}

// Returns caps of any memory, with the formats that a source which has them all should pick.
CapsRef preferred_formats(const GstCaps* downstream) {
  GstVideoInfo usual;
  gst_video_info_set_format(&usual, GST_VIDEO_FORMAT_NV12, 2, 2);
  for (const Codec codec : kOutputCodecs) {
    const std::vector<OutputFormat> formats = output_formats(codec, usual, downstream);
    if (formats.empty()) continue;
    CapsRef raw = formats.front().raw_caps();
    gst_caps_set_features_simple(raw.get(), gst_caps_features_new_any());
    return raw;
  }
  return CapsRef(gst_caps_new_empty());
}

}  // namespace

InputFormat::InputFormat(CapsRef fixed) : caps(std::move(fixed)) {
  if (!read_video_info(info, caps.get())) {
    throw Error(Cause::Unsupported,
                "Give gpuenc caps with a format, a width and a height: it got " +
                    to_string(caps.get()) + ".");
  }
  // Grey needs no matrix, but without one videoconvert takes it for the red of RGB.
  if (GST_VIDEO_INFO_IS_GRAY(&info) && info.colorimetry.matrix <= GST_VIDEO_COLOR_MATRIX_RGB) {
    info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
    caps = CapsRef(gst_caps_copy(caps.get()));
    gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING,
                        take_string(gst_video_colorimetry_to_string(&info.colorimetry)).c_str(),
                        nullptr);
  }
}

bool InputFormat::is_in(const char* memory) const {
  return gst_caps_can_intersect(caps.get(), raw_in(memory).get());
}

CapsRef InputFormat::in_system_memory() const {
  CapsRef copy(gst_caps_copy(caps.get()));
  gst_caps_set_features(copy.get(), 0, nullptr);
  return copy;
}

CapsRef input_template_caps() {
  CapsRef caps(gst_caps_new_empty());
  for (const char* memory : kInputMemories) merge_into(caps, raw_in(memory));
  return caps;
}

CapsRef usable_input(std::span<const EncoderCandidate> candidates,
                     const EncoderCandidate& expected) {
  CapsRef list(gst_caps_new_empty());
  add_memories_of(expected, list);
  merge_into(list, raw_in(GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY));
  merge_into(list, raw_in(kCudaMemory));
  for (const EncoderCandidate& candidate : candidates) {
    if (candidate.seems_usable()) add_memories_of(candidate, list);
  }
  return list;
}

CapsRef input_for(const GstCaps* usable, const GstCaps* downstream) {
  const CapsRef limits = limits_of(downstream);
  const CapsRef preferred = preferred_formats(downstream);
  CapsRef list(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(usable); ++index) {
    const CapsRef memory(gst_caps_copy_nth(usable, index));
    CapsRef all(gst_caps_intersect_full(memory.get(), limits.get(), GST_CAPS_INTERSECT_FIRST));
    merge_into(list, CapsRef(gst_caps_intersect_full(all.get(), preferred.get(),
                                                     GST_CAPS_INTERSECT_FIRST)));
    merge_into(list, std::move(all));
  }
  return list;
}

}  // namespace gstgpu
