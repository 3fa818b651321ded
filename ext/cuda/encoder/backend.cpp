#include "backend.h"

#include "rate_settings.h"
#include "session.h"

namespace gstgpu::cudaenc {
namespace {

std::string describe_device(const cuda::ContextRef& context) {
  const int device = cuda::device_of(context);
  return "CUDA device " + std::to_string(device) + " (" + cuda::device_name(device) +
         "), with a driver for " + cuda::driver_version();
}

}  // namespace

void Backend::open() {
  cuda::driver();
  shared_.open();
  if (const auto obstacle =
          kernel_targets().obstacle_on(cuda::GpuAndDriver::of(cuda::device_of(shared_.get())))) {
    shared_.close();
    throw Error(*obstacle);
  }
  stream_ = cuda::Stream::create_shared(shared_.get());
}

void Backend::close() {
  stream_.reset();
  shared_.close();
}

bool Backend::follow(GstBuffer* buffer) {
  const GstCudaMemory* memory = cuda::cuda_memory_of(buffer);
  const cuda::ContextRef context = shared_.to_follow(memory, stream_->context());
  if (!context || !kernel_targets().load_on(cuda::device_of(context))) return false;
  GPU_INFO(log_, "Moving to the input's CUDA context, on device %d, to avoid a copy",
           cuda::device_of(context));
  stream_ = cuda::Stream::create_shared(context);
  return true;
}

void Backend::propose_pool(GstQuery* query, GstCaps* caps, unsigned min_buffers) {
  cuda::add_allocation_pool(query, *stream_, caps, min_buffers);
}

Backend::StartedSession Backend::start_session(const encoder::Configuration& configuration,
                                               encoder::Warnings& warnings) {
  GPU_INFO(log_, "Starting session %u on %s", sessions_,
           describe_device(stream_->context()).c_str());
  const GstVideoInfo& input = configuration.input;
  const StreamSetup setup(configuration.plan, configuration.device, {input.width, input.height},
                          warnings);
  check_vbv_size(configuration.plan.settings.rate, configuration.plan.frame_rate, warnings);
  return {std::make_unique<Session>(stream_, configuration, setup, sessions_++, log_),
          setup.pacing};
}

unsigned Backend::max_pictures_held(const encoder::Plan& plan) const {
  return pacing_of(plan).capacity;
}

}  // namespace gstgpu::cudaenc
