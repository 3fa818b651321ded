#pragma once

#include "gst/gpu/convert/plan.h"
#include "gst/gpu/cuda/stream.h"

namespace gstgpu::cuda {

// The precompiled kernels, loaded into one context.
class Kernels {
 public:
  explicit Kernels(ContextRef context);
  Kernels(const Kernels&) = delete;
  Kernels& operator=(const Kernels&) = delete;
  ~Kernels();

  void launch(const convert::Launch& launch, Stream& stream);

 private:
  ContextRef context_;
  CUmodule module_ = nullptr;
  // Looked up on first use, which is when the driver loads a kernel's code.
  std::vector<CUfunction> functions_;
};

}  // namespace gstgpu::cuda
