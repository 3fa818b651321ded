// From two video formats to kernel launches. It needs no GPU.
#pragma once

#include <variant>
#include <vector>

#include "gst/gpu/cuda/convert_math.h"
#include "gst/gpu/cuda/frame_view.h"

namespace gstgpu::cuda {

enum class Kernel {
#define GST_GPU_ENUMERATE(name, Job, thread_work) name,
  GST_GPU_CONVERT_KERNELS(GST_GPU_ENUMERATE)
#undef GST_GPU_ENUMERATE
};

struct Launch {
  Kernel kernel;
  std::variant<ColourJob, RepackJob> job;
  int columns;  // of threads
  int rows;
};

class ConvertPlan {
 public:
  // Throws Cause::Unsupported for a pair that it cannot convert exactly.
  ConvertPlan(const GstVideoInfo& from, const GstVideoInfo& to);

  // The samples stay as they are.
  bool is_copy() const { return is_copy_; }

  // With `fields`, each field has its own chroma rows.
  std::vector<Launch> launches(const FrameView& from, const FrameView& to, bool fields) const;

 private:
  void plan_colour(const GstVideoInfo& from, const GstVideoInfo& to);
  void plan_repack(const GstVideoInfo& from, const GstVideoInfo& to);
  Launch colour_launch(const FrameView& from, const FrameView& to, int field) const;
  Launch repack_launch(const FrameView& from, const FrameView& to) const;

  Kernel kernel_ = Kernel::repack;
  ColourJob colour_{};
  RepackJob repack_{};
  bool is_copy_ = false;
};

}  // namespace gstgpu::cuda
