#include "presets.h"

#include <algorithm>

namespace gstgpu::cudaenc {
namespace {

// Each preset adds the tools that gain most for their time.

Effort immediate_effort(int preset) {
  constexpr int kDecisionPasses[] = {3, 4, 5, 6, 12, 18, 28};
  return {.tools = {.search_rounds = preset < 5 ? 1 : preset < 7 ? 2 : 4,
                    .partitions = preset >= 3,
                    .transform_decision = preset >= 4,
                    .i4x4 = preset >= 6,
                    .intra_grid_width = preset < 5 ? 4 : preset < 6 ? 8 : 0,
                    .intra_grid_height = preset < 5 ? 2 : preset < 6 ? 4 : 0,
                    .min_bits_to_try_intra = preset < 5 ? 40 : 20,
                    .explorations = preset < 7 ? 0 : 1,
                    .late_explorations = 0,
                    .dependents_share = preset < 6 ? 0 : 8,
                    .full_search = true,
                    .quantises_all = preset >= 6,
                    .refines_bi = false},
          .refine_passes = std::max(preset - 4, 1),
          .sweeps = 0,
          .decision_passes = kDecisionPasses[preset - 1]};
}

Effort anchor_effort(int preset) {
  constexpr int kDecisionPasses[] = {3, 5, 7, 9, 13, 10, 20};
  return {.tools = {.search_rounds = std::max(preset - 3, 1),
                    .partitions = preset >= 2,
                    .transform_decision = preset >= 3,
                    .i4x4 = preset >= 4,
                    .intra_grid_width = preset < 3 ? 4 * preset : 0,
                    .intra_grid_height = preset < 3 ? 2 * preset : 0,
                    .min_bits_to_try_intra = preset < 3 ? 40 : preset < 7 ? 20 : 10,
                    .explorations = preset < 4 ? 0 : preset < 6 ? 1 : 2,
                    .late_explorations = 3,
                    .dependents_share = preset < 2 ? 0 : 8,
                    .full_search = preset >= 2,
                    .quantises_all = preset >= 3,
                    .refines_bi = false},
          .refine_passes = preset < 5 ? 1 : preset < 7 ? 2 : 3,
          .sweeps = std::max(preset - 5, 0),
          .decision_passes = kDecisionPasses[preset - 1]};
}

Effort b_effort(int preset, bool is_reference) {
  constexpr int kDecisionPasses[] = {3, 0, 0, 0, 0, 10, 20};
  // A reference is worth what another B-picture gets two presets later.
  const bool is_thorough = preset >= (is_reference ? 4 : 6);
  return {.tools = {.search_rounds = preset < 6 ? 1 : preset < 7 ? 2 : 4,
                    .partitions = preset >= 3,
                    .transform_decision = preset >= 4,
                    .i4x4 = preset >= 6,
                    .intra_grid_width = is_thorough ? 0 : 4,
                    .intra_grid_height = is_thorough ? 0 : 2,
                    .min_bits_to_try_intra = is_thorough ? 30 : 80,
                    .explorations = preset < 6 ? 0 : 2,
                    .late_explorations = std::max(2 * preset - 9, 0),
                    .dependents_share = 16,
                    .full_search = is_thorough || preset >= 5,
                    .quantises_all = preset >= 6,
                    .refines_bi = preset >= 5},
          .refine_passes = preset >= (is_reference ? 5 : 6) ? 2 : 1,
          .sweeps = preset < 2 ? 0 : preset < 7 ? 1 : 2,
          .decision_passes = kDecisionPasses[preset - 1],
          .intra = preset >= (is_reference ? 3 : 6)};
}

}  // namespace

#define ADJUST(e, p) e.tools.search_rounds += TUNE(p##rounds, 0); e.tools.partitions = e.tools.partitions + TUNE(p##parts, 0); e.tools.transform_decision = e.tools.transform_decision + TUNE(p##t4, 0); e.tools.i4x4 = e.tools.i4x4 + TUNE(p##i4, 0); e.tools.intra_grid_width += TUNE(p##grid, 0); e.tools.intra_grid_height += TUNE(p##grid, 0) / 2; e.tools.min_bits_to_try_intra += TUNE(p##imin, 0); e.tools.explorations += TUNE(p##explore, 0); e.tools.full_search = e.tools.full_search + TUNE(p##full, 0); e.refine_passes += TUNE(p##refine, 0); e.decision_passes += TUNE(p##passes, 0); e.sweeps += TUNE(p##sweeps, 0); e.tools.late_explorations += TUNE(p##late, 0); e.tools.dependents_share += TUNE(p##dep, 0); e.tools.quantises_all = e.tools.quantises_all + TUNE(p##quant, 0); e.tools.refines_bi = e.tools.refines_bi + TUNE(p##bi, 0); e.intra = e.intra + TUNE(p##intra, 0);

Preset preset_of(int number) {
  Preset preset{.immediate = immediate_effort(number),
          .anchor = anchor_effort(number),
          .b_reference = b_effort(number, true),
          .b_picture = b_effort(number, false),
          .p_references = number < 3 ? 1 : number < 6 ? 2 : 3,
          .b_references = number < 6 ? 1 : 2,
          .filtered_neighbours = number < 3 ? 0 : number < 4 ? 2 : number < 6 ? 4 : 8,
          .cabac = number > 1};
  ADJUST(preset.immediate, L_) ADJUST(preset.anchor, A_) ADJUST(preset.b_reference, R_) ADJUST(preset.b_picture, N_)
  return preset;
}

}  // namespace gstgpu::cudaenc
