#include "gst/gpu/reader/header_scan.h"

namespace gstgpu::reader {
namespace {

using enum Sample::Start;

Sample::Start start_of(Codec codec, Role role) {
  if (role == Role::Idr || role == Role::Cra) return Exact;
  if (role != Role::RecoveryPoint) return No;
  // The older codecs keep no reference across an intra frame, except for its leading pictures.
  return has_idr_frames(codec) ? Gradual : Exact;
}

}  // namespace

void HeaderScan::configure(const GstCaps* caps) {
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  const auto codec = codec_of(fields);
  if (std::exchange(codec_, codec) != codec)
    reader_ = codec ? BitstreamReader::create(*codec) : nullptr;
  if (reader_) reader_->configure(fields);
}

HeaderScan::Facts HeaderScan::read(ByteSpan packet, bool marked_key) {
  Facts facts{.start = marked_key ? Exact : No, .is_blank = packet.empty()};
  bool needs_earlier_gop = false;
  if (codec_) {
    const CodedFrame frame = reader_->read(packet, marked_key);
    facts = {.start = start_of(*codec_, frame.role),
             .is_blank = frame.pictures.empty(),
             .hidden = frame.hidden,
             .order = order_of(frame),
             .size = frame.sequence.key_frame_size,
             .names_matrix = frame.sequence.presentation.matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN,
             .may_have_fields = frame.sequence.interlaced,
             .headers = frame.headers};
    // A JPEG image may be one of two fields.
    if (const auto crop = frame.sequence.crop; crop && codec_ != Codec::Jpeg)
      facts.size = Size{crop->width, crop->height};
    needs_earlier_gop = frame.needs_earlier_gop;
    if (starts_ == 0) recovery_frames_ = frame.recovery_frames > 0 ? frame.recovery_frames + 1 : 0;
    if (recovery_frames_ > 0 && !frame.disposable && !frame.hidden) --recovery_frames_;
    has_loss_ = has_loss_ || frame.follows_loss;
    if (facts.start != No) had_loss_ = std::exchange(has_loss_, false);
    facts.follows_loss = has_loss_ || (had_loss_ && needs_earlier_gop);
    // Each packed B-picture is followed by a placeholder.
    const bool follows_anchor = !std::exchange(last_was_b_picture_, frame.bidirectional);
    is_packed_ = is_packed_ || (codec_ == Codec::Mpeg4 && frame.hidden);
    awaits_placeholder_ = is_packed_ && frame.bidirectional && follows_anchor;
  }
  if (facts.start != No) ++starts_;
  facts.is_recovering = recovery_frames_ > 0 && !facts.hidden && !facts.is_blank;
  facts.lacks_references = starts_ < (needs_earlier_gop ? 2 : 1) || recovery_frames_ > 0;
  return facts;
}

std::optional<int64_t> HeaderScan::order_of(const CodedFrame& frame) {
  if (codec_ == Codec::H264 || codec_ == Codec::H265) {
    if (!frame.output_order) return order_;
    // After a lost IDR, the POC starts afresh among those of the GOP before.
    constexpr int64_t kLongestReordering = 32;
    if (frame.follows_loss &&
        *frame.output_order + order_shift_ + kLongestReordering / 2 < max_order_)
      order_shift_ = max_order_ + kLongestReordering - *frame.output_order;
    order_ = *frame.output_order + order_shift_;
    max_order_ = std::max(max_order_, order_);
    return order_;
  }
  if (codec_ != Codec::Mpeg1 && codec_ != Codec::Mpeg2 && codec_ != Codec::Mpeg4)
    return std::nullopt;
  // B-pictures are shown as they come, just before the anchor that they follow.
  if (!frame.bidirectional && !frame.hidden && !frame.pictures.empty()) ++anchors_;
  return 2 * anchors_ - (frame.bidirectional ? 1 : 0);
}

bool is_hidden_vpx_frame(Codec codec, container::File& file, const Sample& sample) {
  const Bytes first = file.read(sample.offset, 1);
  if (first.empty()) return false;
  if (codec == Codec::Vp8) return (first[0] & 0x10) == 0;
  // Profile 3 has a reserved bit before show_existing_frame, frame_type and show_frame.
  const unsigned header = (first[0] & 0x30) == 0x30 ? first[0] << 1 : first[0];
  if ((header & 0x0A) != 0) return false;
  // A superframe, whose index ends the packet, goes on to a frame that is shown.
  return (container::big_endian(file.read(sample.offset + sample.size - 1, 1)) & 0xE0) != 0xC0;
}

}  // namespace gstgpu::reader
