#pragma once

#include <deque>
#include <vector>

#include "gst/gpu/cuda/context.h"
#include "gst/gpu/sync/fence.h"

namespace gstgpu::cuda {

using SharedStreamRef = MiniRef<GstCudaStream>;

// A CUDA stream as a timeline: each signal() records an event and numbers it.
class Stream final : public Timeline, public std::enable_shared_from_this<Stream> {
  struct Key {};

 public:
  // For work that other elements never see. It does not wait for the default stream.
  static std::shared_ptr<Stream> create_private(const ContextRef& context);
  // One that CUDA memory can carry to other elements: `stream`, or else a new one.
  static std::shared_ptr<Stream> create_shared(const ContextRef& context,
                                               SharedStreamRef stream = {});
  // The application's, which it keeps.
  static std::shared_ptr<Stream> borrow(const ContextRef& context, CUstream handle);

  Stream(Key /*key*/, ContextRef context, CUstream handle, SharedStreamRef shared);
  ~Stream() override;

  const ContextRef& context() const { return context_; }
  CUstream handle() const { return handle_; }
  // Null for a private stream.
  GstCudaStream* shared() const { return shared_.get(); }

  // The point after all the work queued so far.
  Fence signal();
  // The same, but the default fence if no work is left, which spares a later wait.
  Fence pending();
  // Waits for it, before what it uses is destroyed. A failed device uses nothing any more.
  void finish() noexcept;
  // Makes later work wait for `fence`: on the GPU if it is a CUDA fence, else by waiting here.
  void enqueue_wait(const Fence& fence);

  bool reached(uint64_t value) override;
  void wait(uint64_t value) override;

 private:
  using Event = std::shared_ptr<CUevent_st>;

  // Null when `value` is known to be reached.
  Event event_of(uint64_t value);
  Event recycle_or_create_event();

  ContextRef context_;
  CUstream handle_;
  SharedStreamRef shared_;
  bool owns_handle_ = false;
  std::mutex mutex_;
  uint64_t reached_ = 0;
  std::deque<Event> recorded_;  // for reached_ + 1 onwards
};

// Orders the reading of CUDA memory behind the stream that writes it, on the GPU.
class WriterWatch {
 public:
  // Call it after mapping `input`, since that may start an upload.
  void enqueue_wait(Stream& reader, GstCudaMemory* input);

 private:
  std::shared_ptr<Stream> writer_;
};

// The stream of a CUDA pool in an allocation query, if there is one on `context`.
SharedStreamRef proposed_stream(GstQuery* allocation, const ContextRef& context);

}  // namespace gstgpu::cuda
