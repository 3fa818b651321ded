#include "presets.h"

namespace gstgpu::cudaenc {
namespace {

// clang-format off
constexpr Effort kImmediate[] = {
  {{ 1,      false,  false,     false, 4, 2,  40,   0, 0, 0,   true, true, false },  1,  0,    3 },
  {{ 1,      false,  false,     false, 4, 2,  40,   0, 0, 0,   true, true, false },  1,  0,    4 },
  {{ 1,      true,   false,     false, 4, 2,  40,   0, 0, 0,   true, true, false },  1,  0,    6 },
  {{ 1,      true,   true,      false, 4, 2,  40,   0, 0, 0,   true, true, false },  1,  0,    7 },
  {{ 2,      true,   true,      false, 8, 4,  20,   0, 0, 0,   true, true, false },  1,  0,    12 },
  {{ 2,      true,   true,      true,  0, 0,  20,   0, 0, 8,   true, true, false },  2,  0,    18 },
  {{ 4,      true,   true,      true,  0, 0,  20,   1, 0, 8,   true, true, false },  3,  0,    28 },
};
constexpr Effort kAnchors[] = {
  {{ 1,      false,  false,     false, 4, 2,  40,   0, 0, 0,   false, false, false },  1,  0,    3 },
  {{ 1,      true,   false,     false, 8, 4,  40,   0, 0, 8,   true, false, false },  1,  0,    5 },
  {{ 1,      true,   true,      false, 0, 0,  30,   0, 0, 8,   true, true, false },  1,  0,    7 },
  {{ 1,      true,   true,      true,  0, 0,  20,   0, 0, 8,   true, true, false },  1,  0,    9 },
  {{ 2,      true,   true,      true,  0, 0,  20,   1, 1, 8,   true, true, false },  2,  0,    13 },
  {{ 3,      true,   true,      true,  0, 0,  20,   2, 3, 8,   true, true, false },  2,  1,    10 },
  {{ 4,      true,   true,      true,  0, 0,  10,   2, 3, 8,   true, true, false },  3,  2,    20 },
};
constexpr Effort kBPictures[] = {
  {{ 1,      false,  false,     false, 4, 2,  80,   0, 0, 16,  false, false, false }, 1,  0,    3, false },
  {{ 1,      false,  false,     false, 4, 2,  80,   0, 0, 16,  false, false, false }, 1,  1,    0, false },
  {{ 1,      true,   false,     false, 4, 2,  80,   0, 0, 16,  false, false, false }, 1,  1,    0 },
  {{ 1,      true,   true,      false, 8, 4,  60,   0, 0, 16,  false, false, false }, 1,  1,    0 },
  {{ 1,      true,   true,      false, 8, 4,  40,   1, 1, 16,  true, false, true },  1,  1,    0 },
  {{ 2,      true,   true,      true,  0, 0,  30,   2, 3, 16,  true, true, true },  2,  1,    10 },
  {{ 4,      true,   true,      true,  0, 0,  20,   2, 5, 16,  true, true, true },  2,  2,    20 },
};
// clang-format on

}  // namespace

#define ADJUST(e, p) e.tools.search_rounds += TUNE(p##rounds, 0); e.tools.partitions = e.tools.partitions + TUNE(p##parts, 0); e.tools.transform_decision = e.tools.transform_decision + TUNE(p##t4, 0); e.tools.i4x4 = e.tools.i4x4 + TUNE(p##i4, 0); e.tools.intra_grid_width += TUNE(p##grid, 0); e.tools.intra_grid_height += TUNE(p##grid, 0) / 2; e.tools.min_bits_to_try_intra += TUNE(p##imin, 0); e.tools.explorations += TUNE(p##explore, 0); e.tools.full_search = e.tools.full_search + TUNE(p##full, 0); e.refine_passes += TUNE(p##refine, 0); e.decision_passes += TUNE(p##passes, 0); e.sweeps += TUNE(p##sweeps, 0); e.tools.late_explorations += TUNE(p##late, 0); e.tools.dependents_share += TUNE(p##dep, 0); e.tools.quantises_all = e.tools.quantises_all + TUNE(p##quant, 0); e.tools.refines_bi = e.tools.refines_bi + TUNE(p##bi, 0); e.intra = e.intra + TUNE(p##intra, 0);

Preset preset_of(int number) {
  constexpr int kPReferences[] = {1, 1, 2, 2, 2, 3, 3};
  constexpr int kBReferences[] = {1, 1, 1, 1, 1, 2, 2};
  constexpr int kFilteredNeighbours[] = {0, 0, 2, 4, 4, 8, 8};
  const int i = number - 1;
  Preset preset{kImmediate[i], kAnchors[i], kBPictures[i], kBPictures[i], kBPictures[i], kPReferences[i] + TUNE(prefs, 0), kBReferences[i] + TUNE(brefs, 0), kFilteredNeighbours[i] + TUNE(tf_count, 0), number > 1};
  if (number < 6) preset.b_picture.intra = false;
  ADJUST(preset.b_top, T_) ADJUST(preset.b_top, B_) ADJUST(preset.immediate, L_) ADJUST(preset.anchor, A_) ADJUST(preset.b_reference, R_) ADJUST(preset.b_picture, N_) ADJUST(preset.b_reference, B_) ADJUST(preset.b_picture, B_)
  return preset;
}

}  // namespace gstgpu::cudaenc
