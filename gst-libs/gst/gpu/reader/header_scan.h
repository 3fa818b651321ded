// Learns from the headers of packets what containers do not say, or say wrongly.
#pragma once

#include "gst/gpu/container/track.h"
#include "gst/gpu/parse/bitstream_reader.h"

namespace gstgpu::reader {

using container::Sample;

// Takes the packets of a stream in decoding order.
class HeaderScan {
 public:
  struct Facts {
    Sample::Start start = Sample::Start::No;
    // The packet has no picture. It has only headers, or is damaged.
    bool is_blank = false;
    // Its picture is not meant to be shown on its own, as with a second field.
    bool hidden = false;
    // Its picture needs frames from before the first packet.
    bool lacks_references = false;
    // That is because the intra refresh with which the stream starts is not yet complete.
    bool is_recovering = false;
    // Its picture may need a frame that has been lost from the stream.
    bool follows_loss = false;
    // Pictures are shown in the order of this value. It is empty if only times can tell.
    std::optional<int64_t> order{};
    // The size of its picture, if the headers say.
    std::optional<Size> size{};
    // Whether they name its YUV matrix.
    bool names_matrix = false;
    bool may_have_fields = false;
    // The parameter sets that a decoder needs in order to start here. They may be null.
    std::shared_ptr<const Bytes> headers{};
  };

  // Call before the first packet, and when the caps change.
  void configure(const GstCaps* caps);
  // The packet's first kHeaderBytes are enough.
  Facts read(ByteSpan packet, bool marked_key);

  // Whether the last packet was the second half of a packed MPEG-4 frame. FFmpeg shows that only
  // when another packet comes.
  bool awaits_placeholder() const { return awaits_placeholder_; }

  static constexpr size_t kHeaderBytes = 16 << 10;

 private:
  std::optional<int64_t> order_of(const CodedFrame& frame);

  std::optional<Codec> codec_;
  std::unique_ptr<BitstreamReader> reader_;
  int starts_ = 0;
  // The reference frames that are left until a stream that starts with intra refresh is whole.
  unsigned recovery_frames_ = 0;
  // These say whether the latest GOP, and the one before, has lost a frame.
  bool has_loss_ = false;
  bool had_loss_ = false;
  int64_t order_ = 0;
  // The highest order so far, and what is added to the reader's.
  int64_t max_order_ = G_MININT64;
  int64_t order_shift_ = 0;
  // The pictures so far that are not B-pictures.
  int64_t anchors_ = 0;
  bool is_packed_ = false;
  bool last_was_b_picture_ = false;
  bool awaits_placeholder_ = false;
};

// Whether a packet of VP8 or VP9 shows no frame. It reads two bytes at most.
bool is_hidden_vpx_frame(Codec codec, container::File& file, const Sample& sample);

}  // namespace gstgpu::reader
