// What the kernels record about each macroblock (MB).
#pragma once

#include "mv.h"

namespace gstgpu::cudaenc {

// The mvs of each 8x8 quadrant, in raster order. The partition is implied by which of them are
// equal.
struct alignas(16) MbMotion {
  MvPair at[4];
};

// The first four equal mb_type in a P slice (table 7-13), and name a partition in B slices too.
// kDirect is B_Direct_16x16, and kSkip is P_Skip or B_Skip.
enum MbType : uint8_t { k16x16, k16x8, k8x16, k8x8, kDirect, kSkip, kI4x4, kI8x8, kI16x16 };

// Mode decision compares this many inter candidates. Motion search supplies the first three, and
// the rest come from the neighbours' decisions.
inline constexpr int kCandidates = 8;

// The maximum length of list 0. List 1 has at most one picture.
inline constexpr int kMaxRefs = 4;

// What motion search and intra analysis leave for mode decision. cost.h gives the units of cost.
struct MbAnalysis {
  MbMotion candidates[kCandidates];
  // The RD cost of each candidate with its residual and without. Neither includes the mvds.
  int coded_cost[kCandidates];
  int no_residual_cost[kCandidates];
  // The first search's 16x16 mv in each picture of list 0.
  Mv mv_of_ref[kMaxRefs];
  // The SATD cost of the best motion.
  int search_cost;
  // The RD cost of `intra_type`, or kInfiniteCost if intra was not tried.
  int intra_cost;
  MbType intra_type;
  // Both are an Intra16x16Mode.
  uint8_t i16x16_mode;
  uint8_t chroma_mode;
};

// The bits of Macroblock::cbf for the DC blocks. Cr's follows Cb's.
inline constexpr int kLumaDcBit = 24;
inline constexpr int kChromaDcBit = 25;
// In Macroblock::rem_intra_modes, this stands for prev_intra_pred_mode_flag = 1.
inline constexpr uint8_t kPredictedMode = 8;

// The syntax elements of a coded macroblock (7.3.5), apart from its levels.
struct alignas(16) Macroblock {
  // For each list and quadrant, the mv of its partition minus the mvp, with ref_idx. It is zero
  // where the stream has neither.
  Mv mvd[2][4];
  // For each 4x4 block, its Intra4x4PredMode or the Intra8x8PredMode that covers it.
  uint8_t intra_modes[kLumaBlocks];
  // For each 4x4 block, rem_intra_pred_mode or kPredictedMode.
  uint8_t rem_intra_modes[kLumaBlocks];
  // For each 4x4 block, TotalCoeff as CAVLC counts it.
  uint8_t total_coeff[kBlocks];
  // A coded_block_flag for each 4x4 block and for the three DC blocks.
  uint32_t cbf;
  MbType type;
  bool transform_8x8;
  // coded_block_pattern: a bit for each luma quadrant, plus 16 for chroma DC or 32 for chroma AC.
  uint8_t cbp;
  // The QP that the levels were quantised with.
  uint8_t qp;
  uint8_t i16x16_mode;
  // intra_chroma_pred_mode.
  uint8_t chroma_mode;
  // For each quadrant, a bit for each list that it has an mvd for. A direct quadrant has none.
  uint8_t lists[4];
};

// A macroblock's quantised coefficients, block after block and each in zigzag order. The levels of
// a DC block are spread over the first entries of the 4x4 blocks that it spans.
struct alignas(16) Levels {
  int16_t at[kMbSamples];
};

// What can be derived only when the preceding and neighbouring macroblocks are coded too.
struct alignas(4) DerivedInfo {
  // The boundary strengths (8.7.2.1) of the four vertical edges, then of the four horizontal ones.
  // An edge has four bits for each four samples of its length.
  uint16_t bs[2][4];
  // The number of skipped macroblocks directly before this one in its slice.
  int skip_run;
  // QP_Y as a decoder derives it: a macroblock without mb_qp_delta inherits the previous one's.
  uint8_t qp;
  int8_t qp_delta;
};

}  // namespace gstgpu::cudaenc
