#include "gst/gpu/headers/av1_headers.h"

#include "gst/gpu/core/error.h"
#include "gst/gpu/headers/rules.h"
#include "gst/gpu/headers/units.h"

namespace gstgpu {

Size Av1Headers::size_bits() const {
  const auto bits = [](unsigned side) { return static_cast<int>(std::bit_width((side - 1) | 1)); };
  return {bits(max_frame_size.width), bits(max_frame_size.height)};
}

void check_av1_size(Size size, Size unaligned, Size alignment) {
  const Size coded = round_up(unaligned, alignment);
  if (coded == unaligned) return;
  throw Error(Cause::Unsupported, "The device would turn " + to_string(size) + " AV1 into " +
                                      to_string(coded) +
                                      ". Scale, crop or pad the picture to a multiple of " +
                                      to_string(alignment) + ", or use H.265.");
}

Av1Headers av1_headers(const Sequence& sequence, const Av1Tools& tools) {
  check_av1_size(sequence.size, round_up(sequence.size, {8, 8}), tools.alignment);
  Av1Headers h;
  h.seq_level_idx = sequence.level;
  h.seq_tier = sequence.high_tier;
  h.max_frame_size = sequence.size;
  h.use_128x128_superblock = tools.superblock == 128;
  h.enable_cdef = true;
  h.bit_depth = sequence.depth;
  h.colour = sequence.colour;
  check(h);
  return h;
}

void check(const Av1Headers& h) {
  const Rules rules(Codec::Av1);
  rules.require(h.bit_depth == 8 || h.bit_depth == 10, "BitDepth", h.bit_depth,
                "Main has 8 or 10 bits (A.2)");
  rules.within("max_frame_width_minus_1", h.max_frame_size.width - 1, 15, 0xFFFF);
  rules.within("max_frame_height_minus_1", h.max_frame_size.height - 1, 15, 0xFFFF);
  rules.level("seq_level_idx", h.seq_level_idx,
              {Profile::Av1Main, h.seq_tier, h.max_frame_size, {}, 0});
  if (h.order_hint_bits != 0 || h.enable_jnt_comp || h.enable_ref_frame_mvs) {
    rules.within("order_hint_bits_minus_1", h.order_hint_bits - 1, 0, 7);
  }
  check(h.colour, rules);
}

BitWriter start_sequence_header(const Av1Headers& h) {
  BitWriter out;
  out.bits(0, 6);           // seq_profile, two flags about still pictures, timing information
  out.bits(0, 1 + 5 + 12);  // no display delay; one operating point, with all layers
  out.bits(h.seq_level_idx, 5);
  if (h.seq_level_idx > 7) out.flag(h.seq_tier);
  return out;
}

Bytes write_sequence_header(const Av1Headers& h) {
  BitWriter out = start_sequence_header(h);
  const Size bits = h.size_bits();
  out.bits(bits.width - 1, 4);
  out.bits(bits.height - 1, 4);
  out.bits(h.max_frame_size.width - 1, bits.width);
  out.bits(h.max_frame_size.height - 1, bits.height);
  out.flag(false);  // frame_id_numbers_present_flag
  out.flag(h.use_128x128_superblock);
  out.flag(h.enable_filter_intra);
  out.flag(h.enable_intra_edge_filter);
  for (const bool tool : {h.enable_interintra_compound, h.enable_masked_compound,
                          h.enable_warped_motion, h.enable_dual_filter, h.order_hint_bits > 0}) {
    out.flag(tool);
  }
  if (h.order_hint_bits > 0) {
    out.flag(h.enable_jnt_comp);
    out.flag(h.enable_ref_frame_mvs);
  }
  out.flag(false);  // seq_choose_screen_content_tools
  out.flag(h.seq_force_screen_content_tools);
  if (h.seq_force_screen_content_tools) out.bits(0, 2);  // motion is never forced to whole pixels
  if (h.order_hint_bits > 0) out.bits(h.order_hint_bits - 1, 3);
  out.flag(h.enable_superres);
  out.flag(h.enable_cdef);
  out.flag(h.enable_restoration);
  return finish_sequence_header(h, std::move(out));
}

Bytes finish_sequence_header(const Av1Headers& h, BitWriter out) {
  out.flag(h.bit_depth > 8);
  out.flag(false);  // mono_chrome
  out.flag(h.colour.is_described());
  if (h.colour.is_described()) {
    for (const int code : {h.colour.primaries, h.colour.transfer, h.colour.matrix})
      out.bits(code, 8);
  }
  out.flag(h.colour.full_range);
  out.bits(h.colour.av1_chroma_position(), 2);
  out.flag(h.separate_uv_delta_q);
  out.flag(false);  // film_grain_params_present
  out.trailing_bits();
  return av1_obu(1, out.bytes());
}

}  // namespace gstgpu
