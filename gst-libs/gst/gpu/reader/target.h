// Where the frames of a batch go, and in what form.
#pragma once

#include <atomic>
#include <map>

#include "gst/gpu/core/error.h"
#include "gst/gpu/cuda/frame_view.h"

namespace gstgpu::reader {

struct Target {
  // Without a context, the memory is the host's and no GPU is used.
  cuda::ContextRef context{};
  // The converter's output caps, and what they describe.
  CapsRef caps;
  GstVideoInfo info{};
  // Properties of the converter, with their values as text.
  std::map<std::string, std::string> options{};
  bool deinterlaces = true;
  uint8_t* memory = nullptr;
  // The memory may be written once this is reached.
  Fence writable{};
  // Any thread may set this.
  std::unique_ptr<std::atomic<bool>> is_cancelled = std::make_unique<std::atomic<bool>>(false);

  void throw_if_cancelled() const {
    if (*is_cancelled) throw Error(Cause::Busy, "The read was cancelled.");
  }

  const char* converter() const { return context ? "gpucudaconvert" : "gpuhostconvert"; }
  const char* deinterlacer() const { return context ? "gpucudadeinterlace" : "gpuhostdeinterlace"; }

  size_t frame_bytes() const { return cuda::packed_size({info.finfo, info.width, info.height}); }

  // Rows, planes and frames follow each other with no gaps.
  cuda::FrameView slot(size_t index) const {
    return cuda::packed_at(
        memory + index * frame_bytes(),
        {info.finfo, info.width, info.height, {}, {}, static_cast<bool>(context)});
  }
};

}  // namespace gstgpu::reader
