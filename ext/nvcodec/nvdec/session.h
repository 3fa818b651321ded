// The NVDEC back end of DecodeScheduler.
#pragma once

#include <deque>
#include <set>

#include "early_output.h"
#include "frame_store.h"
#include "gst/gpu/decoder/gop_history.h"
#include "parser.h"
#include "vp9_surfaces.h"

namespace gstgpu::nvdec {

// Decodes segments on NVDEC. Each segment gets a new parser. The decoder is slow to create, so it
// is kept for as long as it fits the stream, and then left to the next session.
class Session final : public DecodeSession, private Parser::Listener {
 public:
  Session(Codec codec, const cuda::ContextRef& context, FrameStore& frames, ResultSink& sink,
          Log log);
  ~Session() override;

  void decode(const Packet& packet) override;
  void output_ready_frames() override;
  void end_segment() override;
  size_t memory() const override { return decoder_ ? decoder_->bytes() : 0; }

 private:
  // What one of the decoder's surfaces holds.
  struct Surface {
    bool filled = false;
    bool awaits_display = false;
    // It was decoded only as a reference, so no output looks at its errors.
    bool is_unchecked = false;
    std::optional<int64_t> output_order{};
    // These count pictures in decoding order.
    uint64_t number = 0;
    uint64_t oldest_reference = 0;
    // The packet's id. It is empty if the picture is not to be shown.
    std::optional<uint32_t> id{};
    Size coded{};
    Rect visible{};
    Presentation presentation{};
    bool interlaced_sequence = false;
  };
  // A frame that is next in output order. Its picture, if it has one, is still on the surface.
  struct ReadyFrame {
    uint32_t id = 0;
    CUVIDPARSERDISPINFO display{};
    Surface surface{};
    int delay = 0;
  };
  // Thrown through the parser when a VP9 picture outgrows the decoder that holds its references.
  struct DecoderTooSmall : std::exception {};

  int on_sequence(const CUVIDEOFORMAT& format) override;
  void on_decode(CUVIDPICPARAMS& picture) override;
  void on_display(const CUVIDPARSERDISPINFO& display) override;

  bool can_start_at(const CodedFrame& frame) const;
  void feed_with_replay(const Packet& packet);
  void feed(const Packet& packet);
  // Queues the picture on a surface for output.
  void show(const CUVIDPARSERDISPINFO& display);
  void show_now(int surface);
  // Shows the pictures that await display in decoding order, up to the one on surface `latest`.
  void show_waiting_pictures(int latest);
  void show_in_output_order();
  void vacate_surface(int surface);
  void check_reference(int surface);
  void output_oldest();
  std::optional<Picture> copy_out(const ReadyFrame& frame);
  void report_frames_without_picture();
  void flush_parser();
  void close_parser();
  template <typename Allocate>
  auto retry_when_out_of_memory(Allocate allocate);

  const Codec codec_;
  const cuda::ContextRef context_;
  const Capabilities& capabilities_;
  FrameStore& frames_;
  ResultSink& sink_;
  Log log_;
  std::shared_ptr<cuda::Stream> stream_;
  std::unique_ptr<Decoder> decoder_;
  std::unique_ptr<Parser> parser_;
  // The format and coded size from the latest on_sequence().
  CUVIDEOFORMAT format_{};
  Size coded_;

  // The packet and the picture that feed() is parsing, for the parser's callbacks.
  const Packet* packet_ = nullptr;
  const CodedPicture* coded_picture_ = nullptr;
  std::vector<Surface> surfaces_;
  // The packets that are neither in `ready_` nor output.
  std::vector<uint32_t> pending_ids_;
  std::deque<ReadyFrame> ready_;
  EarlyOutput early_output_;
  // The headers of an unsupported sequence, kept until the next try. The pointer inside is null for
  // a codec without such headers.
  std::optional<std::shared_ptr<const Bytes>> refused_headers_;
  uint64_t pictures_accepted_ = 0;
  bool parser_took_picture_ = false;
  // The parser was fed a picture that did not get decoded, so the next IDR gets a new parser.
  bool parser_skipped_picture_ = false;
  // The parser started at the latest key frame.
  bool lacks_earlier_gop_ = false;
  bool is_within_segment_ = false;
  // These are values of Surface::number. The starts are those of the last two GOPs.
  std::array<uint64_t, 2> gop_starts_{};
  std::set<uint64_t> damaged_references_;
  // The Packet::stream that the decoder has served last.
  unsigned stream_number_ = 0;

  // The remaining members are for VP9 only.
  Vp9Surfaces vp9_surfaces_;
  GopHistory history_;
  // After DecoderTooSmall, new decoders allow for at least this size.
  Size grown_max_size_;
};

}  // namespace gstgpu::nvdec
