#pragma once

#include "profile_limits.h"

namespace gstgpu::d3d12 {

// What a driver takes beyond the plain modes.
struct RateOptions {
  D3D12_VIDEO_ENCODER_SUPPORT_FLAGS offered{};
  UINT best_quality = 0;
};

class RateControl {
 public:
  RateControl(const encoder::Plan& plan, const Limits& limits, const RateOptions& options);
  RateControl(const RateControl&) = delete;
  RateControl& operator=(const RateControl&) = delete;

  const D3D12_VIDEO_ENCODER_RATE_CONTROL& desc() const { return desc_; }
  bool lacks_qp_limits() const { return lacks_qp_limits_; }
  // On the codec's scale. With a bit rate, it is where the driver may start.
  UINT qp_of(PictureType type) const;

 private:
  template <typename Plain, typename Extended>
  void describe(D3D12_VIDEO_ENCODER_RATE_CONTROL_MODE mode, Extended& own);
  void describe_limits(auto& own, unsigned least_qp);
  void use(D3D12_VIDEO_ENCODER_SUPPORT_FLAGS support, D3D12_VIDEO_ENCODER_RATE_CONTROL_FLAGS flag);
  UINT scaled(unsigned qp) const;

  const encoder::Rate rate_;
  const Codec codec_;
  const RateOptions options_;
  const UINT quality_;
  bool lacks_qp_limits_ = false;
  D3D12_VIDEO_ENCODER_RATE_CONTROL desc_{};
  // Each starts with the structure that older runtimes take.
  D3D12_VIDEO_ENCODER_RATE_CONTROL_CQP1 cqp_{};
  D3D12_VIDEO_ENCODER_RATE_CONTROL_CBR1 cbr_{};
  D3D12_VIDEO_ENCODER_RATE_CONTROL_VBR1 vbr_{};
  D3D12_VIDEO_ENCODER_RATE_CONTROL_QVBR1 qvbr_{};
};

}  // namespace gstgpu::d3d12
