// Chooses each picture's QP from NV_ENC_RC_PARAMS.
#pragma once

#include "../qp_steering.h"
#include "setup.h"

namespace nvenc_simulator {

class RateControl {
 public:
  explicit RateControl(const Setup& setup)
      : av1_(setup.codec == Codec::Av1),
        frame_time_(1.0 * setup.rate_denominator / setup.rate_numerator) {}

  // The result is on H.264's scale.
  int next_qp(const NV_ENC_RC_PARAMS& rate, NV_ENC_PIC_TYPE type) {
    const auto of_type = [&](const NV_ENC_QP& qp) {
      const uint32_t own = type == NV_ENC_PIC_TYPE_IDR ? qp.qpIntra
                           : type == NV_ENC_PIC_TYPE_B ? qp.qpInterB
                                                       : qp.qpInterP;
      return own / (av1_ ? 5.0 : 1.0);
    };
    const double quality =
        (rate.targetQuality + rate.targetQualityLSB / 256.0) * (av1_ ? 51.0 / 63 : 1);
    steering_.set_budget((quality > 0 ? rate.maxBitRate : rate.averageBitRate) * frame_time_);
    if (rate.rateControlMode == NV_ENC_PARAMS_RC_CONSTQP)
      return static_cast<int>(of_type(rate.constQP));
    if (quality > 0) steering_.aim_at(quality);
    return static_cast<int>(
        std::lround(steering_.next_qp(rate.enableMinQP ? of_type(rate.minQP) : 1.0,
                                      rate.enableMaxQP ? of_type(rate.maxQP) : 51.0)));
  }

  void spent(size_t bytes) { steering_.spent(bytes); }

  // Returns how many bytes of filler keep the VBV of a constant rate, which starts half full, from
  // overflowing after a picture of `bytes`.
  size_t filler_after(size_t bytes, const NV_ENC_RC_PARAMS& rate) {
    if (rate.rateControlMode != NV_ENC_PARAMS_RC_CBR) return 0;
    const double room = (rate.vbvBufferSize > 0 ? rate.vbvBufferSize : rate.averageBitRate) / 2.0;
    saved_bits_ += rate.averageBitRate * frame_time_ - 8.0 * static_cast<double>(bytes);
    const double excess = std::max(saved_bits_ - room, 0.0);
    saved_bits_ -= excess;
    return static_cast<size_t>(excess / 8);
  }

 private:
  const bool av1_;
  const double frame_time_;
  simulator::QpSteering steering_;
  double saved_bits_ = 0;
};

}  // namespace nvenc_simulator
