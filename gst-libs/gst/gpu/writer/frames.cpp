#include "gst/gpu/writer/frames.h"

#include <cstring>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/writer/strides.h"

namespace gstgpu::writer {
namespace {

template <int kElementSize>
void gather_row(const uint8_t* from, int64_t step, int width, uint8_t* to) {
  for (ptrdiff_t x = 0; x < width; ++x)
    std::memcpy(to + x * kElementSize, from + x * step, kElementSize);
}

}  // namespace

Frames::Frames(const GstGpuFrames& shape, const uint8_t* data) : shape_(shape), data_(data) {
  if (static_cast<unsigned>(shape.type) > GST_GPU_DATA_TYPE_FLOAT32)
    throw Error(Cause::Settings, "The frames' type has to be uint8, float16 or float32.");
  convert::check_frame(format(false), shape.width, shape.height);
  extent_ = extent_of("The frames", data, element_size(),
                      {{"frame", shape.n_frames, shape.frame_stride},
                       {"channel", 3, shape.channel_stride},
                       {"row", static_cast<uint64_t>(shape.height), shape.row_stride},
                       {"column", static_cast<uint64_t>(shape.width), shape.column_stride}});
}

int Frames::element_size() const {
  return static_cast<int>(format(false).bits / 8);
}

const GstVideoFormatInfo& Frames::format(bool interleaved) const {
  if (shape_.type == GST_GPU_DATA_TYPE_UINT8)
    return *gst_video_format_get_info(interleaved ? GST_VIDEO_FORMAT_RGB : GST_VIDEO_FORMAT_RGBP);
  return convert::tensor_format(shape_.type == GST_GPU_DATA_TYPE_FLOAT16 ? "float16" : "float32",
                                interleaved);
}

Frames Frames::part(guint first, guint count) const {
  GstGpuFrames shape = shape_;
  shape.n_frames = count;
  return {shape, data_ + first * shape_.frame_stride};
}

Frames Frames::moved_to(const uint8_t* copy) const {
  return {shape_, copy + (data_ - extent_.data())};
}

std::optional<cuda::FrameView> Frames::view(guint index) const {
  const int64_t element = element_size();
  const bool interleaved = shape_.channel_stride == element && shape_.column_stride == 3 * element;
  if (!interleaved && shape_.column_stride != element) return std::nullopt;
  if (shape_.row_stride < shape_.width * shape_.column_stride || shape_.row_stride > G_MAXINT ||
      shape_.row_stride * shape_.height > G_MAXINT || shape_.row_stride % element != 0) {
    return std::nullopt;
  }
  cuda::FrameView view{&format(interleaved), shape_.width, shape_.height};
  // The caps of such a tensor would mean a planar one.
  if (interleaved && convert::is_tensor(*view.format) && shape_.height == 3) return std::nullopt;
  for (unsigned plane = 0; plane < view.format->n_planes; ++plane) {
    view.planes.at(plane) =
        const_cast<uint8_t*>(data_) + index * shape_.frame_stride + plane * shape_.channel_stride;
    view.strides.at(plane) = static_cast<int>(shape_.row_stride);
  }
  return view;
}

cuda::FrameView Frames::gather(guint index, Bytes& bytes) const {
  cuda::FrameView view{&format(false), shape_.width, shape_.height};
  bytes.resize(packed_size(view));
  view = packed_at(bytes.data(), view);
  const auto copy_row = element_size() == 1   ? gather_row<1>
                        : element_size() == 2 ? gather_row<2>
                                              : gather_row<4>;
  for (ptrdiff_t y = 0; y < shape_.height; ++y) {
    const uint8_t* row = data_ + index * shape_.frame_stride + y * shape_.row_stride;
    for (int plane = 0; plane < 3; ++plane) {
      copy_row(row + plane * shape_.channel_stride, shape_.column_stride, shape_.width,
               view.planes.at(plane) + y * view.strides.at(plane));
    }
  }
  return view;
}

}  // namespace gstgpu::writer
