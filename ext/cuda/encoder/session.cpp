#include "session.h"

#include "built_targets.h"
#include "gst/gpu/encoder/sequence_choice.h"
#include "rate_settings.h"

// The fat binary, which the build turns into C.
extern "C" const unsigned long long gst_gpu_encoder_kernels[];

namespace gstgpu::cudaenc {
namespace {

#define GST_GPU_NAME(name, Program, Argument, blocks) #name,
constexpr std::array kNames = {GST_GPU_ENCODER_KERNELS(GST_GPU_NAME)};
#undef GST_GPU_NAME

}  // namespace

cuda::KernelTargets kernel_targets() {
  return {"The kernels of gpucudaenc", GST_GPU_ENCODER_TARGETS};
}

CudaQueues::CudaQueues(const std::shared_ptr<cuda::Stream>& analysis)
    : module_(analysis->context(), gst_gpu_encoder_kernels, kernel_targets(), kNames) {
  for (auto& stream : streams_)
    stream =
        &stream == streams_.data() ? analysis : cuda::Stream::create_private(analysis->context());
}

void CudaQueues::launch(Queue queue, const Launch& launch) {
  module_.launch(static_cast<size_t>(launch.kernel),
                 {{launch.blocks(), launch.rows}, kWarpSize * kWarpsPerBlock, 0}, launch.argument,
                 *stream(queue));
}

void CudaQueues::finish() noexcept {
  for (const auto& stream : streams_) stream->finish();
}

Session::Session(const std::shared_ptr<cuda::Stream>& stream,
                 const encoder::Configuration& configuration, const StreamSetup& setup,
                 unsigned number, Log log)
    : log_(log),
      context_(stream->context()),
      input_(configuration.input),
      semi_planar_(configuration.semi_planar_input()),
      queues_(stream),
      encoder_(queues_, setup, number, log),
      memory_(context_, encoder_.device_bytes(), encoder_.host_bytes(),
              "allocate the encoder's memory"),
      converter_(input_, semi_planar_, log) {
  encoder_.use_memory(memory_.device(), memory_.host());
}

// One surface suffices, because the stream that fills it also reads it.
cuda::FrameView Session::stage(GstBuffer* buffer) {
  if (!staging_) {
    GPU_INFO(log_,
             "Copying the input to a staging surface: it is %s in %s memory, and cannot be read in "
             "place as %s on the encoder's CUDA context",
             GST_VIDEO_INFO_NAME(&input_), cuda::cuda_memory_of(buffer) ? "CUDA" : "system",
             GST_VIDEO_INFO_NAME(&semi_planar_));
    staging_.emplace(context_, semi_planar_);
  }
  const cuda::FrameView view = staging_->view();
  converter_.convert(buffer, view, queues_.stream(Queue::Analysis));
  return view;
}

Session::SubmitResult Session::submit(encoder::InputPicture picture) {
  const cuda::ContextScope scope(context_);
  GstBuffer* buffer = picture.buffer.get();
  {
    const std::scoped_lock lock(mutex_);
    inputs_[picture.id] = std::move(picture.buffer);
  }
  const std::optional<cuda::FrameView> own =
      converter_.in_place(buffer, *queues_.stream(Queue::Analysis));
  const cuda::FrameView frame = own ? *own : stage(buffer);
  const InputFrame input{{frame.planes[0], frame.planes[1]},
                         {frame.strides[0], frame.strides[1]},
                         input_.width,
                         input_.height,
                         nullptr};
  encoder_.set_metadata(picture.metadata);
  return {encoder_.submit(input, picture.key, picture.qp_offsets), !own};
}

unsigned Session::flush() {
  const cuda::ContextScope scope(context_);
  return encoder_.flush();
}

void Session::collect(const std::function<void(const encoder::EncodedPicture&)>& receive) {
  const encoder::EncodedPicture coded = [&] {
    const cuda::ContextScope scope(context_);
    return encoder_.collect();
  }();
  receive(coded);
  std::unique_lock lock(mutex_);
  const auto released_unlocked = inputs_.extract(coded.id);
  lock.unlock();
}

bool Session::change_rate(const encoder::Rate& rate, encoder::Warnings& warnings) {
  if (!encoder::level_allows(encoder_.setup().sequence, rate)) {
    GPU_INFO(log_, "The new rate needs a new session: it exceeds the stream's level");
    return false;
  }
  check_vbv_size(rate, encoder_.setup().plan.frame_rate, warnings);
  encoder_.set_rate(rate);
  return true;
}

}  // namespace gstgpu::cudaenc
