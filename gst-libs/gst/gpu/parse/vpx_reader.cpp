#include <gst/codecparsers/gstvp8parser.h>
#include <gst/codecparsers/gstvp9parser.h>

#include <algorithm>

#include "gst/gpu/core/handles.h"
#include "gst/gpu/parse/readers.h"

namespace gstgpu {
namespace {

// These are the bits of CodedFrame::sticky_values. Each segment has one for its quantiser and one
// for its loop filter.
constexpr unsigned kSegmentsAfterFirst = 0xFC;
constexpr unsigned kAbsoluteValues = 0x100;
constexpr unsigned kFilterDeltas = 0xFF0000;

unsigned nonzero_values(const GstVp8Parser& state) {
  unsigned bits = state.segmentation.segment_feature_mode ? kAbsoluteValues : 0;
  for (int index = 0; index < 4; ++index) {
    if (state.segmentation.quantizer_update_value[index] != 0) bits |= 1U << 2 * index;
    if (state.segmentation.lf_update_value[index] != 0) bits |= 2U << 2 * index;
    if (state.mb_lf_adjust.ref_frame_delta[index] != 0) bits |= 0x10000U << 2 * index;
    if (state.mb_lf_adjust.mb_mode_delta[index] != 0) bits |= 0x20000U << 2 * index;
  }
  return bits;
}

// Returns the bits of the values that the latest frame sets itself, or that NVDEC does not apply
// to it.
unsigned harmless_values(const GstVp8Parser& state) {
  return (state.segmentation.segmentation_enabled ? nonzero_values(state) & ~kFilterDeltas
                                                  : kSegmentsAfterFirst) |
         (state.mb_lf_adjust.loop_filter_adj_enable ? kFilterDeltas : 0);
}

class Vp8Reader final : public BitstreamReader {
  CodedFrame read(ByteSpan buffer, bool /*marked_key*/) override {
    // A key frame is not a Role::Idr, because the segmentation map can outlive it.
    constexpr size_t kKeyHeaderSize = 10;
    const bool key = buffer.size() >= kKeyHeaderSize && (buffer[0] & 1) == 0 &&
                     GST_READ_UINT24_BE(&buffer[3]) == 0x9D012A;
    CodedFrame frame = whole_frame(buffer, key ? Role::RecoveryPoint : Role::Dependent);
    if (key) {
      // The top two bits of the width and of the height are a scaling hint.
      size_ = Rect{0, 0, GST_READ_UINT16_LE(&buffer[6]) & 0x3FFF,
                   GST_READ_UINT16_LE(&buffer[8]) & 0x3FFF};
    }
    frame.sequence.crop = size_;
    frame.sequence.reorder_depth = 0;
    constexpr uint8_t kShowFrame = 0x10;
    frame.hidden = !buffer.empty() && (buffer[0] & kShowFrame) == 0;
    read_sticky_values(buffer, key, frame);
    return frame;
  }

  void read_sticky_values(ByteSpan buffer, bool key, CodedFrame& frame) {
    if (key) gst_vp8_parser_init(&parser_);
    GstVp8FrameHdr header{};
    if (!buffer.empty() && gst_vp8_parser_parse_frame_header(&parser_, &header, buffer.data(),
                                                             buffer.size()) == GST_VP8_PARSER_OK) {
      const GstVp8Segmentation& segmentation = parser_.segmentation;
      const bool keeps_map =
          segmentation.segmentation_enabled && !segmentation.update_mb_segmentation_map;
      if (key && !keeps_map) sticky_values_ = 0;
      if ((sticky_values_ & ~harmless_values(parser_)) != 0)
        frame.risky_tool = "adjustments that end between key frames";
      sticky_values_ |= nonzero_values(parser_);
    }
    frame.sticky_values = sticky_values_;
  }

  std::optional<Rect> size_;
  GstVp8Parser parser_{};
  unsigned sticky_values_ = 0;
};

GstVideoColorMatrix matrix_of(unsigned color_space) {
  switch (color_space) {
    case GST_VP9_CS_BT_601:
    case GST_VP9_CS_SMPTE_170: return GST_VIDEO_COLOR_MATRIX_BT601;
    case GST_VP9_CS_BT_709: return GST_VIDEO_COLOR_MATRIX_BT709;
    case GST_VP9_CS_SMPTE_240: return GST_VIDEO_COLOR_MATRIX_SMPTE240M;
    case GST_VP9_CS_BT_2020: return GST_VIDEO_COLOR_MATRIX_BT2020;
    case GST_VP9_CS_SRGB: return GST_VIDEO_COLOR_MATRIX_RGB;
    default: return GST_VIDEO_COLOR_MATRIX_UNKNOWN;
  }
}

class Vp9Reader final : public BitstreamReader {
  CodedFrame read(ByteSpan buffer, bool /*marked_key*/) override {
    CodedFrame frame;
    GstVp9SuperframeInfo index;
    if (!buffer.empty() && gst_vp9_parser_parse_superframe_info(
                               parser_.get(), &index, buffer.data(), buffer.size()) == kOk) {
      for (const size_t size : std::span(index.frame_sizes, index.frames_in_superframe)) {
        if (size == 0 || size > buffer.size()) break;
        add_picture(buffer.first(size), frame);
        buffer = buffer.subspan(size);
      }
    }
    frame.sequence.reorder_depth = 0;
    frame.sequence.presentation = presentation_;
    return frame;
  }

  void add_picture(ByteSpan bytes, CodedFrame& frame) {
    append(frame.data, bytes);
    CodedPicture& picture = frame.pictures.emplace_back(frame.data.size());
    GstVp9FrameHdr header;
    if (gst_vp9_parser_parse_frame_header(parser_.get(), &header, bytes.data(), bytes.size()) !=
        kOk) {
      return;
    }
    if (header.show_existing_frame || header.show_frame) {
      for (CodedPicture& earlier : frame.pictures) earlier.shown = &earlier == &picture;
    }
    frame.hidden = std::ranges::none_of(frame.pictures, &CodedPicture::shown);
    if (header.show_existing_frame) {
      picture.frame_to_show = header.frame_to_show;
    } else if (header.frame_type == GST_VP9_KEY_FRAME) {
      picture.refresh_frame_flags = 0xFF;
      frame.sequence.key_frame_size =
          Size{static_cast<int>(header.width), static_cast<int>(header.height)};
      if (frame.pictures.size() == 1) frame.role = Role::Idr;
      presentation_.matrix = matrix_of(parser_->color_space);
      presentation_.set_full_range(parser_->color_range == GST_VP9_CR_FULL);
    } else {
      picture.refresh_frame_flags = header.refresh_frame_flags;
      std::ranges::copy(header.ref_frame_indices, picture.ref_frame_idx.begin());
      if (header.intra_only && frame.pictures.size() == 1) frame.role = Role::RecoveryPoint;
    }
  }

  static constexpr auto kOk = GST_VP9_PARSER_OK;
  Owned<GstVp9Parser, gst_vp9_parser_free> parser_{gst_vp9_parser_new()};
  Presentation presentation_;
};

}  // namespace

std::unique_ptr<BitstreamReader> make_vp8_reader() {
  return std::make_unique<Vp8Reader>();
}
std::unique_ptr<BitstreamReader> make_vp9_reader() {
  return std::make_unique<Vp9Reader>();
}

}  // namespace gstgpu
