#include "gst/gpu/cuda/frame_view.h"

#include "gst/gpu/core/error.h"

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

void copy_frame(const FrameView& from, const FrameView& to, Stream& stream) {
  const ContextScope scope(stream.context());
  const GstVideoFormatInfo* format = from.format;
  for (unsigned plane = 0; plane < format->n_planes; ++plane) {
    std::array<gint, GST_VIDEO_MAX_COMPONENTS> components{};
    gst_video_format_info_component(format, plane, components.data());
    const int component = components[0];

    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = from.on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.srcHost = from.planes[plane];
    copy.srcDevice = reinterpret_cast<CUdeviceptr>(from.planes[plane]);
    copy.srcPitch = from.strides[plane];
    copy.dstMemoryType = to.on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.dstHost = to.planes[plane];
    copy.dstDevice = reinterpret_cast<CUdeviceptr>(to.planes[plane]);
    copy.dstPitch = to.strides[plane];
    copy.WidthInBytes = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, component, from.width);
    copy.WidthInBytes *= format->pixel_stride[component];
    copy.Height = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, component, from.height);
    check(driver().cuMemcpy2DAsync(&copy, stream.handle()), "copy a frame");
  }
}

}  // namespace gstgpu::cuda
