// QPs, and the two measures of cost that all decisions share: RD cost and SATD cost.
#pragma once

#include "fixed_point.h"
#include "mb_pos.h"

namespace gstgpu::cudaenc {

// Returns the picture's QP plus the macroblock's offset.
GST_GPU_DEVICE int qp_of(const Job& job, int index) {
  const PictureState& state = *job.slot.state;
  // A plan's offsets are large, so its macroblocks reach QP 51 only if they follow the excess.
  const int shift = job.pic.is_planned ? state.excess_qp - job.pic.plan.mean_qp_offset : 0;
  return clip(state.qp + shift + job.frame.qp_offsets[index].qp, job.rate.qp_min, job.rate.qp_max);
}

GST_GPU_DEVICE bool looks_like_noise(const Job& job, int index) {
  // Neighbouring samples of noise differ by more than this on average.
  constexpr int kMinGradient = 48;
  return job.frame.info[index].gradient > kMinGradient * kLumaSamples;
}

// Returns how far the QP of the macroblock's decisions is beyond 51. Intra refresh replaces good
// macroblocks, so its band is spared as an I-picture is. So is noise that was chosen to be `intra`
// before the QP rose, which would otherwise turn flat.
GST_GPU_DEVICE int excess_qp_of(const Job& job, int index, bool intra = false) {
  const int excess = job.slot.state->excess_qp;
  if (excess == 0) return 0;
  const bool refreshed = index >= job.pic.refresh.first_row * job.seq.mb_width &&
                         index < job.pic.refresh.end_row * job.seq.mb_width;
  if (looks_like_noise(job, index))
    return refreshed || (intra && !job.slot.state->intra) ? max(excess - kMaxExcessForRate, 0)
                                                          : excess;
  return refreshed || job.slot.state->intra ? 0 : min(excess, kMaxExcessOfFootage);
}

// Returns how far the fine QP of the macroblock's decisions is above its own QP.
GST_GPU_DEVICE int price_of(const Job& job, int index, int excess_qp) {
  // Below this, RD costs would overflow.
  constexpr int kMinPrice = -5 * kFineSteps;
  return max(job.pic.price + job.frame.qp_offsets[index].price + kFineSteps * excess_qp, kMinPrice);
}

// Table 8-15. The constants hold, a nibble each, how far QPc is below QP from QP 30 on.
GST_GPU_DEVICE int chroma_qp_of(const Job& job, int luma_qp) {
  const int qp = clip(luma_qp + job.seq.chroma_qp_offset, 0, kMaxQp);
  constexpr uint64_t kFrom30 = 0x7765544332221111;
  constexpr uint64_t kFrom46 = 0xCBA998;
  if (qp < 30) return qp;
  return qp -
         static_cast<int>((qp < 46 ? kFrom30 >> 4 * (qp - 30) : kFrom46 >> 4 * (qp - 46)) & 15);
}

// Returns Qstep, the quantiser's step size, in 64ths.
GST_GPU_DEVICE int qstep_of(int qp) {
  return static_cast<int>(0x484038342C28ULL >> 8 * (qp % 6) & 0xFF) << qp / 6;
}

// An RD cost is distortion plus rate, in sixteenths of a bit.
inline constexpr int kBitCost = 16;
inline constexpr int kInfiniteCost = 1 << 28;

// Returns the RD cost of an error of one Qstep in one coefficient. It is 210 at a price of zero,
// and halves with every three steps of QP.
GST_GPU_DEVICE int error_cost_of(int price) {
  return static_cast<int>(exp2_q8(1975 - price * 256 / (3 * kFineSteps)));
}

// Returns the RD cost of the header fields that only an inter macroblock with a residual has. In a
// B-picture few have one, so the cbp is dear, and a change of QP often comes with it.
GST_GPU_DEVICE int residual_header_cost(const Job& job) {
  return job.is_b_picture() ? 10 * kBitCost : kBitCost;
}

// Converts a sum of squared differences to an RD cost.
GST_GPU_DEVICE int cost_of_ssd(int ssd, int qp, int error_cost) {
  // These are 2^28 divided by the square of qstep_of(), for QP % 6 from 0 to 5.
  const int remainder = qp % 6;
  const uint32_t inverse = remainder < 2   ? (remainder == 0 ? 167772 : 138654)
                           : remainder < 4 ? (remainder == 2 ? 99273 : 85598)
                                           : (remainder == 4 ? 65536 : 51781);
  const uint32_t factor = inverse * error_cost;
  const uint64_t scaled = uint64_t{factor} * ssd >> (16 + 2 * (qp / 6));
  return scaled < kInfiniteCost / 8 ? static_cast<int>(scaled) : kInfiniteCost / 8;
}

// A SATD cost is 16 times the SATD (or SAD), plus this lambda for each bit.
GST_GPU_DEVICE int lambda_of(int qp, int price) {
  return qstep_of_fine(kFineSteps * qp + price) / 8;
}

}  // namespace gstgpu::cudaenc
