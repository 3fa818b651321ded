#include "session.h"

#include <cinttypes>

#include "access_unit.h"
#include "built_targets.h"
#include "gst/gpu/encoder/sequence_choice.h"

// The fat binary, which the build turns into C.
extern "C" const unsigned long long gst_gpu_encoder_kernels[];

namespace gstgpu::cudaenc {
namespace {

#define GST_GPU_NAME(name, Program, blocks) #name,
constexpr std::array kNames = {GST_GPU_ENCODER_KERNELS(GST_GPU_NAME)};
#undef GST_GPU_NAME

}  // namespace

cuda::KernelTargets kernel_targets() {
  return {"The kernels of gpucudaenc", GST_GPU_ENCODER_TARGETS};
}

Session::Session(std::shared_ptr<cuda::Stream> stream, const encoder::Configuration& configuration,
                 const Sequence& sequence, unsigned number, Log log)
    : log_(log),
      analysis_(std::move(stream)),
      coding_(cuda::Stream::create_private(analysis_->context())),
      entropy_(cuda::Stream::create_private(analysis_->context())),
      sequence_(sequence),
      frame_rate_(configuration.plan.frame_rate),
      statistics_(configuration.plan.settings.statistics),
      input_(configuration.input),
      nv12_(configuration.semi_planar_input()),
      planner_(sequence.gop, number),
      schedule_(configuration.plan, sequence, log),
      module_(analysis_->context(), gst_gpu_encoder_kernels, kernel_targets(), kNames),
      memory_(analysis_->context(), schedule_.device_bytes(), schedule_.host_bytes(),
              "allocate the encoder's memory"),
      converter_(input_, nv12_, log) {
  schedule_.use_memory(memory_.device(), memory_.host());
}

Session::~Session() {
  for (const auto& stream : {analysis_, coding_, entropy_}) stream->finish();
}

// One surface suffices, because the stream that fills it also reads it.
cuda::FrameView Session::stage(GstBuffer* buffer) {
  if (!staging_) {
    GPU_INFO(log_,
             "Copying the input to a staging surface: it is %s in %s memory, and cannot be read in "
             "place as NV12 on the encoder's CUDA context",
             GST_VIDEO_INFO_NAME(&input_), cuda::cuda_memory_of(buffer) ? "CUDA" : "system");
    staging_.emplace(analysis_->context(), nv12_);
  }
  const cuda::FrameView view = staging_->view();
  converter_.convert(buffer, view, analysis_);
  return view;
}

void Session::launch(const std::vector<Launch>& launches, cuda::Stream& stream) {
  for (const Launch& next : launches) {
    module_.launch(static_cast<size_t>(next.kernel),
                   {{next.blocks(), 1}, kWarpSize * kWarpsPerBlock, 0}, &next.job, stream);
  }
}

Fence Session::launch(const Stages& stages) {
  launch(stages.analysis, *analysis_);
  coding_->enqueue_wait(analysis_->signal());
  if (stages.needs_prev_size) coding_->enqueue_wait(prev_done_);
  launch(stages.coding, *coding_);
  entropy_->enqueue_wait(coding_->signal());
  launch(stages.filtering, *coding_);
  launch(stages.entropy, *entropy_);
  if (statistics_ != 0) entropy_->enqueue_wait(coding_->signal());
  return prev_done_ = entropy_->signal();
}

Session::SubmitResult Session::submit(encoder::InputPicture picture) {
  const cuda::ContextScope scope(analysis_->context());
  submitting_ = std::move(picture.buffer);
  const std::optional<cuda::FrameView> own = converter_.in_place(submitting_.get(), *analysis_);
  const cuda::FrameView frame = own ? *own : stage(submitting_.get());
  const PlannedPicture planned = planner_.push(picture.id, picture.key).front();
  const Stages stages = schedule_.next(planned,
                                       {{frame.planes[0], frame.planes[1]},
                                        {frame.strides[0], frame.strides[1]},
                                        input_.width,
                                        input_.height,
                                        nullptr},
                                       picture.qp_offsets);
  const Fence done = launch(stages);

  const std::scoped_lock lock(mutex_);
  pending_.push_back({planned, stages.entropy.back().job, std::exchange(submitting_, {}), done});
  return {1, !own};
}

void Session::collect(const std::function<void(const encoder::EncodedPicture&)>& receive) {
  std::unique_lock lock(mutex_);
  // It stays in the queue until the device has finished with its input.
  const Pending& next = pending_.front();
  lock.unlock();
  next.done.wait();

  write_access_unit(schedule_.headers(), next.picture, next.job, units_);
  const PictureResult& result = *next.job.slot.host.result;
  const bool scene_change = result.intra && next.picture.type != PictureType::Idr;
  if (scene_change)
    GPU_DEBUG(log_, "Picture %" PRIu64 " is a scene change, coded as an I-picture",
              uint64_t{next.picture.id});
  encoder::EncodedPicture coded{next.picture.id, scene_change ? PictureType::I : next.picture.type,
                                units_, result.qp};
  coded.overshoots = result.overshoots;
  if (statistics_ != 0) {
    std::promise<encoder::PictureStatistics> details;
    details.set_value(details_of(next.job, statistics_));
    coded.details = details.get_future();
  }
  receive(coded);
  lock.lock();
  const BufferRef released_unlocked = std::move(pending_.front().input);
  pending_.pop_front();
  lock.unlock();
}

bool Session::change_rate(const encoder::Rate& rate, encoder::Warnings& warnings) {
  if (!encoder::level_allows(sequence_, rate)) {
    GPU_INFO(log_, "The new rate needs a new session: it exceeds the stream's level");
    return false;
  }
  check_vbv_size(rate, frame_rate_, warnings);
  schedule_.set_rate(rate);
  return true;
}

}  // namespace gstgpu::cudaenc
