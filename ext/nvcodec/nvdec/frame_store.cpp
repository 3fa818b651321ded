#include "frame_store.h"

#include "gst/gpu/cuda/blocks.h"
#include "gst/gpu/cuda/device_bytes.h"

namespace gstgpu::nvdec {
namespace {

// Parallel decoding runs hundreds of frames ahead. Only this many come from a ring, because each
// process that receives the ring's frames has to import every one of them.
constexpr size_t kMaxRingFrames = 32;

// Returns the layout of NVDEC's surface if it differs from `format`, and nothing if a plain copy
// will do. GStreamer has no formats for NVDEC's 4:4:4 with the samples in the high bits, and its
// CUDA elements have none for interleaved 4:2:2 chroma.
std::optional<GstVideoFormatInfo> surface_layout_of(GstVideoFormatInfo format) {
  const bool subsampled = format.w_sub[1] > 0;
  if (format.n_planes == 2 || (format.depth[0] == 8 && !subsampled)) return std::nullopt;
  const int bytes = format.pixel_stride[0];
  std::fill_n(format.shift, 3, 8 * bytes - format.depth[0]);
  if (subsampled) {
    format.n_planes = 2;
    format.plane[2] = 1;
    format.poffset[2] = bytes;
    format.pixel_stride[1] = format.pixel_stride[2] = 2 * bytes;
  }
  return format;
}

}  // namespace

const std::shared_ptr<cuda::Stream>& FrameStore::stream() {
  if (!stream_) stream_ = cuda::Stream::create_shared(gpu_.context());
  return stream_;
}

size_t FrameStore::frame_bytes(const PictureFormat& format) {
  return cuda::footprint_of(cuda::device_layout(format.info()).size);
}

MemoryRef FrameStore::acquire(const PictureFormat& format, cuda::Stream& writer) {
  std::unique_lock lock(mutex_);
  if (const auto ring = ring_; ring && have_same_format_and_size(ring->layout(), format.info()) &&
                               ring->slots().can_acquire_within(kMaxRingFrames)) {
    lock.unlock();
    return cuda::acquire_to_write(ring->slots(), writer);
  }
  if (!pool_ || format != format_) {
    GPU_DEBUG(log_, "new pool for %s frames of %dx%d, %zu KiB each",
              gst_video_format_to_string(format.format), format.width, format.height,
              frame_bytes(format) >> 10);
    format_ = format;
    pool_ = std::make_shared<cuda::DevicePool>(stream(), format.info());
  }
  const auto pool = pool_;
  lock.unlock();
  return pool->acquire(writer);
}

void FrameStore::fill(GstMemory* frame, const Decoder::Mapping& picture, const Rect& corner,
                      cuda::Stream& writer) {
  const cuda::FrameView to = cuda::FrameView::of(frame, GST_MAP_WRITE);
  const auto stored = surface_layout_of(*to.format);
  const GstVideoFormatInfo& format = stored ? *stored : *to.format;
  cuda::FrameView from = to;
  from.format = &format;
  for (int plane = 0; std::cmp_less(plane, format.n_planes); ++plane) {
    from.strides.at(plane) = picture.pitch();
    from.planes.at(plane) = picture.plane(plane) +
                            ptrdiff_t{corner.y >> format.h_sub[plane]} * picture.pitch() +
                            ptrdiff_t{corner.x >> format.w_sub[plane]} * format.pixel_stride[plane];
  }
  stored ? unpack(from, to, writer) : cuda::copy_frame(from, to, writer);
  stream_of(frame)->enqueue_wait(writer.signal());
}

MemoryRef FrameStore::upload(const GstVideoFrame& picture) {
  std::unique_lock lock(mutex_);
  const auto writer = stream();
  lock.unlock();
  MemoryRef frame =
      acquire({picture.info.finfo->format, picture.info.width, picture.info.height}, *writer);
  cuda::copy_frame(cuda::FrameView::of(picture), cuda::FrameView::of(frame.get(), GST_MAP_WRITE),
                   *writer);
  stream_of(frame.get())->enqueue_wait(writer->signal());
  return frame;
}

void FrameStore::unpack(const cuda::FrameView& from, const cuda::FrameView& to,
                        cuda::Stream& writer) {
  const PictureFormat format{to.format->format, to.width, to.height};
  const std::scoped_lock lock(mutex_);
  if (!plan_ || format != planned_) {
    const GstVideoInfo output = format.info();
    GstVideoInfo input = output;
    input.finfo = from.format;
    plan_ = convert::Plan(input, {0, 0, to.width, to.height}, false, output, {}, log_);
    planned_ = format;
    GPU_INFO(log_, "a kernel unpacks the pictures, as NVDEC has another layout than %s",
             to.format->name);
  }
  if (!kernels_) kernels_.emplace(gpu_.context());
  // The plan neither scales nor moves chroma, so it needs no filter tables.
  kernels_->launch(plan_->launches(from.for_kernels(), to.for_kernels(), nullptr).at(0), writer);
}

void FrameStore::use_stream(cuda::SharedStreamRef stream) {
  const std::scoped_lock lock(mutex_);
  if (stream_ && stream.get() == stream_->shared()) return;
  GPU_DEBUG(log_, "frames will carry downstream's CUDA stream");
  stream_ = cuda::Stream::create_shared(gpu_.context(), std::move(stream));
  pool_.reset();
}

void FrameStore::use_ring(std::shared_ptr<Ring> ring) {
  const std::scoped_lock lock(mutex_);
  ring_ = ring && cuda::upstream_allocates(ring->layout()) ? std::move(ring) : nullptr;
  if (ring_) GPU_INFO(log_, "up to %zu frames will come from downstream's ring", kMaxRingFrames);
}

void FrameStore::trim() {
  const std::scoped_lock lock(mutex_);
  pool_.reset();
}

std::shared_ptr<cuda::Stream> FrameStore::stream_of(GstMemory* frame) {
  GstCudaStream* carried = gst_cuda_memory_get_stream(GST_CUDA_MEMORY_CAST(frame));
  const std::scoped_lock lock(mutex_);
  if (stream_ && carried == stream_->shared()) return stream_;
  return cuda::Stream::create_shared(gpu_.context(), cuda::SharedStreamRef::share(carried));
}

}  // namespace gstgpu::nvdec
