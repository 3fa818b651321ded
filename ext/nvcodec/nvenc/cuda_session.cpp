#include "cuda_session.h"

#include <algorithm>
#include <map>

namespace gstgpu::nvenc {
namespace {

// A wide decode can bring hundreds of buffers. NVIDIA documents no limit, but FFmpeg and
// GStreamer's own elements register no more than this, so drivers have met no more.
constexpr size_t kMaxRegistrations = 64;

// NVENC reads 10-bit samples from the top of 16-bit words. GStreamer's only such format is P010, so
// this describes the others.
GstVideoFormatInfo msb_aligned_10_bit(GstVideoFormat like, unsigned chroma_row_shift) {
  GstVideoFormatInfo format = *gst_video_format_get_info(like);
  std::fill_n(format.depth, 3, 10);
  std::fill_n(format.shift, 3, 6);
  format.h_sub[1] = format.h_sub[2] = chroma_row_shift;
  return format;
}

bool has_half_pitch_chroma(const GstVideoFormatInfo& format) {
  return format.format == GST_VIDEO_FORMAT_I420 || format.format == GST_VIDEO_FORMAT_YV12;
}

const GstVideoFormatInfo* surface_format(Sampling sampling, const GstVideoFormatInfo& input) {
  static const GstVideoFormatInfo p210 = msb_aligned_10_bit(GST_VIDEO_FORMAT_P010_10LE, 0);
  static const GstVideoFormatInfo yuv = msb_aligned_10_bit(GST_VIDEO_FORMAT_Y444_16LE, 0);
  static const GstVideoFormatInfo gbr = msb_aligned_10_bit(GST_VIDEO_FORMAT_GBR_16LE, 0);
  const bool deep = sampling.depth > 8;
  const bool rgb = GST_VIDEO_FORMAT_INFO_IS_RGB(&input);
  if (sampling.chroma == Chroma::C420) {
    if (!deep && has_half_pitch_chroma(input)) return &input;
    return gst_video_format_get_info(deep ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12);
  }
  if (sampling.chroma == Chroma::C422) {
    return deep ? &p210 : gst_video_format_get_info(GST_VIDEO_FORMAT_NV16);
  }
  if (!deep) return gst_video_format_get_info(rgb ? GST_VIDEO_FORMAT_GBR : GST_VIDEO_FORMAT_Y444);
  // NVENC reads the top 10 bits of 16-bit samples, so they need no conversion.
  if (input.depth[0] == 16) return &input;
  return rgb ? &gbr : &yuv;
}

GstVideoInfo surface_info(const encoder::Configuration& configuration) {
  GstVideoInfo info = configuration.input;
  info.finfo = surface_format(configuration.plan.sampling, *info.finfo);
  if (GST_VIDEO_INFO_IS_RGB(&configuration.input) && !GST_VIDEO_INFO_IS_RGB(&info)) {
    info.colorimetry = configuration.colorimetry;
    info.chroma_site = configuration.chroma_site;
  }
  return info;
}

NV_ENC_BUFFER_FORMAT nvenc_format_of(const GstVideoFormatInfo& surface, Sampling sampling) {
  if (!has_half_pitch_chroma(surface)) return buffer_format_of(sampling);
  return surface.format == GST_VIDEO_FORMAT_I420 ? NV_ENC_BUFFER_FORMAT_IYUV
                                                 : NV_ENC_BUFFER_FORMAT_YV12;
}

// Returns where NVENC expects the planes of `frame`, given only the first one's address and pitch.
cuda::FrameView as_nvenc_reads(cuda::FrameView frame) {
  for (unsigned plane = 1; plane < frame.format->n_planes; ++plane) {
    frame.strides[plane] = frame.strides[0] / (has_half_pitch_chroma(*frame.format) ? 2 : 1);
    frame.planes[plane] =
        frame.planes[plane - 1] + frame.rows(plane - 1) * frame.strides[plane - 1];
  }
  return frame;
}

bool has_nvenc_layout(const cuda::FrameView& frame) {
  const cuda::FrameView expected = as_nvenc_reads(frame);
  return frame.planes == expected.planes && frame.strides == expected.strides &&
         frame.strides[0] % 4 == 0;
}

}  // namespace

// The input memory that is registered with NVENC. The session and each memory share this, because
// either may end first, on any thread.
struct CudaSession::Registrations {
  struct Entry {
    const uint8_t* address;
    int pitch;
    // Null if NVENC refused it.
    std::unique_ptr<Engine::Resource> resource;
  };
  // Unregisters a memory when that is freed. The memory owns its hook, and destroys it with the
  // context current, before it frees its bytes.
  struct MemoryHook {
    std::shared_ptr<Registrations> registrations;
    GstCudaMemory* memory;

    static void destroy(gpointer data) {
      const std::unique_ptr<MemoryHook> hook(static_cast<MemoryHook*>(data));
      const std::scoped_lock lock(hook->registrations->mutex);
      hook->registrations->entries.erase(hook->memory);
    }
  };

  std::mutex mutex;
  std::map<GstCudaMemory*, Entry> entries;
};

// A surface of our own, registered with NVENC. It is free while only `staging_` refers to it.
struct CudaSession::Staging {
  Staging(Engine& engine, const cuda::ContextRef& context, const GstVideoInfo& info)
      : surface(context, info),
        view(as_nvenc_reads(surface.view())),
        resource(engine, view.planes[0], view.strides[0]) {}

  cuda::Surface surface;
  cuda::FrameView view;
  Engine::Resource resource;
};

CudaSession::CudaSession(Log log, std::shared_ptr<cuda::Stream> stream, gint64 token,
                         const encoder::Configuration& configuration, const Options& options,
                         encoder::Warnings& warnings)
    : log_(log),
      stream_(std::move(stream)),
      token_(token),
      coded_size_(configuration.plan.size),
      input_(configuration.input),
      surface_(surface_info(configuration)),
      converter_(input_, surface_, log),
      registrations_(std::make_shared<Registrations>()) {
  const cuda::ContextScope scope(stream_->context());
  engine_ = std::make_unique<Engine>(
      make_cuda_port(log, gst_cuda_context_get_handle(stream_->context().get()), stream_->handle(),
                     nvenc_format_of(*surface_.finfo, configuration.plan.sampling)),
      configuration.plan, configuration.device, options, warnings);
}

CudaSession::~CudaSession() {
  const cuda::ContextScope scope(stream_->context());
  stream_->finish();
  engine_->abandon();
  staging_.clear();
  {
    const std::scoped_lock lock(registrations_->mutex);
    registrations_->entries.clear();
  }
  engine_.reset();
}

Engine::Resource* CudaSession::must_copy(const char* reason) {
  if (std::exchange(last_copy_reason_, reason) != reason)
    GPU_INFO(log_, "copying the input, because %s", reason);
  return nullptr;
}

Engine::Resource* CudaSession::register_once(GstCudaMemory* memory, const cuda::FrameView& frame) {
  {
    const std::scoped_lock lock(registrations_->mutex);
    if (const auto found = registrations_->entries.find(memory);
        found != registrations_->entries.end()) {
      // Another buffer's video meta may see the same memory differently.
      const Registrations::Entry& entry = found->second;
      if (entry.address != frame.planes[0] || entry.pitch != frame.strides[0])
        return must_copy("its memory is registered with another offset or pitch");
      return entry.resource ? entry.resource.get() : must_copy("NVENC has refused its memory");
    }
    // Each picture in flight may need a staging surface, which is registered too.
    if (registrations_->entries.size() + pacing().capacity >= kMaxRegistrations)
      return must_copy("NVENC has too many other buffers registered");
  }
  Registrations::Entry entry{frame.planes[0], frame.strides[0], nullptr};
  try {
    entry.resource = std::make_unique<Engine::Resource>(*engine_, frame.planes[0], entry.pitch);
  } catch (const Error& error) {
    // NVENC refuses stream-ordered memory, for example, and there is no way to know beforehand.
    GPU_INFO(log_, "copying the input: %s", error.what());
  }
  gst_cuda_memory_set_token_data(memory, token_,
                                 new Registrations::MemoryHook{registrations_, memory},
                                 Registrations::MemoryHook::destroy);
  const std::scoped_lock lock(registrations_->mutex);
  return registrations_->entries.emplace(memory, std::move(entry)).first->second.resource.get();
}

Engine::Resource* CudaSession::resource_in_place(GstBuffer* buffer) {
  if (coded_size_ != Size{input_.width, input_.height}) return must_copy("its size is odd");
  const std::optional<cuda::FrameView> frame = converter_.in_place(buffer, *stream_);
  if (!frame) {
    return must_copy(converter_.is_copy() ? "it is not in CUDA memory of our context, or is cropped"
                                          : "NVENC does not read its format");
  }
  if (!has_nvenc_layout(*frame))
    return must_copy("its planes are not contiguous, or NVENC does not take their pitches");
  return register_once(cuda::cuda_memory_of(buffer), *frame);
}

std::shared_ptr<CudaSession::Staging> CudaSession::stage(GstBuffer* buffer) {
  auto free = std::ranges::find(staging_, 1, &std::shared_ptr<Staging>::use_count);
  if (free == staging_.end()) {
    GPU_DEBUG(log_, "allocating staging surface %zu", staging_.size());
    GstVideoInfo padded = surface_;
    padded.width = coded_size_.width;
    padded.height = coded_size_.height;
    free = staging_.insert(free, std::make_shared<Staging>(*engine_, stream_->context(), padded));
  }
  const cuda::FrameView& whole = (*free)->view;
  cuda::FrameView picture = whole;
  picture.width = input_.width;
  picture.height = input_.height;
  converter_.convert(buffer, picture, stream_);
  cuda::repeat_edges(whole, input_.width, input_.height, *stream_);
  return *free;
}

CudaSession::SubmitResult CudaSession::submit(encoder::InputPicture picture) {
  const cuda::ContextScope scope(stream_->context());
  Engine::Resource* in_place = resource_in_place(picture.buffer.get());
  const std::shared_ptr<Staging> staged = in_place ? nullptr : stage(picture.buffer.get());
  // The copy is only queued, so the buffer is held in either case.
  auto owner = std::make_shared<std::pair<BufferRef, std::shared_ptr<Staging>>>(
      std::move(picture.buffer), staged);
  return {engine_->submit({picture.id, in_place ? in_place : &staged->resource, std::move(owner),
                           picture.key, std::move(picture.qp_offsets)}),
          !in_place};
}

unsigned CudaSession::flush() {
  const cuda::ContextScope scope(stream_->context());
  return engine_->flush();
}

void CudaSession::collect(const std::function<void(const encoder::EncodedPicture&)>& receive) {
  const cuda::ContextScope scope(stream_->context());
  engine_->collect(receive);
}

bool CudaSession::change_rate(const encoder::Rate& rate, encoder::Warnings& warnings) {
  const cuda::ContextScope scope(stream_->context());
  return engine_->change_rate(rate, warnings);
}

}  // namespace gstgpu::nvenc
