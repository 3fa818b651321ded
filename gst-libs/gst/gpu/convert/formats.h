// The formats that the converter takes, and where their samples lie.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "gst/gpu/convert/kernel/job.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::convert {

// Frames of a greater width or height are refused.
inline constexpr int kLongestSide = 65536;

// The most common come first.
std::span<const GstVideoFormat> video_formats();

// NNStreamer's media type. A tensor is described like planar RGB, with a format that has no id.
inline constexpr const char* kTensors = "other/tensors";
// "float32", then "float16", which are also their names.
std::span<const GstVideoFormatInfo> tensor_formats();
inline bool is_tensor(const GstVideoFormatInfo& format) {
  return format.format == GST_VIDEO_FORMAT_UNKNOWN;
}
// From "W:H:3", with any number of ":1" after it. Throws Cause::Settings.
std::array<int, 2> tensor_size(const char* dimensions);

// All that info_of() takes, in system memory.
CapsRef video_caps();
CapsRef tensor_caps();

// Throws Cause::Settings if such a frame is too large.
void check_frame(const GstVideoFormatInfo& format, int width, int height);

// Of fixed caps of video or of a tensor. Throws Cause::Settings.
GstVideoInfo info_of(const GstCaps* caps);

struct Component {
  int index;
  int plane;
  // In bytes.
  int offset, step;
  // In bits.
  int shift, depth;
  // Luma samples for each of its own, across and down.
  std::array<int, 2> spacing;
};

struct Layout {
  explicit Layout(const GstVideoFormatInfo& format);
  // The same for writing: four bytes a pixel are a word, and padding is a component.
  static Layout for_output(const GstVideoFormatInfo& format);

  int sample_bytes() const;

  Kind kind;
  std::array<std::optional<Component>, 4> components;
};

}  // namespace gstgpu::convert
