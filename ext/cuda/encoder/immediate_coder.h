// Codes each frame as it arrives, as an I- or P-picture. The host waits for nothing, because rate
// control runs on the GPU.
#pragma once

#include "coder.h"

namespace gstgpu::cudaenc {

// One picture is analysed while the previous one is coded, and the one before that is entropy
// coded.
class ImmediateCoder final : public Coder {
 public:
  explicit ImmediateCoder(CoderContext& context) : context_(context) {}

  Progress push(uint64_t id, bool force_idr) override;
  Progress flush() override { return {}; }
  bool account(const LaunchedPicture& launched, int64_t /*size*/) override {
    return launched.picture.slot.host.result->overshoots;
  }

 private:
  LaunchedPicture prepare(const PlannedPicture& planned);

  CoderContext& context_;
  Fence prev_done_;
};

}  // namespace gstgpu::cudaenc
