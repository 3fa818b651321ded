// The part of an NVENC session that differs between CUDA and D3D12. This header needs no GStreamer.
#pragma once

#include <memory>

#include "api.h"
#include "gst/gpu/encoder/plan.h"
#include "gst/gpu/sync/fence.h"

namespace gstgpu::nvenc {

// A Port opens the session on one kind of device, registers inputs, and owns the bitstream buffers.
// Only Engine calls it. Submissions are numbered from zero, and submission n writes to the
// bitstream buffer n % in_flight_slots.
class Port {
 public:
  Port(NV_ENC_DEVICE_TYPE type, void* device, Log log) : handle(type, device, log) {}
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  virtual ~Port() = default;

  Handle handle;
  // The format in which NVENC reads the input. A subclass sets it in its constructor.
  NV_ENC_BUFFER_FORMAT format = NV_ENC_BUFFER_FORMAT_UNDEFINED;

  // Completes the parameters before the encoder is initialised or reconfigured.
  virtual void prepare(NV_ENC_INITIALIZE_PARAMS& /*params*/) const {}
  // Makes the bitstream buffers, after the encoder is initialised.
  virtual void start(const encoder::Plan& plan, unsigned in_flight_slots) = 0;

  // Sets the resource type in `params`, and registers the input.
  virtual void register_input(NV_ENC_REGISTER_RESOURCE& params) = 0;
  // Sets the input and output of `params`, whose inputBuffer is the mapped input. NVENC must not
  // read that before `written` is reached.
  virtual void bind(uint64_t submission, const Fence& written, NV_ENC_PIC_PARAMS& params) = 0;
  // Returns the fence to wait for before the submission's output is locked. CUDA needs none,
  // because there the lock itself waits.
  virtual Fence completion_of(uint64_t /*submission*/) const { return {}; }
  // Returns the pointer to pass to nvEncLockBitstream() and nvEncUnlockBitstream().
  virtual NV_ENC_OUTPUT_PTR output_of(uint64_t submission) = 0;
  // Frees the submission's bitstream buffer for reuse, after it has been unlocked.
  virtual NVENCSTATUS release(uint64_t /*submission*/) { return NV_ENC_SUCCESS; }
};

// `context` is a CUcontext, and `stream` a CUstream whose work finishes before NVENC reads a frame.
std::unique_ptr<Port> make_cuda_port(Log log, void* context, void* stream,
                                     NV_ENC_BUFFER_FORMAT format);

}  // namespace gstgpu::nvenc
