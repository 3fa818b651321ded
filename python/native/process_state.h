// The state that belongs to the whole process: GStreamer, the CUDA contexts, and what a fork has
// left of them.
#pragma once

#include "binding.h"
#include "gst/gpu/cuda/context.h"

namespace gstgpu::python {

void watch_for_forks();
// Whether Python is exiting on another thread, which waits for the calls in progress.
bool is_left_behind();

// A scope in which GStreamer is used. It starts that, and releases the GIL.
class LibraryCall {
 public:
  LibraryCall();

  bool is_interrupted() { return others_run_.is_interrupted(); }

 private:
  struct InProgress {
    InProgress();
    InProgress(const InProgress&) = delete;
    InProgress& operator=(const InProgress&) = delete;
    ~InProgress();
  };

  WithoutGil others_run_;
  InProgress in_progress_;
};

// These need a LibraryCall, and throw after a fork that CUDA has not survived.

// Starts the driver. Returns why there is no GPU, or nothing if there is one.
std::string start_cuda();
// Returns the device's primary context, which then lasts as long as the process. For a negative
// device, which is the host, it returns null.
cuda::ContextRef context_of(int device);
// The same, in the form that the C API takes.
MiniRef<GstContext> api_context_of(int device);

}  // namespace gstgpu::python
