#include "gst/gpu/cuda/frame_view.h"

#include <algorithm>

#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::cuda {

FrameView FrameView::of(const GstVideoFrame& frame) {
  FrameView view{frame.info.finfo, frame.info.width, frame.info.height};
  for (unsigned plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&frame); ++plane) {
    view.planes[plane] = static_cast<uint8_t*>(frame.data[plane]);
    view.strides[plane] = frame.info.stride[plane];
  }
  view.on_device = (frame.map[0].flags & GST_MAP_CUDA) != 0;
  return view;
}

FrameView FrameView::of(GstMemory* device_frame, GstMapFlags access) {
  // Mapping is also how the memory learns that its copy on the host is out of date.
  GstMapInfo map;
  if (!gst_memory_map(device_frame, &map, static_cast<GstMapFlags>(access | GST_MAP_CUDA))) {
    throw Error(Cause::Driver, "Cannot map a frame of CUDA memory.");
  }
  const GstVideoInfo& info = GST_CUDA_MEMORY_CAST(device_frame)->info;
  FrameView view{
      .format = info.finfo, .width = info.width, .height = info.height, .on_device = true};
  for (unsigned plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
    view.planes[plane] = map.data + info.offset[plane];
    view.strides[plane] = info.stride[plane];
  }
  gst_memory_unmap(device_frame, &map);
  return view;
}

size_t FrameView::row_bytes(unsigned plane) const {
  return row_bytes_of(*format, plane, width);
}

size_t FrameView::rows(unsigned plane) const {
  return rows_of(*format, plane, height);
}

std::array<convert::Plane, GST_VIDEO_MAX_PLANES> FrameView::for_kernels() const {
  std::array<convert::Plane, GST_VIDEO_MAX_PLANES> all{};
  for (unsigned plane = 0; plane < format->n_planes; ++plane) {
    all.at(plane) = {planes.at(plane), strides.at(plane), static_cast<int>(row_bytes(plane)),
                     static_cast<int>(rows(plane)), 1};
  }
  return all;
}

void copy_frame(const FrameView& from, const FrameView& to, Stream& stream) {
  const ContextScope scope(stream.context());
  for (unsigned plane = 0; plane < from.format->n_planes; ++plane) {
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = from.on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.srcHost = from.planes[plane];
    copy.srcDevice = reinterpret_cast<CUdeviceptr>(from.planes[plane]);
    copy.srcPitch = from.strides[plane];
    copy.dstMemoryType = to.on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.dstHost = to.planes[plane];
    copy.dstDevice = reinterpret_cast<CUdeviceptr>(to.planes[plane]);
    copy.dstPitch = to.strides[plane];
    copy.WidthInBytes = from.row_bytes(plane);
    copy.Height = from.rows(plane);
    check(driver().cuMemcpy2DAsync(&copy, stream.handle()), "copy a frame");
  }
}

void copy_host_frame(const FrameView& from, const FrameView& to) {
  for (unsigned plane = 0; plane < from.format->n_planes; ++plane) {
    for (size_t row = 0; row < from.rows(plane); ++row) {
      std::copy_n(from.planes[plane] + row * from.strides[plane], from.row_bytes(plane),
                  to.planes[plane] + row * to.strides[plane]);
    }
  }
}

void fill_with_zeros(std::span<uint8_t> device_bytes, Stream& stream) {
  const ContextScope scope(stream.context());
  check(driver().cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(device_bytes.data()), 0,
                                 device_bytes.size(), stream.handle()),
        "clear memory");
}

void repeat_edges(const FrameView& frame, int picture_width, int picture_height, Stream& stream) {
  // Subsampled planes already reach the edge, so this concerns luma alone.
  const auto part = [&](int x, int y, int width, int height) {
    const bool deep = frame.format->depth[0] > 8;
    FrameView view = frame;
    view.format =
        gst_video_format_get_info(deep ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_GRAY8);
    view.planes[0] += ptrdiff_t{y} * view.strides[0] + ptrdiff_t{x} * view.format->pixel_stride[0];
    view.width = width;
    view.height = height;
    return view;
  };
  if (picture_width < frame.width) {
    copy_frame(part(picture_width - 1, 0, 1, picture_height),
               part(picture_width, 0, 1, picture_height), stream);
  }
  if (picture_height < frame.height) {
    copy_frame(part(0, picture_height - 1, frame.width, 1), part(0, picture_height, frame.width, 1),
               stream);
  }
}

size_t packed_size(const FrameView& like) {
  return like.format->n_planes * like.row_bytes(0) * like.height;
}

FrameView packed_at(uint8_t* memory, FrameView like) {
  for (unsigned plane = 0; plane < like.format->n_planes; ++plane) {
    like.planes.at(plane) = memory + plane * like.row_bytes(0) * like.height;
    like.strides.at(plane) = static_cast<int>(like.row_bytes(0));
  }
  return like;
}

}  // namespace gstgpu::cuda
