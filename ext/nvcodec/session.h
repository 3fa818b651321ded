#pragma once

#include <deque>

#include "early_output.h"
#include "frame_store.h"
#include "parser.h"

namespace gstgpu::nvdec {

// Decodes segments on NVDEC: a parser for each segment, and one decoder for as long as it fits.
class Session final : public DecodeSession, private Parser::Listener {
 public:
  Session(Codec codec, const cuda::ContextRef& context, FrameStore& frames, OutputSink& sink);
  ~Session() override;

  void decode(const Packet& packet) override;
  void deliver() override;
  void end_segment() override;
  size_t memory() const override { return decoder_ ? decoder_->memory() : 0; }

 private:
  struct Surface {
    bool filled = false;
    bool awaits_display = false;
    std::optional<uint32_t> id{};  // none for a picture that is only a reference
    Size coded{};
    Rect visible{};
    Presentation presentation{};
    bool interlaced_sequence = false;
  };
  // A frame whose turn has come. Its picture, if it has one, is still on the surface.
  struct Due {
    uint32_t id = 0;
    CUVIDPARSERDISPINFO display{};
    Surface surface{};
    int delay = 0;
  };
  // Thrown through the parser when a VP9 picture outgrows the decoder that holds its references.
  struct Outgrown {};

  int on_sequence(const CUVIDEOFORMAT& format) override;
  void on_decode(CUVIDPICPARAMS& picture) override;
  void on_display(const CUVIDPARSERDISPINFO& display) override;

  void feed(const Packet& packet);
  void remember_for_replay(const Packet& packet);
  void replay_into_larger_decoder(const Packet& packet);
  void open_decoder(const Capability& capability, Size coded, int surfaces);
  void show(const CUVIDPARSERDISPINFO& display);
  void show_at_once(int surface);
  void clear_surface(int surface);
  void put_out_oldest();
  std::optional<Picture> copy_out(const Due& due);
  void report_frames_without_picture();
  void flush_parser();
  void close_parser();
  template <typename Allocate>
  auto retry_when_out_of_memory(Allocate allocate);

  const Codec codec_;
  const Capabilities& capabilities_;
  FrameStore& frames_;
  OutputSink& sink_;
  std::shared_ptr<cuda::Stream> stream_;
  std::optional<Decoder> decoder_;
  std::optional<Parser> parser_;
  CUVIDEOFORMAT format_{};

  const Packet* packet_ = nullptr;  // while it is being parsed
  const CodedPicture* coded_picture_ = nullptr;
  std::vector<Surface> surfaces_;
  std::vector<uint32_t> unanswered_;  // the packets that are neither due nor put out
  std::deque<Due> due_;
  EarlyOutput early_output_;
  bool awaits_entry_ = false;
  bool parser_stumbled_ = false;

  std::array<int, 8> vp9_slots_{};  // the surface in each reference slot
  std::vector<std::shared_ptr<const CodedFrame>> since_key_frame_;
  size_t since_key_frame_bytes_ = 0;
  Size headroom_;
};

}  // namespace gstgpu::nvdec
