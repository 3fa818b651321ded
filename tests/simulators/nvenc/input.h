// Input pictures: registered device memory or textures, or buffers of the driver's on the host.
#pragma once

#include "coder.h"

namespace nvenc_simulator {

struct Input {
  NV_ENC_BUFFER_FORMAT format{};
  int width = 0;
  int height = 0;
  size_t pitch = 0;
  CUdeviceptr device = 0;
  // Of D3D12, which `device` then has the address of.
  std::shared_ptr<void> resource;
  Bytes host;

  // Its address is the handle of the mapping, so that the two cannot be mixed up.
  bool mapped = false;
  bool locked = false;
  // Submissions whose output has not been locked.
  int uses = 0;

  size_t size() const;
  size_t row_bytes() const;
  bool suits(const Setup& setup) const;
  // Whether its device memory is still there. These two need a current context.
  bool is_allocated() const;
  std::array<Bytes, 3> read(const Setup& setup, CUstream stream) const;
};

}  // namespace nvenc_simulator
