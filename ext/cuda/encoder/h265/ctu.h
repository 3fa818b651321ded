// What the H.265 kernels record about each coding tree unit (CTU). In this folder, numbers such as
// 8.6.2 are clauses of ITU-T H.265.
#pragma once

#include "../kernel/macroblock.h"

namespace gstgpu::cudaenc::h265 {

// Sizes of blocks are given as the base-2 logarithm of a side.
inline constexpr int kLog2Ctu = 5;
inline constexpr int kCtuSize = 1 << kLog2Ctu;
// A cell is 8x8 luma samples with their chroma, which is the smallest coding unit (CU). The cells
// of a CTU are numbered in z-order.
inline constexpr int kLog2Cell = 3;
inline constexpr int kCells = 16;
// A group is 4x4 samples or coefficients. A CTU has 64 of luma, then 16 of Cb and 16 of Cr, each in
// z-order. A transform block owns the numbers of the groups that it covers, and gives them to its
// groups of coefficients in scan order.
inline constexpr int kGroupSize = 16;
inline constexpr int kLumaGroups = 64;
inline constexpr int kGroups = 96;

inline constexpr int kMergeCandidates = 5;
// An inter CU's transform tree has this many levels below its root. An intra CU's has none.
inline constexpr int kMaxTransformDepth = 3;

// PartMode (table 7-10). kNxN is only for intra cells, and the halves only for larger inter CUs.
enum Partition : uint8_t { k2Nx2N, k2NxN, kNx2N, kNxN };

// A predictor or a difference of mvs, which can be longer than an Mv.
struct alignas(4) Vector {
  int16_t x;
  int16_t y;
  bool operator==(const Vector&) const = default;
};

inline constexpr int kNotMerged = -1;

// How the motion of a prediction unit (PU) is signalled.
struct MotionSyntax {
  Vector mvd[2];
  int8_t merge_index;
  // mvp_l0_flag and mvp_l1_flag, as bits.
  uint8_t mvp_flags;
};

// A cell repeats the values of the CU, the PU and the transform unit (TU) that cover it.
struct alignas(16) Cell {
  // An intra cell uses neither list.
  MvPair motion;
  MotionSyntax syntax;
  // IntraPredModeY of each 4x4 block, IntraPredModeC, and intra_chroma_pred_mode.
  uint8_t luma_modes[4];
  uint8_t chroma_mode;
  uint8_t chroma_choice;
  uint8_t log2_cu;
  uint8_t log2_tu;
  Partition partition;
  bool is_skip;
};

// The edge offsets of one plane (7.4.9.3).
struct alignas(4) SaoOffsets {
  // SaoEoClass plus one, or zero if the plane has no offsets.
  uint32_t type;
  // The magnitudes, a byte for each edgeIdx from 1 to 4.
  uint32_t magnitudes;
  bool operator==(const SaoOffsets&) const = default;
};

struct alignas(16) Ctu {
  Cell cells[kCells];
  // The levels of each coded group, in scan order. Those of other groups are not set.
  int16_t levels[kGroups][kGroupSize];
  // A bit for each group that has a level other than zero.
  uint64_t luma_groups;
  uint32_t chroma_groups;
  // The QP that the levels were quantised with, and qPY_PRED. The CUs before `first_coded_cell`
  // have no cu_qp_delta yet, so a decoder gives them the predicted QP (8.6.1).
  uint8_t qp;
  uint8_t predicted_qp;
  uint8_t first_coded_cell;
  SaoOffsets sao[3];
};

// The RD costs of a cell with some motion: without a residual, and with one if that is better.
struct alignas(4) CellCosts {
  uint16_t bare;
  uint16_t coded;
};

// The motions that the PUs of a CTU can choose from. A lane has one of them.
struct alignas(16) MotionPool {
  MvPair motions[kWarpSize];
  CellCosts costs[kCells][kWarpSize];
  int size;
};

// The cost of what cannot be chosen. Sums of a few do not overflow.
inline constexpr int kNoChoice = 1 << 24;

// The best way to code each possible CU as intra: the CTU, its quarters, and then its cells.
struct alignas(16) IntraChoices {
  static constexpr int kCus = 1 + 4 + kCells;

  int costs[kCus];
  uint8_t modes[kCus];
  // A bit for each cell that is better as kNxN, and the modes of those.
  uint16_t split_cells;
  uint8_t group_modes[kLumaGroups];
};

// A CTU's working memory.
struct alignas(16) CtuScratch {
  MotionPool pool;
  IntraChoices intra;
  // The motion of each cell, which neighbours wait for.
  MvPair decided[kCells];
  // A bit for each intra cell, and for each cell in which the pool expects a residual to pay.
  uint32_t intra_cells;
  uint32_t promising_cells;
  // Below this QP, the CTU might have more bits than the standard allows.
  int min_qp;
  // Whether the intra CUs' luma and chroma have been reconstructed.
  int done[2];
};

// What a picture keeps of each 16x16 block's motion, for temporal mv prediction.
struct alignas(8) Collocated {
  Mv mv;
  // The picture's POC minus that of the mv's reference. It is zero for an intra block.
  int distance;
};

// Returns distScaleFactor (8.5.3.2.7), which turns an mv over one distance into one over another.
constexpr int distance_scale(int from, int to) {
  if (from == to) return 256;
  const auto limited = [](int value, int end) {
    return value < -end ? -end : value >= end ? end - 1 : value;
  };
  const int td = limited(from, 128);
  const int tx = (16384 + (td < 0 ? -td : td) / 2) / td;
  return limited((limited(to, 128) * tx + 32) >> 6, 4096);
}

// A picture with 16 bits for each sample, at any bit depth. Cb and Cr lie side by side below the
// luma, and each plane is padded.
struct WideLayout {
  static constexpr int kMargin = 16;

  int width;
  int height;

  constexpr int pitch() const { return width + 4 * kMargin; }
  constexpr int origin_of(int plane) const {
    return (plane == 0 ? kMargin : height + 3 * kMargin) * pitch() +
           (plane == 2 ? width / 2 + 3 * kMargin : kMargin);
  }
  constexpr int rows() const { return height * 3 / 2 + 4 * kMargin; }
};

// The tools that a preset enables for one kind of picture.
struct TreeTools {
  // The motions that a pool takes from the search, the rounds of a diamond search for the whole CTU
  // that add to them, and the motions that it may add from decided neighbours.
  int searched_motions;
  int refinements;
  int explorations;
  // The greatest width, in CTUs, of the regions of a sweep. Their height is three fifths of it.
  int region_width;
  // The smallest CU where there is motion to choose from.
  int min_log2_cu;
  // A CU is split, or has two PUs, only if that might save this many bits. Zero is never two PUs.
  int min_bits_to_split;
  int min_bits_to_halve;
  // Whether inter CUs try the 4x4 transform, and whether they try a residual even where the pool
  // expects nothing of one.
  bool tries_4x4;
  bool tries_all_residuals;

  // Intra is tried if the best motion of some 16x16 block costs this many bits. Other sizes follow
  // if intra costs no more than this many sixteenths more in one of them.
  int min_bits_to_try_intra;
  int intra_margin;
  // The smallest intra block in a CTU that could be inter, and in one that must be intra.
  int min_log2_intra;
  int min_log2_forced_intra;
  // Four 4x4 blocks take four serial steps, so they must save this many bits.
  int min_bits_to_split_cell;
  // The spacing, in CTUs, of the vertical lines along which intra is penalised, which keeps its
  // chains short. Horizontal lines have two thirds of it. Zero is no penalty.
  int intra_grid;
};

}  // namespace gstgpu::cudaenc::h265
