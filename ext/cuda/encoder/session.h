// An encoding session of gpucudaenc: an Encoder with CUDA's streams and memory.
#pragma once

#include "encoder.h"
#include "gst/gpu/cuda/blocks.h"
#include "gst/gpu/cuda/converter.h"
#include "gst/gpu/encoder/backend.h"

namespace gstgpu::cudaenc {

cuda::KernelTargets kernel_targets();

// Each queue is a CUDA stream. Their context has to be current in the calling thread.
class CudaQueues final : public Queues {
 public:
  explicit CudaQueues(const std::shared_ptr<cuda::Stream>& analysis);

  void launch(Queue queue, const Launch& launch) override;
  Fence signal(Queue queue) override { return stream(queue)->signal(); }
  void wait(Queue queue, const Fence& fence) override { stream(queue)->enqueue_wait(fence); }

  const std::shared_ptr<cuda::Stream>& stream(Queue queue) const {
    return streams_.at(static_cast<size_t>(queue));
  }
  void finish() noexcept;

 private:
  std::array<std::shared_ptr<cuda::Stream>, kQueues> streams_;
  cuda::Module module_;
};

class Session final : public encoder::Session {
 public:
  // Input is read on `stream`. `number` counts the element's sessions.
  Session(const std::shared_ptr<cuda::Stream>& stream, const encoder::Configuration& configuration,
          const StreamSetup& setup, unsigned number, Log log);
  ~Session() override { queues_.finish(); }

  SubmitResult submit(encoder::InputPicture picture) override;
  unsigned flush() override;
  void collect(const std::function<void(const encoder::EncodedPicture&)>& receive) override;
  bool change_rate(const encoder::Rate& rate, encoder::Warnings& warnings) override;

 private:
  cuda::FrameView stage(GstBuffer* buffer);

  const Log log_;
  const cuda::ContextRef context_;
  const GstVideoInfo input_;
  const GstVideoInfo semi_planar_;
  CudaQueues queues_;
  Encoder encoder_;
  const cuda::Workspace memory_;
  cuda::Converter converter_;
  // Holds the input as NV12 or P010 in device memory, if it does not arrive so.
  std::optional<cuda::Surface> staging_;

  std::mutex mutex_;
  // The input that the device may still read, by its id.
  std::map<uint64_t, BufferRef> inputs_;
};

}  // namespace gstgpu::cudaenc
