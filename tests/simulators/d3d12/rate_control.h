#pragma once

#include "../qp_steering.h"
#include "hardware.h"

namespace simulator::d3d12 {

// The parameters of any rate control mode. QPs are on the codec's scale.
struct Rate {
  // The constant QPs in `given` are `qp_bd_offset` above the codec's.
  Rate(const D3D12_VIDEO_ENCODER_RATE_CONTROL& given, int codec_max_qp, int qp_bd_offset);
  bool operator==(const Rate&) const = default;

  // Whether the specification promises the step from `before` to this. The VBV size may go along
  // with a bit rate.
  bool is_promised_after(const Rate& before) const;
  std::string describe() const;
  int next_qp(QpSteering& steering, PictureType type) const;

  int mode;
  // DELTA_QP is left out, as the encoder follows it by itself.
  unsigned flags;
  int codec_max_qp;
  double frame_rate;
  std::array<int, 3> constant_qps{};
  UINT64 average = 0;
  UINT64 peak = 0;
  UINT64 buffer = 0;
  UINT min_qp = 0;
  UINT max_qp;
  UINT target = 0;
  UINT quality = 0;

 private:
  template <typename Plain, typename Extended>
  Extended read(const D3D12_VIDEO_ENCODER_RATE_CONTROL& given);
  void read_limits(const auto& own);
};

}  // namespace simulator::d3d12
