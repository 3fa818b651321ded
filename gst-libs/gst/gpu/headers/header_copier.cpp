#include "gst/gpu/headers/header_copier.h"

#include <utility>

namespace gstgpu {
namespace {

void copy_h265_scaling_lists(HeaderCopier& sps) {
  for (int size = 0; size < 4; ++size) {
    // From 16x16 on, a list also has a DC coefficient.
    const uint32_t coefficients = size == 0 ? 16 : size == 1 ? 64 : 65;
    for (int matrix = 0; matrix < (size == 3 ? 2 : 6); ++matrix)
      sps.codes(sps.flag() ? coefficients : 1);
  }
}

void copy_h265_short_term_sets(HeaderCopier& sps) {
  uint32_t pictures = 0;
  for (uint32_t set = 0, sets = sps.ue(); set < sets; ++set) {
    if (set > 0 && sps.flag()) {  // inter_ref_pic_set_prediction_flag
      sps.flag();
      sps.ue();
      const uint32_t previous = std::exchange(pictures, 0);
      for (uint32_t picture = 0; picture <= previous; ++picture) {
        const bool is_used = sps.flag();
        if (is_used || sps.flag()) ++pictures;
      }
      continue;
    }
    pictures = sps.ue();
    pictures += sps.ue();
    for (uint32_t picture = 0; picture < pictures; ++picture) {
      sps.ue();
      sps.flag();
    }
  }
}

}  // namespace

void copy_h264_scaling_matrix(HeaderCopier& sps, int lists) {
  if (!sps.flag()) return;
  for (int list = 0; list < lists; ++list) {
    if (!sps.flag()) continue;
    // The list ends early when its value, which wraps at 256, becomes zero.
    uint8_t scale = 8;
    for (int left = list < 6 ? 16 : 64; left > 0 && scale != 0; --left) {
      scale += static_cast<uint8_t>(sps.se());
    }
  }
}

H265SequenceTools copy_h265_tools(HeaderCopier& sps, uint32_t poc_bits) {
  const bool has_scaling = sps.flag();
  if (has_scaling && sps.flag()) copy_h265_scaling_lists(sps);
  const H265SequenceTools tools{sps.flag(), sps.flag(), sps.flag()};
  if (tools.pcm) {
    sps.bits(8);
    sps.codes(2);
    sps.flag();
  }
  copy_h265_short_term_sets(sps);
  for (uint32_t long_term = sps.flag() ? sps.ue() : 0; long_term > 0; --long_term)
    sps.bits(poc_bits + 1);
  sps.bits(2);  // sps_temporal_mvp_enabled_flag and strong_intra_smoothing_enabled_flag
  return tools;
}

bool copy_av1_operating_points(HeaderCopier& header) {
  uint32_t delay_bits = 0;
  if (header.flag()) {  // timing_info_present_flag
    header.bits(64);
    if (header.flag()) header.ue();
    if (header.flag()) {  // decoder_model_info_present_flag
      delay_bits = header.bits(5) + 1;
      header.bits(42);
    }
  }
  const bool has_display_delays = header.flag();
  for (uint32_t points = header.bits(5) + 1; points > 0; --points) {
    header.bits(12);                        // operating_point_idc
    if (header.bits(5) > 7) header.flag();  // seq_level_idx and seq_tier
    if (delay_bits > 0 && header.flag()) header.bits(2 * delay_bits + 1);
    if (has_display_delays && header.flag()) header.bits(4);
  }
  return delay_bits > 0;
}

Av1SequenceTools copy_av1_tools(HeaderCopier& header, bool is_reduced) {
  Av1SequenceTools tools;
  const uint32_t width_bits = header.bits(4) + 1;
  const uint32_t height_bits = header.bits(4) + 1;
  tools.max_frame_size = {static_cast<int>(header.bits(width_bits)) + 1,
                          static_cast<int>(header.bits(height_bits)) + 1};
  tools.has_frame_ids = !is_reduced && header.flag();
  if (tools.has_frame_ids) header.bits(7);
  header.bits(3);  // the superblock size and the intra tools
  if (!is_reduced) {
    header.bits(4);  // the inter tools
    const bool has_order_hints = header.flag();
    if (has_order_hints) header.bits(2);
    const bool chooses_screen_tools = header.flag();
    const bool has_screen_tools = chooses_screen_tools || header.flag();
    if (has_screen_tools && !header.flag()) header.flag();  // seq_force_integer_mv
    if (has_order_hints) tools.order_hint_bits = static_cast<int>(header.bits(3)) + 1;
  }
  header.bits(3);  // the filters
  return tools;
}

}  // namespace gstgpu
