// How pictures and their bits pass between NVENC and one kind of device. No GStreamer.
#pragma once

#include <memory>

#include "api.h"
#include "gst/gpu/encoder/plan.h"
#include "gst/gpu/sync/fence.h"

namespace gstgpu::nvenc {

// Submissions are numbered from zero, and share `slots` outputs in turn.
class Port {
 public:
  Port(NV_ENC_DEVICE_TYPE type, void* device) : handle(type, device) {}
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  virtual ~Port() = default;

  const Handle handle;
  // Of the input.
  NV_ENC_BUFFER_FORMAT format = NV_ENC_BUFFER_FORMAT_UNDEFINED;

  // Before and after the encoder is initialised.
  virtual void prepare(NV_ENC_INITIALIZE_PARAMS& /*params*/) const {}
  virtual void start(const encoder::Plan& plan, unsigned slots) = 0;

  // It sets the kind of resource.
  virtual void register_input(NV_ENC_REGISTER_RESOURCE& params) = 0;
  // `params` has the mapped input, and gets what NVENC takes for input and output.
  virtual void bind(uint64_t submission, const Fence& written, NV_ENC_PIC_PARAMS& params) = 0;
  // Of its output, where a lock is not promised to wait for that.
  virtual Fence completion_of(uint64_t /*submission*/) const { return {}; }
  // What is locked and unlocked.
  virtual NV_ENC_OUTPUT_PTR output_of(uint64_t submission) = 0;
  // After it is unlocked.
  virtual NVENCSTATUS release(uint64_t /*submission*/) { return NV_ENC_SUCCESS; }
};

// Work on `stream`, a CUstream, is finished before NVENC reads a frame.
std::unique_ptr<Port> make_cuda_port(void* context, void* stream, const encoder::Plan& plan);

}  // namespace gstgpu::nvenc
