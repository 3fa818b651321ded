// The encoder without its driver: it takes frames in device memory, has Queues run its kernels, and
// returns access units.
#pragma once

#include "coder.h"
#include "gst/gpu/core/log.h"

namespace gstgpu::cudaenc {

// Its calls are those of an encoder::Session, with the same rules for threads and for the number of
// pictures in flight.
class Encoder {
 public:
  // `session` counts the element's sessions, because consecutive IDR pictures must differ in
  // idr_pic_id.
  Encoder(Queues& queues, const StreamSetup& setup, unsigned session = 0, Log log = {});

  size_t device_bytes() const { return device_bytes_; }
  size_t host_bytes() const { return host_bytes_; }
  // Call this once, before submit(). Both blocks are aligned to 256 bytes and need not be cleared.
  // Kernels must be able to reach `host`.
  void use_memory(uint8_t* device, uint8_t* host);

  const StreamSetup& setup() const { return context_.setup; }
  void set_rate(const encoder::Rate& rate);
  void set_metadata(const encoder::MetadataSizes& sizes) { context_.setup.metadata = sizes; }
  // These two return the number of pictures that became ready. The analysis queue reads the frame.
  // `roi_offsets` is empty or has a value for each macroblock or CTU.
  unsigned submit(const InputFrame& input, bool force_idr, std::span<const int8_t> roi_offsets);
  unsigned flush();
  // Waits for the next picture in coding order. Its data is valid until the next call.
  encoder::EncodedPicture collect();

 private:
  Arenas lay_out(uint8_t* device, uint8_t* host);
  unsigned take(Coder::Progress progress);
  void code_entropy_alone(LaunchedPicture& launched);
  void log_setup() const;
  void log_rate() const;

  const Log log_;
  CoderContext context_;
  const std::unique_ptr<Coder> coder_;
  size_t device_bytes_ = 0;
  size_t host_bytes_ = 0;
  uint64_t submitted_ = 0;

  std::mutex mutex_;
  std::deque<LaunchedPicture> launched_;
  // Only the collecting thread uses this.
  Bytes units_;
};

}  // namespace gstgpu::cudaenc
