#include "gst/gpu/cuda/converter.h"

#include "gst/gpu/core/mapped_frame.h"

namespace gstgpu::cuda {
namespace {

// The buffer's memory, if kernels on `context` can reach it. The rest is mapped for the CPU, which
// works for CUDA memory of another context too.
GstCudaMemory* device_memory(GstBuffer* buffer, const ContextRef& context) {
  GstMemory* memory =
      gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : nullptr;
  const bool ours =
      gst_is_cuda_memory(memory) && GST_CUDA_MEMORY_CAST(memory)->context == context.get();
  return ours ? GST_CUDA_MEMORY_CAST(memory) : nullptr;
}

bool has_fields(const GstVideoInfo& info, GstBuffer* buffer) {
  return info.interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
         (info.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
          GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED));
}

}  // namespace

Converter::Converter(const GstVideoInfo& from, const GstVideoInfo& to)
    : from_(from), to_(to), plan_(from, to) {}

Converter::~Converter() {
  use(nullptr);
}

// Queued work needs the kernels and the staging frames, so it ends before they change hands.
void Converter::use(const std::shared_ptr<Stream>& stream) {
  if (const auto old = std::exchange(stream_, stream); old && old != stream) old->finish();
}

void Converter::wait_for_writer(GstCudaMemory* input) {
  GstCudaStream* stream = gst_cuda_memory_get_stream(input);
  if (!stream || !GST_MEMORY_FLAG_IS_SET(input, GST_CUDA_MEMORY_TRANSFER_NEED_SYNC)) return;
  if (!writer_ || writer_->shared() != stream) {
    writer_ = Stream::create_shared(stream_->context(), SharedStreamRef::share(stream));
  }
  stream_->enqueue_wait(writer_->signal());
}

FrameView Converter::staging(MemoryRef& frame, const GstVideoInfo& info) {
  if (!frame) frame = DevicePool(stream_, info).acquire(*stream_);
  return FrameView::of(frame.get(), GST_MAP_WRITE);
}

void Converter::transform(FrameView from, const FrameView& to, bool fields) {
  if (plan_.is_copy()) return copy_frame(from, to, *stream_);
  if (!from.on_device) {
    const FrameView uploaded = staging(staged_input_, from_);
    copy_frame(from, uploaded, *stream_);
    from = uploaded;
  }
  const FrameView target = to.on_device ? to : staging(staged_output_, to_);
  if (!kernels_) kernels_.emplace(stream_->context());
  for (const Launch& launch : plan_.launches(from, target, fields)) {
    kernels_->launch(launch, *stream_);
  }
  if (!to.on_device) copy_frame(target, to, *stream_);
}

void Converter::convert(GstBuffer* input, GstBuffer* output,
                        const std::shared_ptr<Stream>& stream) {
  use(stream);
  GstCudaMemory* device_input = device_memory(input, stream->context());
  GstCudaMemory* device_output = device_memory(output, stream->context());
  const auto on_our_stream = [&](GstCudaMemory* memory) {
    return memory && gst_cuda_memory_get_stream(memory) == stream->shared();
  };

  // Mapping queues an upload of what a CPU wrote, and a CPU does not queue up behind that.
  const bool uploads =
      device_input && GST_MEMORY_FLAG_IS_SET(device_input, GST_CUDA_MEMORY_TRANSFER_NEED_UPLOAD);
  const MappedFrame from(from_, input, GST_MAP_READ | (device_input ? GST_MAP_CUDA : 0));
  const MappedFrame to(to_, output, GST_MAP_WRITE | (device_output ? GST_MAP_CUDA : 0));
  if (device_input && !on_our_stream(device_input)) wait_for_writer(device_input);
  transform(FrameView::of(*from.get()), FrameView::of(*to.get()), has_fields(from_, input));

  // Only plain system memory is sure to stay at its address once it is unmapped.
  const bool input_stays =
      device_input || (gst_buffer_n_memory(input) == 1 &&
                       gst_memory_is_type(gst_buffer_peek_memory(input, 0), GST_ALLOCATOR_SYSMEM));
  if (!on_our_stream(device_output) || !input_stays) {
    stream->signal().wait();
  } else if (!on_our_stream(device_input) || uploads) {
    // On our stream, the input's next writer would queue up behind us by itself.
    inputs_in_use_.hold(BufferRef::share(input), stream->signal());
  }
}

}  // namespace gstgpu::cuda
