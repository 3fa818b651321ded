#include "presets.h"

#include <algorithm>
#include <array>

namespace gstgpu::cudaenc {
namespace {

// Each preset adds the tools that gain most for their time.

Effort immediate_effort(int preset) {
  constexpr std::array kDecisionPasses = {3, 4, 5, 6, 12, 18, 28};
  return {.tools = {.full_search = true,
                    .search_rounds = preset < 5   ? 1
                                     : preset < 7 ? 2
                                                  : 4,
                    .zero_mv_bits = 2,
                    .min_bits_to_split = preset < 3 ? 0 : 100,
                    .refines_bi = false,
                    .min_bits_to_try_intra = preset < 5 ? 60 : 20,
                    .intra_margin = preset < 5   ? 0
                                    : preset < 6 ? 8
                                                 : 32,
                    .i4x4 = preset >= 6,
                    .intra_grid = preset < 5   ? 4
                                  : preset < 6 ? 8
                                               : 0,
                    .explorations = preset < 7 ? 0 : 1,
                    .late_explorations = 0,
                    .quantises_all = preset >= 6,
                    .dependents_share = preset < 6 ? 0 : 8,
                    .difference_cost = preset < 6 ? 40 : 16,
                    .transform_decision = preset >= 4},
          .refine_passes = std::max(preset - 4, 1),
          .sweeps = 0,
          .decision_passes = kDecisionPasses.at(preset - 1)};
}

Effort anchor_effort(int preset) {
  constexpr std::array kDecisionPasses = {3, 5, 7, 9, 13, 10, 20};
  return {.tools = {.full_search = preset >= 2,
                    .search_rounds = std::max(preset - 3, 1),
                    .zero_mv_bits = 4,
                    .min_bits_to_split = preset < 2 ? 0 : 60,
                    .refines_bi = false,
                    .min_bits_to_try_intra = preset < 3   ? 40
                                             : preset < 7 ? 20
                                                          : 10,
                    .intra_margin = 32,
                    // Its long steps would make the anchors' queue the slowest.
                    .i4x4 = preset >= 5,
                    .intra_grid = preset < 3 ? 4 * preset : 0,
                    .explorations = preset < 4   ? 0
                                    : preset < 6 ? 1
                                                 : 2,
                    .late_explorations = 3,
                    .quantises_all = preset >= 3,
                    .dependents_share = preset < 2 ? 0 : 8,
                    .difference_cost = 8,
                    .transform_decision = preset >= 3},
          .refine_passes = preset < 5   ? 1
                           : preset < 7 ? 2
                                        : 3,
          .sweeps = std::max(preset - 5, 0),
          .decision_passes = kDecisionPasses.at(preset - 1)};
}

Effort b_effort(int preset, bool is_reference) {
  constexpr std::array kDecisionPasses = {3, 0, 0, 0, 0, 10, 20};
  // A reference is worth what another B-picture gets two presets later.
  const bool is_thorough = preset >= (is_reference ? 4 : 6);
  return {.tools = {.full_search = is_thorough || preset >= 5,
                    .search_rounds = preset < 6   ? 1
                                     : preset < 7 ? 2
                                                  : 4,
                    .zero_mv_bits = 4,
                    .min_bits_to_split = preset < 3   ? 0
                                         : preset < 6 ? 160
                                                      : 100,
                    .refines_bi = preset >= 5,
                    .min_bits_to_try_intra = is_thorough ? 30 : 80,
                    .intra_margin = 32,
                    .i4x4 = preset >= 6,
                    .intra_grid = is_thorough ? 0 : 4,
                    .explorations = preset < 6 ? 0 : 2,
                    .late_explorations = std::max(2 * preset - 9, 0),
                    .quantises_all = preset >= 6,
                    .dependents_share = 16,
                    .difference_cost = 16,
                    .transform_decision = preset >= 4},
          .refine_passes = preset >= (is_reference ? 5 : 6) ? 2 : 1,
          .sweeps = preset < 2   ? 0
                    : preset < 7 ? 1
                                 : 2,
          .decision_passes = kDecisionPasses.at(preset - 1),
          .intra = preset >= (is_reference ? 3 : 6)};
}

Preset h264_preset(int number) {
  return {.immediate = immediate_effort(number),
          .anchor = anchor_effort(number),
          .b_reference = b_effort(number, true),
          .b_picture = b_effort(number, false),
          .p_references = number < 3   ? 1
                          : number < 6 ? 2
                                       : 3,
          .b_references = number < 6 ? 1 : 2,
          .filtered_neighbours = number < 3   ? 0
                                 : number < 4 ? 2
                                 : number < 6 ? 4
                                              : 8,
          .cabac = number > 1};
}

// Returns the value for a preset, from those for presets 1 to 7.
int by_preset(int preset, const std::array<int, 7>& values) {
  return values.at(preset - 1);
}

h265::TreeTools anchor_tree(int preset) {
  return {.searched_motions = by_preset(preset, {6, 6, 10, 12, 16, 20, 20}),
          .refinements = by_preset(preset, {0, 0, 0, 1, 1, 2, 3}),
          .explorations = by_preset(preset, {1, 2, 2, 3, 3, 4, 6}),
          .region_width = by_preset(preset, {5, 5, 7, 7, 10, 20, 64}),
          .min_log2_cu = preset < 3 ? 4 : 3,
          .min_bits_to_split = preset < 6 ? 24 : 4,
          .min_bits_to_halve = by_preset(preset, {0, 0, 24, 12, 12, 8, 8}),
          .tries_4x4 = preset >= 3,
          .tries_all_residuals = true,
          .min_bits_to_try_intra = by_preset(preset, {50, 30, 20, 20, 20, 10, 5}),
          .intra_margin = preset < 5 ? 2 : 6,
          .min_log2_intra = by_preset(preset, {4, 4, 4, 4, 3, 3, 2}),
          .min_log2_forced_intra = preset < 3 ? 3 : 2,
          .min_bits_to_split_cell = by_preset(preset, {0, 0, 24, 16, 8, 0, 0}),
          .intra_grid = by_preset(preset, {6, 6, 9, 9, 12, 0, 0})};
}

h265::TreeTools b_tree(int preset, bool is_reference) {
  // A reference is worth what another B-picture gets a preset later.
  const int level = std::min(preset + (is_reference ? 1 : 0), 7);
  return {.searched_motions = by_preset(level, {3, 5, 6, 6, 12, 16, 20}),
          .refinements = by_preset(level, {0, 0, 0, 0, 0, 1, 2}),
          .explorations = by_preset(preset, {1, 1, 2, 2, 3, 4, 6}),
          .region_width = by_preset(preset, {7, 10, 10, 12, 20, 32, 64}),
          .min_log2_cu = level < 6 ? 4 : 3,
          .min_bits_to_split = preset < 6 ? 24 : 8,
          .min_bits_to_halve = level < 6 ? 0 : 24,
          .tries_4x4 = level >= 7,
          .tries_all_residuals = preset >= 6,
          .min_bits_to_try_intra = 40,
          .intra_margin = 4,
          .min_log2_intra = level < 7 ? 4 : 3,
          .min_log2_forced_intra = 3,
          .min_bits_to_split_cell = 0,
          .intra_grid = preset < 7 ? 9 : 0};
}

// H.265 changes the preset of H.264, whose motion search it shares.
Preset h265_preset(int number) {
  Preset preset = h264_preset(number);
  preset.anchor.tools.tree = preset.immediate.tools.tree = anchor_tree(number);
  for (const bool is_reference : {true, false}) {
    Effort& effort = is_reference ? preset.b_reference : preset.b_picture;
    effort.tools.tree = b_tree(number, is_reference);
    // Nothing would use the partitions of a macroblock.
    if (effort.tools.tree.min_log2_cu > h265::kLog2Cell) effort.tools.min_bits_to_split = 0;
    effort.intra = number >= (is_reference ? 6 : 7);
  }
  // The temporal filter takes little of the time here.
  preset.filtered_neighbours = std::max(preset.filtered_neighbours, number < 2 ? 2 : 4);
  preset.min_split_gain = number < 6 ? 4 : 0;
  return preset;
}

}  // namespace

Preset preset_of(Codec codec, int number) {
  return codec == Codec::H265 ? h265_preset(number) : h264_preset(number);
}

}  // namespace gstgpu::cudaenc
