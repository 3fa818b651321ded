// Finds the frames that NVDEC should not even be given.
#pragma once

#include "gst/gpu/parse/coded_frame.h"
#include "lazy_gpu.h"

namespace gstgpu::nvdec {

// Judges each frame by its caps and headers, on the streaming thread. What only the driver can find
// out is left to FallbackSession.
class SoftwarePolicy {
 public:
  SoftwarePolicy(Codec codec, LazyGpu& gpu) : codec_(codec), gpu_(gpu) {}

  // Returns why software has to decode the frame, or null. It opens the GPU for the first frame
  // that could use it.
  std::shared_ptr<const Error> reason_for(const CodedFrame& frame);

 private:
  bool is_still_picture();
  bool software_is_installed();
  std::shared_ptr<const Error> judge_caps();

  const Codec codec_;
  LazyGpu& gpu_;
  bool has_seen_frame_ = false;
  // The latest caps, and what has been found out about them so far.
  CapsRef caps_;
  std::optional<bool> software_is_installed_;
  std::optional<std::shared_ptr<const Error>> caps_reason_;
};

}  // namespace gstgpu::nvdec
