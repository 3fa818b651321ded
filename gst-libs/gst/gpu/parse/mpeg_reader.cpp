// The readers for MPEG-1, MPEG-2, MPEG-4 part 2 and VC-1. In all of these, start codes separate the
// headers and the pictures.
#include <gst/codecparsers/gstmpeg4parser.h>
#include <gst/codecparsers/gstmpegvideoparser.h>

#include <array>
#include <string_view>

#include "gst/gpu/parse/readers.h"

namespace gstgpu {
namespace {

class StartCodeReader : public BitstreamReader {
 protected:
  enum class Unit {
    Header,     // It is one of the headers that a new decoder needs.
    Extension,  // It belongs to the unit before it.
    IntraPicture,
    BidirectionalPicture,
    Picture,
    ClosedGop,  // The B-pictures after the next intra picture refer to none before it.
    Other,
  };

  void on_caps(const GstStructure* /*caps*/, ByteSpan codec_data) override {
    const auto known = headers_;
    scan(codec_data);
    headers_unsent_ = headers_ && (!known || *known != *headers_);
  }

  CodedFrame read(ByteSpan buffer, bool /*marked_key*/) override {
    if (!std::exchange(headers_unsent_, false)) return scan(buffer);
    Bytes joined = *headers_;
    append(joined, buffer);
    return scan(joined);
  }

  // Tells what a unit is, and updates `sequence` from it. `body` starts after the start code.
  virtual Unit classify(ByteSpan body, SequenceInfo& sequence) = 0;

 private:
  CodedFrame scan(ByteSpan buffer) {
    CodedFrame frame;
    Bytes headers;
    bool in_headers = false;
    for (const ByteSpan unit : split_at_start_codes(buffer)) {
      const Unit kind = classify(unit.subspan(kStartCodeSize), sequence_);
      in_headers = kind == Unit::Header || (kind == Unit::Extension && in_headers);
      if (in_headers) append(headers, unit);
      if (kind == Unit::ClosedGop) next_gop_is_closed_ = true;
      if (kind == Unit::IntraPicture || kind == Unit::Picture || kind == Unit::BidirectionalPicture)
        add_picture(kind, frame);
      append(frame.data, unit);
      if (!frame.pictures.empty()) frame.pictures.back().end = frame.data.size();
    }
    if (!headers.empty()) headers_ = std::make_shared<const Bytes>(std::move(headers));
    frame.headers = headers_;
    frame.sequence = sequence_;
    return frame;
  }

  void add_picture(Unit kind, CodedFrame& frame) {
    frame.pictures.emplace_back();
    if (frame.pictures.size() > 1) return;
    frame.bidirectional = kind == Unit::BidirectionalPicture;
    frame.needs_earlier_gop = frame.bidirectional && gop_is_open_;
    if (kind == Unit::IntraPicture) frame.role = Role::RecoveryPoint;
    if (!frame.bidirectional)
      gop_is_open_ = !std::exchange(next_gop_is_closed_, false) && kind == Unit::IntraPicture;
  }

  bool next_gop_is_closed_ = false;
  // The latest picture that is not a B-picture starts an open GOP.
  bool gop_is_open_ = false;
  SequenceInfo sequence_;
  std::shared_ptr<const Bytes> headers_;
  bool headers_unsent_ = false;
};

class Mpeg2Reader final : public StartCodeReader {
  Unit classify(ByteSpan body, SequenceInfo& sequence) override {
    const GstMpegVideoPacket packet{body.data(), body[0], 1, static_cast<gint>(body.size() - 1)};
    switch (packet.type) {
      case GST_MPEG_VIDEO_PACKET_SEQUENCE:
        if (GstMpegVideoSequenceHdr header;
            gst_mpeg_video_packet_parse_sequence_header(&packet, &header)) {
          sequence.crop = Rect{0, 0, header.width, header.height};
          sequence.reorder_depth = 1;
          sequence.presentation.chroma_site = GST_VIDEO_CHROMA_SITE_JPEG;
        }
        return Unit::Header;
      case GST_MPEG_VIDEO_PACKET_EXTENSION:
        if (GstMpegVideoSequenceExt mpeg2;
            body.size() > 1 && body[1] >> 4 == GST_MPEG_VIDEO_PACKET_EXT_SEQUENCE &&
            gst_mpeg_video_packet_parse_sequence_extension(&packet, &mpeg2)) {
          sequence.interlaced = !mpeg2.progressive;
          if (mpeg2.low_delay) sequence.reorder_depth = 0;
          sequence.presentation.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
        }
        return Unit::Extension;
      case GST_MPEG_VIDEO_PACKET_PICTURE:
        switch (body.size() > 2 ? body[2] >> 3 & 7 : 0) {
          case GST_MPEG_VIDEO_PICTURE_TYPE_I: return Unit::IntraPicture;
          case GST_MPEG_VIDEO_PICTURE_TYPE_B: return Unit::BidirectionalPicture;
          default: return Unit::Picture;
        }
      case GST_MPEG_VIDEO_PACKET_GOP:
        // closed_gop follows a time code of 25 bits.
        return body.size() > 4 && (body[4] & 0x40) != 0 ? Unit::ClosedGop : Unit::Other;
      default: return Unit::Other;
    }
  }
};

// Returns the tool of a video object layer that hardware decoders lack or get wrong, or null.
const char* rare_mpeg4_tool(const GstMpeg4VideoObjectLayer& layer) {
  if (layer.data_partitioned) return "data partitioning";
  if (layer.sprite_enable != GST_MPEG4_SPRITE_UNUSED) return "global motion compensation";
  if (layer.shape != GST_MPEG4_RECTANGULAR || layer.not_8_bit || layer.newpred_enable ||
      layer.reduced_resolution_vop_enable || layer.scalability ||
      !layer.complexity_estimation_disable) {
    return "tools beyond the Advanced Simple profile";
  }
  return nullptr;
}

class Mpeg4Reader final : public StartCodeReader {
  CodedFrame read(ByteSpan buffer, bool marked_key) override {
    if (buffer.size() > 4 && buffer[0] == 0 && buffer[1] == 0 && buffer[2] >> 2 == 0x20) {
      // This is H.263's picture start code. The picture type is the 39th bit.
      CodedFrame frame = whole_frame(buffer, buffer[4] & 2 ? Role::Dependent : Role::RecoveryPoint);
      frame.rare_tool = "short video headers";
      return frame;
    }
    CodedFrame frame = StartCodeReader::read(buffer, marked_key);
    // NVDEC's B-frames differ visibly from FFmpeg's in interlaced video, at sizes that are not
    // whole macroblocks, and around dropped frames. With quarter samples, early DivX and XviD
    // depart from the standard, and only software makes up for that.
    frame.rare_tool = layer_tool_                                  ? layer_tool_
                      : has_b_frames_ && frame.sequence.interlaced ? "interlaced B-frames"
                                                                   : nullptr;
    frame.risky_tool = has_b_frames_ ? "B-frames" : quarter_sample_ ? "quarter samples" : nullptr;
    return frame;
  }

  Unit classify(ByteSpan body, SequenceInfo& sequence) override {
    const uint8_t code = body[0];
    if (code == GST_MPEG4_VIDEO_OBJ_PLANE) {
      const int type = body.size() > 1 ? body[1] >> 6 : GST_MPEG4_P_VOP;
      has_b_frames_ |= type == GST_MPEG4_B_VOP;
      if (type == GST_MPEG4_B_VOP) return Unit::BidirectionalPicture;
      return type == GST_MPEG4_I_VOP ? Unit::IntraPicture : Unit::Picture;
    }
    if (code >= GST_MPEG4_VIDEO_LAYER_FIRST && code <= GST_MPEG4_VIDEO_LAYER_LAST) {
      GstMpeg4VideoObjectLayer layer{};
      const bool parsed = gst_mpeg4_parse_video_object_layer(&layer, nullptr, body.data(),
                                                             body.size()) == GST_MPEG4_PARSER_OK;
      layer_tool_ = parsed ? rare_mpeg4_tool(layer) : "an irregular video object layer";
      has_b_frames_ |= layer.control_parameters && !layer.low_delay;
      sequence.interlaced = layer.interlaced;
      quarter_sample_ = layer.quarter_sample;
      // Some encoders declare low delay and still use B-frames.
      sequence.reordering_unlikely = parsed && layer.low_delay;
      sequence.presentation.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
    }
    if (code == GST_MPEG4_USER_DATA) return Unit::Extension;
    const bool header = code <= GST_MPEG4_VIDEO_LAYER_LAST ||
                        code == GST_MPEG4_VISUAL_OBJ_SEQ_START || code == GST_MPEG4_VISUAL_OBJ;
    return header ? Unit::Header : Unit::Other;
  }

  const char* layer_tool_ = nullptr;
  bool has_b_frames_ = false;
  bool quarter_sample_ = false;
};

// The advanced profile (WVC1) has start codes; the simple and main profiles (WMV3) have none.
class Vc1Reader final : public StartCodeReader {
  static constexpr uint8_t kField = 0x0C;
  static constexpr uint8_t kFrame = 0x0D;
  static constexpr uint8_t kEntryPoint = 0x0E;
  static constexpr uint8_t kSequence = 0x0F;

  void on_caps(const GstStructure* caps, ByteSpan codec_data) override {
    advanced_ = g_strcmp0(gst_structure_get_string(caps, "format"), "WVC1") == 0;
    if (advanced_) return StartCodeReader::on_caps(caps, codec_data);
    sequence_layer_ = std::make_shared<const Bytes>(codec_data.begin(), codec_data.end());
    gst_structure_get_int(caps, "width", &size_.width);
    gst_structure_get_int(caps, "height", &size_.height);
  }

  CodedFrame read(ByteSpan buffer, bool marked_key) override {
    CodedFrame frame = advanced_ ? read_advanced(buffer) : whole_frame(buffer, Role::Dependent);
    if (!advanced_) {
      frame.container_headers = sequence_layer_;
      frame.sequence.crop = size_;
    }
    if (marked_key) frame.role = Role::RecoveryPoint;
    frame.sequence.presentation.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
    return frame;
  }

  CodedFrame read_advanced(ByteSpan buffer) {
    const bool has_start_code =
        buffer.size() > kStartCodeSize && buffer[0] == 0 && buffer[1] == 0 && buffer[2] == 1;
    if (has_start_code || buffer.empty()) return StartCodeReader::read(buffer, false);
    // ASF leaves out the frame's start code.
    Bytes framed = {0, 0, 1, kFrame};
    append(framed, buffer);
    return StartCodeReader::read(framed, false);
  }

  Unit classify(ByteSpan body, SequenceInfo& /*sequence*/) override {
    switch (body[0]) {
      case kSequence: return Unit::Header;
      case kEntryPoint: return Unit::Extension;
      case kFrame:
      case kField: return Unit::Picture;
      default: return Unit::Other;
    }
  }

  bool advanced_ = false;
  std::shared_ptr<const Bytes> sequence_layer_;
  Rect size_;
};

}  // namespace

std::unique_ptr<BitstreamReader> make_mpeg2_reader() {
  return std::make_unique<Mpeg2Reader>();
}
std::unique_ptr<BitstreamReader> make_mpeg4_reader() {
  return std::make_unique<Mpeg4Reader>();
}
std::unique_ptr<BitstreamReader> make_vc1_reader() {
  return std::make_unique<Vc1Reader>();
}

}  // namespace gstgpu
