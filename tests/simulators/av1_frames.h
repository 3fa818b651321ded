// Divides AV1 into frames and assigns their surfaces, as the parser of driver 580 does.
#pragma once

#include <gst/codecparsers/gstav1parser.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace gstgpu::test {

class Av1Frames {
 public:
  // The parser announces each change of any of these, also between key frames.
  struct Format {
    unsigned width, height;
    int depth;
    bool is_monochrome;
    int subsampled_axes;
    int surfaces;

    bool operator==(const Format&) const = default;
  };

  struct Frame {
    Format format;
    // With film grain the two differ, and only the first is displayed.
    int output_surface;
    int reference_surface;
    std::vector<int> referenced_surfaces;
  };

  struct TemporalUnit {
    std::vector<Frame> frames;
    // Of several spatial layers only the last is displayed. It may have been decoded earlier.
    std::optional<int> displayed_surface;
  };

  // It ends early at an OBU that does not parse.
  TemporalUnit read(std::span<const uint8_t> bytes) {
    unit_ = {};
    GstAV1OBU obu;
    for (guint32 size = 0; !bytes.empty(); bytes = bytes.subspan(size)) {
      const auto result =
          gst_av1_parser_identify_one_obu(parser_.get(), bytes.data(), bytes.size(), &obu, &size);
      if (size == 0 || size > bytes.size()) break;
      if (result != GST_AV1_PARSER_DROP && (result != GST_AV1_PARSER_OK || !read(obu))) break;
    }
    return unit_;
  }

 private:
  struct Slot {
    int output_surface = -1;
    int reference_surface = -1;
  };

  bool read(GstAV1OBU& obu) {
    GstAV1Parser* parser = parser_.get();
    GstAV1FrameOBU frame;
    switch (obu.obu_type) {
      case GST_AV1_OBU_TEMPORAL_DELIMITER:
        return gst_av1_parser_parse_temporal_delimiter_obu(parser, &obu) == GST_AV1_PARSER_OK;
      case GST_AV1_OBU_SEQUENCE_HEADER:
        return gst_av1_parser_parse_sequence_header_obu(parser, &obu, &sequence_) ==
               GST_AV1_PARSER_OK;
      case GST_AV1_OBU_TILE_GROUP:
        return gst_av1_parser_parse_tile_group_obu(parser, &obu, &frame.tile_group) ==
               GST_AV1_PARSER_OK;
      case GST_AV1_OBU_FRAME:
        return gst_av1_parser_parse_frame_obu(parser, &obu, &frame) == GST_AV1_PARSER_OK &&
               add(frame.frame_header);
      case GST_AV1_OBU_FRAME_HEADER:
        return gst_av1_parser_parse_frame_header_obu(parser, &obu, &frame.frame_header) ==
                   GST_AV1_PARSER_OK &&
               add(frame.frame_header);
      default: return true;
    }
  }

  bool add(GstAV1FrameHeaderOBU& header) {
    Slot slot;
    if (header.show_existing_frame) {
      slot = slots_.at(header.frame_to_show_map_idx);
      unit_.displayed_surface = slot.output_surface;
      if (header.frame_type != GST_AV1_KEY_FRAME) return true;
    } else {
      slot = add_new(header);
    }
    for (size_t index = 0; index < slots_.size(); ++index) {
      if (header.refresh_frame_flags >> index & 1) slots_[index] = slot;
    }
    return gst_av1_parser_reference_frame_update(parser_.get(), &header) == GST_AV1_PARSER_OK;
  }

  Slot add_new(const GstAV1FrameHeaderOBU& header) {
    const bool has_grain = sequence_.film_grain_params_present;
    const GstAV1ColorConfig& colour = sequence_.color_config;
    Frame frame{
        {header.upscaled_width, header.frame_height, sequence_.bit_depth, colour.mono_chrome != 0,
         colour.subsampling_x + colour.subsampling_y, has_grain ? 18 : 9},
        0,
        0,
        {}};
    if (header.frame_type == GST_AV1_KEY_FRAME && header.show_frame) slots_ = {};
    if (!header.frame_is_intra) {
      for (const gint8 index : header.ref_frame_idx)
        frame.referenced_surfaces.push_back(
            slots_.at(static_cast<uint8_t>(index)).reference_surface);
    }
    frame.reference_surface = free_surface_from(0);
    frame.output_surface =
        has_grain ? free_surface_from(frame.reference_surface + 1) : frame.reference_surface;
    unit_.frames.push_back(frame);
    if (header.show_frame) unit_.displayed_surface = frame.output_surface;
    // Only a hidden frame that will be shown keeps its grain.
    const bool shown_later = !header.show_frame && header.showable_frame;
    return {shown_later ? frame.output_surface : frame.reference_surface, frame.reference_surface};
  }

  // The real parser mostly takes the surface that has been free longest, but not always. The lowest
  // one is reused soonest, and so is hardest on the client.
  int free_surface_from(int surface) const {
    const auto holds = [&](const Slot& slot) {
      return slot.output_surface == surface || slot.reference_surface == surface;
    };
    while (std::ranges::any_of(slots_, holds)) ++surface;
    return surface;
  }

  std::unique_ptr<GstAV1Parser, decltype(&gst_av1_parser_free)> parser_{gst_av1_parser_new(),
                                                                        gst_av1_parser_free};
  GstAV1SequenceHeaderOBU sequence_{};
  std::array<Slot, GST_AV1_NUM_REF_FRAMES> slots_;
  TemporalUnit unit_;
};

}  // namespace gstgpu::test
