// The functions of gstgpucuda.h.
#include "gst/gpu/api/cuda_arguments.h"
#include "gst/gpu/convert/formats.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/cuda/device_bytes.h"
#include "gst/gpu/cuda/mapped_picture.h"
#include "gst/gpu/gstgpucuda.h"
#include "gst/gpu/pool/host_pool.h"

namespace gstgpu::cuda {
namespace {

// Stands for the application's memory while any plane of it is in a buffer. The destructor waits
// for the GPU and then notifies the application.
struct ForeignMemory {
  ForeignMemory(gpointer user_data, GDestroyNotify notify) : user_data(user_data), notify(notify) {}
  ForeignMemory(const ForeignMemory&) = delete;
  ForeignMemory& operator=(const ForeignMemory&) = delete;
  ~ForeignMemory() {
    if (stream) stream->finish();
    if (notify) notify(user_data);
  }

  gpointer user_data;
  GDestroyNotify notify;
  // This is our own stream, which waits for the application's. GstCudaMemory cannot carry a stream
  // that it does not own.
  std::shared_ptr<Stream> stream;
};

BufferRef wrap(const std::shared_ptr<ForeignMemory>& foreign, GstContext* context,
               GstVideoInfo info, const gpointer* planes, const gint* strides, gpointer writer) {
  const ContextRef cuda = context_in(context);
  foreign->stream = Stream::create_shared(cuda);
  foreign->stream->enqueue_wait(Stream::borrow(cuda, static_cast<CUstream>(writer))->signal());
  const FrameView shape{info.finfo, info.width, info.height};
  std::vector<std::span<uint8_t>> spans;
  info.size = 0;
  for (unsigned plane = 0; plane < info.finfo->n_planes; ++plane) {
    const auto row = static_cast<int>(shape.row_bytes(plane));
    const int stride = strides ? strides[plane] : row;
    if (stride < row || (stride > row && convert::is_tensor(*info.finfo))) {
      throw Error(Cause::Settings,
                  "Plane " + std::to_string(plane) + " has rows of " + std::to_string(row) +
                      " bytes, and cannot have a stride of " + std::to_string(stride) + ".");
    }
    auto* start = static_cast<uint8_t*>(planes[plane]);
    const size_t size = (shape.rows(plane) - 1) * stride + row;
    check_accessible(cuda, {start, size}, "Plane " + std::to_string(plane));
    // Adjacent planes are merged, because upstream's elements take a frame only as one memory.
    const size_t gap = plane > 0 ? info.stride[plane - 1] - shape.row_bytes(plane - 1) : 0;
    if (plane > 0 && start == spans.back().data() + spans.back().size() + gap) {
      spans.back() = {spans.back().data(), start + size};
      info.size += gap;
    } else {
      spans.emplace_back(start, size);
    }
    info.stride[plane] = stride;
    info.offset[plane] = std::exchange(info.size, info.size + size);
  }
  BufferRef buffer;
  for (const std::span<uint8_t> bytes : spans) {
    MemoryRef memory = wrap_device_bytes(*foreign->stream, bytes, foreign);
    if (spans.size() == 1) describe_to_upstream(memory.get(), info);
    GST_MINI_OBJECT_FLAG_SET(memory.get(), GST_MEMORY_FLAG_READONLY);
    GST_MINI_OBJECT_FLAG_SET(memory.get(), GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
    if (buffer) {
      gst_buffer_append_memory(buffer.get(), memory.release());
    } else {
      buffer = buffer_with_layout(std::move(memory), info);
    }
  }
  return buffer;
}

// A buffer that the application reads on a stream of its own.
class MappedCudaFrame {
 public:
  MappedCudaFrame(const ContextRef& context, GstBuffer* buffer, const GstVideoInfo& info,
                  CUstream stream)
      : buffer_(BufferRef::share(buffer)), reader_(Stream::borrow(context, stream)) {
    // The memory's context is checked first, since mapping foreign memory would download it.
    GstMemory* first =
        gst_buffer_n_memory(buffer) > 0 ? gst_buffer_peek_memory(buffer, 0) : nullptr;
    if (first && gst_is_cuda_memory(first) && GST_CUDA_MEMORY_CAST(first)->context == context.get())
      picture_.emplace(info, buffer, GST_MAP_READ, context);
    if (!picture_ || !picture_->view().on_device) {
      throw Error(Cause::Settings,
                  "The buffer is not CUDA memory of this context. Set the context on the pipeline "
                  "before it starts, and ask for caps with memory:CUDAMemory.");
    }
    view = picture_->view();
    memories_ = picture_->memories();
    for (GstCudaMemory* memory : memories_) WriterWatch().enqueue_wait(*reader_, memory);
  }

  // Orders the memory's next use after the application's reads. The next user works on the memory's
  // own stream, or, if it has none, assumes that the memory is idle.
  void finish() {
    const Fence read = reader_->signal();
    for (GstCudaMemory* memory : memories_) {
      GstCudaStream* stream = gst_cuda_memory_get_stream(memory);
      if (!stream) return read.wait();
      Stream::create_shared(reader_->context(), SharedStreamRef::share(stream))->enqueue_wait(read);
      GST_MINI_OBJECT_FLAG_SET(memory, GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
    }
  }

  FrameView view;

 private:
  BufferRef buffer_;
  std::shared_ptr<Stream> reader_;
  std::optional<MappedPicture> picture_;
  std::vector<GstCudaMemory*> memories_;
};

}  // namespace
}  // namespace gstgpu::cuda

using namespace gstgpu;
using namespace gstgpu::cuda;

GstContext* gst_gpu_cuda_context_new_primary(gint device, GError** error) {
  return or_error<GstContext*>(
      error, nullptr, [&] { return gst_context_new_cuda_context(primary_context(device).get()); });
}

GstBuffer* gst_gpu_wrap_cuda_frame(GstContext* context, const GstCaps* caps, const gpointer* planes,
                                   const gint* strides, gpointer stream, gpointer user_data,
                                   GDestroyNotify notify, GError** error) {
  return or_error<GstBuffer*>(error, nullptr, [&] {
    const auto foreign = std::make_shared<ForeignMemory>(user_data, notify);
    if (!caps || !planes) throw Error(Cause::Settings, "A frame needs caps and planes.");
    return wrap(foreign, context, convert::info_of(caps), planes, strides, stream).release();
  });
}

GstBuffer* gst_gpu_wrap_cuda_planes(GstContext* context, const GstCaps* caps, const guint64* planes,
                                    guint n_planes, const gint* strides, guint n_strides,
                                    guint64 stream, GstGpuReleaseFunc release, gpointer user_data,
                                    GError** error) {
  return or_error<GstBuffer*>(error, nullptr, [&] {
    const auto foreign = std::make_shared<ForeignMemory>(user_data, release);
    if (!caps) throw Error(Cause::Settings, "A frame needs caps and planes.");
    const GstVideoInfo info = convert::info_of(caps);
    if (n_planes != info.finfo->n_planes || (n_strides != 0 && n_strides != n_planes)) {
      throw Error(Cause::Settings, "These caps need " + std::to_string(info.finfo->n_planes) +
                                       " planes, and as many strides or none.");
    }
    const auto pointer = [](guint64 number) { return reinterpret_cast<gpointer>(number); };
    std::array<gpointer, GST_VIDEO_MAX_PLANES> starts{};
    std::transform(planes, planes + n_planes, starts.begin(), pointer);
    return wrap(foreign, context, info, starts.data(), n_strides != 0 ? strides : nullptr,
                pointer(stream))
        .release();
  });
}

gboolean gst_gpu_cuda_frame_map(GstGpuCudaFrame* frame, GstContext* context, const GstCaps* caps,
                                GstBuffer* buffer, gpointer stream, GError** error) {
  return or_error(error, FALSE, [&] {
    if (!frame || !caps || !buffer)
      throw Error(Cause::Settings, "A frame needs caps and a buffer.");
    *frame = {};
    auto mapped = std::make_unique<MappedCudaFrame>(context_in(context), buffer,
                                                    convert::batch_info_of(caps).frame,
                                                    static_cast<CUstream>(stream));
    frame->width = mapped->view.width;
    frame->height = mapped->view.height;
    std::ranges::copy(mapped->view.planes, frame->planes);
    std::ranges::copy(mapped->view.strides, frame->strides);
    frame->reserved[0] = mapped.release();
    return TRUE;
  });
}

guint64 gst_gpu_cuda_frame_get_plane(const GstGpuCudaFrame* frame, guint plane) {
  g_return_val_if_fail(frame, 0);
  return plane < std::size(frame->planes) ? reinterpret_cast<guintptr>(frame->planes[plane]) : 0;
}

void gst_gpu_cuda_frame_unmap(GstGpuCudaFrame* frame) {
  const std::unique_ptr<MappedCudaFrame> mapped(
      static_cast<MappedCudaFrame*>(std::exchange(*frame, {}).reserved[0]));
  // A failed device reads nothing more, and the pipeline reports it.
  or_error(nullptr, false, [&] {
    if (mapped) mapped->finish();
    return true;
  });
}
