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

  size_t frame_bytes() const {
    return size_t{1} * info.finfo->pixel_stride[0] * info.finfo->n_planes * info.width *
           info.height;
  }

  // Rows, planes and frames follow each other with no gaps.
  cuda::FrameView slot(size_t index) const {
    cuda::FrameView view{info.finfo, info.width, info.height};
    view.on_device = static_cast<bool>(context);
    for (unsigned plane = 0; plane < info.finfo->n_planes; ++plane) {
      view.strides.at(plane) = static_cast<int>(view.row_bytes(plane));
      view.planes.at(plane) =
          memory + index * frame_bytes() + plane * frame_bytes() / info.finfo->n_planes;
    }
    return view;
  }
};

}  // namespace gstgpu::reader
