#include "gst/gpu/cuda/device_bytes.h"

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/cuda/surface.h"
#include "gst/gpu/pool/host_pool.h"

namespace gstgpu::cuda {
namespace {

bool upstream_knows(const GstVideoFormatInfo& format) {
  constexpr const char* kUnknown[] = {
      "NV16",    "NV61",   "NV24", "A420", "YVYU",   "Y210",      "Y212_LE", "AYUV",      "Y410",
      "Y412_LE", "AYUV64", "xRGB", "xBGR", "ARGB64", "RGBA64_LE", "GRAY8",   "GRAY16_LE", nullptr};
  return !convert::is_tensor(format) && !g_strv_contains(kUnknown, format.name);
}

// Replaces upstream's mem_copy, which would pad the memory and so move the planes of the memories
// after it.
GstMemory* copy_bytes(GstMemory* memory, gssize offset, gssize size) noexcept {
  try {
    GstCudaMemory* cuda = GST_CUDA_MEMORY_CAST(memory);
    const auto stream = Stream::create_shared(
        ContextRef::share(cuda->context), SharedStreamRef::share(gst_cuda_memory_get_stream(cuda)));
    const GstVideoInfo row = row_of_bytes(size < 0 ? memory->size - offset : size);
    MemoryRef copy = allocate_device_bytes(*stream, row.size);
    const FrameView to = FrameView::of(copy.get(), GST_MAP_WRITE);
    FrameView from = to;
    from.planes[0] = FrameView::of(memory, GST_MAP_READ).planes[0] + offset;
    copy_frame(from, to, *stream);
    stream->signal().wait();
    if (row.size == memory->size) GST_CUDA_MEMORY_CAST(copy.get())->info = cuda->info;
    return copy.release();
  } catch (const std::exception& error) {
    // A memory can outlive its element, so this names none.
    GPU_ERROR(Log(), "%s", error.what());
    return nullptr;
  }
}

GstCudaAllocator* allocator() {
  static GstCudaAllocator* const instance = [] {
    auto* made = GST_ALLOCATOR(gst_object_ref_sink(g_object_new(GST_TYPE_CUDA_ALLOCATOR, nullptr)));
    made->mem_copy = copy_bytes;
    GST_OBJECT_FLAG_SET(made, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    return GST_CUDA_ALLOCATOR(made);
  }();
  return instance;
}

}  // namespace

GstVideoInfo row_of_bytes(size_t size) {
  if (size > G_MAXINT)
    throw Error(Cause::Unsupported, "A frame in CUDA memory has to be under 2 GiB.");
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_GRAY8, 1, 1);
  info.width = info.stride[0] = static_cast<int>(info.size = size);
  return info;
}

GstVideoInfo device_layout(GstVideoInfo info) {
  if (convert::is_tensor(*info.finfo)) return info;
  constexpr int kTextureAlignment = 512;
  const FrameView shape{info.finfo, info.width, info.height};
  const int widest = *std::max_element(info.stride, info.stride + info.finfo->n_planes);
  const int pitch = GST_ROUND_UP_N(widest, kTextureAlignment);
  info.size = 0;
  for (unsigned plane = 0; plane < info.finfo->n_planes; ++plane) {
    info.stride[plane] = pitch;
    info.offset[plane] = std::exchange(info.size, info.size + pitch * shape.rows(plane));
  }
  return info;
}

MemoryRef wrap_device_bytes(const Stream& stream, std::span<uint8_t> bytes,
                            std::shared_ptr<void> owner) {
  const GstVideoInfo info = row_of_bytes(bytes.size());
  return MemoryRef(gst_cuda_allocator_alloc_wrapped(
      allocator(), stream.context().get(), stream.shared(), &info,
      reinterpret_cast<CUdeviceptr>(bytes.data()), new std::shared_ptr<void>(std::move(owner)),
      [](gpointer held) { delete static_cast<std::shared_ptr<void>*>(held); }));
}

MemoryRef allocate_device_bytes(const Stream& stream, size_t size) {
  const auto surface = std::make_shared<Surface>(stream.context(), row_of_bytes(size));
  return wrap_device_bytes(stream, {surface->view().planes[0], size}, surface);
}

void describe_to_upstream(GstMemory* device_bytes, const GstVideoInfo& layout) {
  if (upstream_knows(*layout.finfo)) GST_CUDA_MEMORY_CAST(device_bytes)->info = layout;
}

// Upstream's allocator gives NV21 of odd height a row too few.
bool upstream_allocates(const GstVideoInfo& info) {
  if (!GST_CHECK_VERSION(1, 26, 0) && GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_VUYA)
    return false;
  return upstream_knows(*info.finfo) &&
         (GST_VIDEO_INFO_FORMAT(&info) != GST_VIDEO_FORMAT_NV21 || info.height % 2 == 0);
}

void add_own_device_pool(GstQuery* query, const Stream& on, GstCaps* caps, guint min_buffers,
                         GstVideoInfo info) {
  info = device_layout(info);
  const auto stream = Stream::create_shared(on.context(), SharedStreamRef::share(on.shared()));
  // One frame is allocated now in order to throw with the reason, which a pool cannot report.
  allocate_device_bytes(*stream, info.size);
  add_fixed_pool(query, caps, min_buffers, info, [=](size_t size) {
    MemoryRef memory = allocate_device_bytes(*stream, size);
    describe_to_upstream(memory.get(), info);
    return memory;
  });
}

}  // namespace gstgpu::cuda
