#include "presets.h"

namespace gstgpu::cudaenc {
namespace {

// clang-format off
constexpr Effort kImmediate[] = {
  // search  parti-  transform  Intra  intra  min bits to  explo-   full     refine  decision
  // rounds  tions   decision   4x4    grid   try intra    rations  search   passes  passes
  {{ 1,      false,  false,     false, 4, 2,  40,          0,       true },  1,      3 },
  {{ 1,      false,  false,     false, 4, 2,  40,          0,       true },  1,      4 },
  {{ 1,      true,   false,     false, 4, 2,  40,          0,       true },  1,      6 },
  {{ 1,      true,   true,      false, 4, 2,  40,          0,       true },  1,      7 },
  {{ 2,      true,   true,      false, 8, 4,  20,          0,       true },  1,      12 },
  {{ 2,      true,   true,      true,  0, 0,  20,          1,       true },  2,      16 },
  {{ 4,      true,   true,      true,  0, 0,  20,          1,       true },  3,      28 },
};
constexpr Effort kAnchors[] = {
  {{ 1,      false,  false,     false, 4, 2,  40,          0,       true },  1,      3 },
  {{ 1,      true,   false,     false, 8, 4,  40,          0,       true },  1,      5 },
  {{ 1,      true,   true,      false, 0, 0,  30,          0,       true },  1,      7 },
  {{ 2,      true,   true,      true,  0, 0,  20,          1,       true },  1,      9 },
  {{ 2,      true,   true,      true,  0, 0,  20,          1,       true },  2,      15 },
  {{ 3,      true,   true,      true,  0, 0,  20,          2,       true },  2,      21 },
  {{ 4,      true,   true,      true,  0, 0,  10,          2,       true },  3,      41 },
};
constexpr Effort kBPictures[] = {
  {{ 1,      false,  false,     false, 4, 2,  80,          0,       false }, 1,      3 },
  {{ 1,      false,  false,     false, 4, 2,  80,          0,       false }, 1,      5 },
  {{ 1,      true,   false,     false, 4, 2,  80,          0,       false }, 1,      7 },
  {{ 1,      true,   true,      false, 8, 4,  60,          1,       false }, 1,      9 },
  {{ 1,      true,   true,      false, 8, 4,  40,          1,       true },  1,      15 },
  {{ 2,      true,   true,      true,  0, 0,  30,          2,       true },  2,      21 },
  {{ 4,      true,   true,      true,  0, 0,  20,          2,       true },  2,      41 },
};
// clang-format on

}  // namespace

#define ADJUST(e, p) e.tools.search_rounds += TUNE(p##rounds, 0); e.tools.partitions = e.tools.partitions + TUNE(p##parts, 0); e.tools.transform_decision = e.tools.transform_decision + TUNE(p##t4, 0); e.tools.i4x4 = e.tools.i4x4 + TUNE(p##i4, 0); e.tools.intra_grid_width += TUNE(p##grid, 0); e.tools.intra_grid_height += TUNE(p##grid, 0) / 2; e.tools.min_bits_to_try_intra += TUNE(p##imin, 0); e.tools.explorations += TUNE(p##explore, 0); e.tools.full_search = e.tools.full_search + TUNE(p##full, 0); e.refine_passes += TUNE(p##refine, 0); e.decision_passes += TUNE(p##passes, 0); e.intra = e.intra + TUNE(p##intra, 0);

Preset preset_of(int number) {
  constexpr int kPReferences[] = {1, 1, 2, 2, 2, 3, 3};
  constexpr int kBReferences[] = {1, 1, 1, 1, 1, 2, 2};
  constexpr int kFilteredNeighbours[] = {0, 0, 2, 4, 4, 8, 8};
  const int i = number - 1;
  Preset preset{kImmediate[i], kAnchors[i], kBPictures[i], kBPictures[i], kPReferences[i] + TUNE(prefs, 0), kBReferences[i] + TUNE(brefs, 0), kFilteredNeighbours[i] + TUNE(tf_count, 0), number > 1};
  ADJUST(preset.immediate, L_) ADJUST(preset.anchor, A_) ADJUST(preset.b_reference, R_) ADJUST(preset.b_picture, N_) ADJUST(preset.b_reference, B_) ADJUST(preset.b_picture, B_)
  return preset;
}

}  // namespace gstgpu::cudaenc
