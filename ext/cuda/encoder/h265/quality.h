// A CTU's QP, and the RD cost of its errors.
#pragma once

#include "../kernel/cost.h"
#include "geometry.h"

namespace gstgpu::cudaenc::h265 {

// A CTU has one QP, and one price as in QpOffset.
struct Quality {
  int qp;
  int price;
};

// The errors of all four macroblocks count, so the most important of them weighs most.
GST_GPU_DEVICE Quality quality_of(const Job& job, const CtuPos& pos) {
  const Lanes<int> qps =
      per_lane([&](int lane) { return qp_of(job, macroblock_of(job, pos, lane % 4)); });
  const Lanes<int> fine = per_lane([&](int lane) {
    const int index = macroblock_of(job, pos, lane % 4);
    return kFineSteps * qps[lane] + price_of(job, index, excess_qp_of(job, index));
  });
  // The weight of an error halves with every three steps of QP.
  constexpr int kHalving = 3 * kFineSteps;
  const int lowest = group_min<4>(fine).of(0);
  const int weights =
      group_sum<4>(per_lane([&](int lane) {
        return static_cast<int>(exp2_q8(16 * 256 - (fine[lane] - lowest) * 256 / kHalving));
      })).of(0);
  const int mean = lowest + ((18 * 256 - log2_q8(weights)) * kHalving + 128) / 256;
  const int tilt = group_sum<4>(fine).of(0) - 4 * mean;
  const int qp = clip(rounded_quotient(kFineSteps * group_sum<4>(qps).of(0) - tilt, 4 * kFineSteps),
                      job.rate.qp_min, job.rate.qp_max);
  // Bits are best priced a little higher than in H.264.
  constexpr int kPrice = 3;
  return {qp, mean - kFineSteps * qp + kPrice};
}

// Table 8-10. The constant holds, a nibble each, how far QpC is below qPi from 30 to 43.
GST_GPU_DEVICE int chroma_qp_of(const Job& job, int luma_qp) {
  const int qp = max(luma_qp + job.seq.chroma_qp_offset, 6 * (8 - job.seq.bit_depth));
  return qp < 30 ? qp
                 : qp - (qp > 43 ? 6 : static_cast<int>(0x65544332211111ULL >> 4 * (qp - 30) & 15));
}

// Measures the errors of one plane. An error is *weighted* so that its square is its RD cost, in
// 256ths.
struct Scale {
  GST_GPU_DEVICE Scale(const Job& job, Quality quality, bool is_chroma)
      : qp((is_chroma ? h265::chroma_qp_of(job, quality.qp) : quality.qp) +
           6 * (job.seq.bit_depth - 8)),
        level_scale(static_cast<int>(0x484039332D28ULL >> 8 * (qp % 6) & 0xFF)),
        inverse(((1 << 20) + level_scale / 2) / level_scale),
        step(static_cast<int>(
            exp2_q8(2012 - max(quality.price, -5 * kFineSteps) * 256 / (6 * kFineSteps)))) {}

  // Returns the weighted error of one sample value, times 2^(6 + qp / 6).
  GST_GPU_DEVICE uint32_t gain() const { return step * inverse >> 8; }
  GST_GPU_DEVICE int cost_of_ssd(int ssd) const {
    constexpr uint64_t kMaxCost = 1 << 20;
    const uint64_t cost = uint64_t{gain()} * gain() * ssd >> (20 + 2 * (qp / 6));
    return static_cast<int>(cost < kMaxCost ? cost : kMaxCost);
  }

  // Qp' and levelScale of 8.6.2 and 8.6.3, and 2^20 divided by the latter.
  int qp;
  int level_scale;
  int inverse;
  // The weighted error of one Qstep. It agrees with error_cost_of().
  int step;
};

// Returns the SATD cost of a bit.
GST_GPU_DEVICE int lambda_of(const Job& job, Quality quality) {
  return cudaenc::lambda_of(quality.qp + 6 * (job.seq.bit_depth - 8), quality.price);
}

// Approximates the base-2 logarithm in 256ths, more quickly and coarsely than log2_q8(). The
// conversion is exact, so every machine gets the same result.
GST_GPU_DEVICE int rough_log2_q8(int value) {
  return (std::bit_cast<int>(static_cast<float>(value)) >> 15) - 127 * 256;
}

}  // namespace gstgpu::cudaenc::h265
