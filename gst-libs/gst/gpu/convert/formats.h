// The formats that the converter takes, and where their samples lie.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "gst/gpu/convert/kernel/job.h"
#include "gst/gpu/core/geometry.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::convert {

// Frames of a greater width or height are refused.
inline constexpr int kMaxSide = 65536;
inline constexpr int kMaxBatch = 4096;

// The most common formats come first.
std::span<const GstVideoFormat> video_formats();

// NNStreamer's media type. A tensor is described like RGB, with a format that has no id.
inline constexpr const char* kTensors = "other/tensors";
inline constexpr std::array kTensorTypes = {"float32", "float16"};
// `type` is one of kTensorTypes, and is the format's name.
const GstVideoFormatInfo& tensor_format(std::string_view type, bool interleaved);
inline bool is_tensor(const GstVideoFormatInfo& format) {
  return format.format == GST_VIDEO_FORMAT_UNKNOWN;
}

struct TensorShape {
  Size size;
  bool interleaved = false;
  int count = 1;
};
// Parses "W:H:3" or else "3:W:H", with an optional ":COUNT" and any number of ":1" after it. Throws
// Cause::Settings.
TensorShape tensor_shape(const char* dimensions);
std::string tensor_dimensions(const GstVideoFormatInfo& format, Size size, unsigned count = 1);

// Together these are all the caps that info_of() takes, in system memory.
CapsRef video_caps();
CapsRef tensor_caps();

// Throws Cause::Settings if such a frame is too large.
void check_frame(const GstVideoFormatInfo& format, int width, int height);

// Describes fixed caps of video or of a tensor. Throws Cause::Settings.
GstVideoInfo info_of(const GstCaps* caps);

// A tensor of `count` frames, which follow each other with no gaps.
struct BatchInfo {
  GstVideoInfo frame;
  int count;
};
// Like info_of(), but takes the caps of a batch too.
BatchInfo batch_info_of(const GstCaps* caps);

// Where the samples of one component, such as Cb or red, are stored.
struct Component {
  int index;
  int plane;
  // The offset of the first sample in a row, and the step to the next, in bytes.
  int offset, step;
  // The position and the width of the code within what is stored, in bits.
  int shift, depth;
  // The horizontal and vertical distance between samples, in luma samples.
  std::array<int, 2> spacing;
};

// How a format stores each of its components.
struct Layout {
  explicit Layout(const GstVideoFormatInfo& format);
  // The layout for writing. A pixel of four bytes is one word, and padding counts as alpha.
  static Layout for_output(const GstVideoFormatInfo& format);

  int sample_bytes() const;

  SampleType type;
  std::array<std::optional<Component>, 4> components;
};

}  // namespace gstgpu::convert
