// gpucudaenc's own Encoder and kernels, run on the host.
#pragma once

#include <numeric>

#include "ext/cuda/encoder/encoder.h"
#include "gst/gpu/encoder/cbr_buffer.h"
#include "gst/gpu/encoder/negotiation.h"
#include "host_queues.h"
#include "scenes.h"
#include "support/ffmpeg_player.h"

namespace gstgpu::test {

inline constexpr const char* kProfiles[] = {"constrained-baseline", "main", "high"};
// These stand in the place of a profile of H.264.
inline constexpr const char* kH265Main = "video/x-h265,profile=main";
inline constexpr const char* kH265Main10 = "video/x-h265,profile=main-10";
inline constexpr const char* kH265Profiles[] = {kH265Main, kH265Main10};

std::string caps_of_profile(const std::string& profile);
// Returns the fields of raw caps.
std::string nv12_fields(Size size, int fps = 30);
encoder::Settings constant_qp(unsigned qp);
// Returns the settings with the B-frames and the look-ahead that the element has by default.
encoder::Settings with_delay(encoder::Settings settings);

struct HostOptions {
  // Every byte of the encoder's memory starts as this.
  uint8_t fill = 0xA5;
  // Without statistics, only references are reconstructed.
  bool measures = true;
  // Whether pictures are collected only when the limit on pictures in flight demands it.
  bool collects_late = false;
  int fps = 30;
};

// What became of one frame.
struct HostFrame {
  int qp = 0;
  bool overshoots = false;
  // How often its macroblocks were encoded, which leaves out trials, and entropy coded.
  int encodes = 0;
  int entropy_codings = 0;
  bool has_fade = false;
  // It is laid out as by planar_bytes().
  Bytes reconstruction;
  std::vector<cudaenc::Macroblock> macroblocks;
  std::vector<cudaenc::MbMotion> motion;
  // H.265 has this in place of those two.
  std::vector<cudaenc::h265::Ctu> ctus;
  cudaenc::SliceSize first_slice{};
};

class HostEncoder {
 public:
  HostEncoder(Size size, const encoder::Settings& settings, const std::string& profile = "high",
              const HostOptions& options = {});

  // These collect the pictures that are ready, which without a delay is all of them. Main 10
  // encodes what deepened() makes of a frame.
  void encode(ByteSpan nv12, std::span<const int8_t> qp_offsets = {}, bool force_idr = false);
  void encode(const Scene& scene, int frames);
  // Collects all pictures.
  void flush();

  void set_order(const QueueOrder& order) { queues_.set_order(order); }
  void set_rate(const encoder::Rate& rate) { encoder_.set_rate(rate); }
  const cudaenc::StreamSetup& setup() const { return encoder_.setup(); }
  const encoder::Rate& rate() const { return setup().plan.settings.rate; }

  // Whether an FFmpeg decoder's output equals the encoder's reconstruction, from frame `first` on.
  testing::AssertionResult is_exact(const char* decoder = nullptr, size_t first = 0) const;

  // Checks the stream against the VBV (annex C), which starts full, and against a constant rate's
  // own buffer.
  testing::AssertionResult never_underflows() const;
  double total_kbits() const { return std::reduce(kbits.begin(), kbits.end()); }
  bool overshoots() const { return std::ranges::any_of(frames, &HostFrame::overshoots); }

  // Returns the access units so far.
  CodedStream stream() const;

  // In coding order, the access units, and their sizes in kbit with all that the base class adds.
  std::vector<Bytes> units;
  std::vector<double> kbits;
  // In display order, the frames, and a letter for each as in Played::types().
  std::vector<HostFrame> frames;
  std::string types;

 private:
  struct alignas(256) Page {
    uint8_t bytes[256];
  };
  struct Input {
    Bytes samples;
    int64_t output_time;
  };

  void observe(const cudaenc::Launch& launch);
  void collect();

  const HostOptions options_;
  const encoder::Configuration configuration_;
  HostQueues queues_;
  cudaenc::Encoder encoder_;
  std::vector<Page> device_;
  std::vector<Page> host_;
  std::optional<encoder::HrdClock> hrd_clock_;
  std::optional<encoder::CbrBuffer> cbr_buffer_;
  int cbr_underflows_ = 0;
  std::map<uint64_t, Input> in_flight_;
  size_t ready_ = 0;
  // Kernels know a frame only by the address of its samples.
  std::map<const uint8_t*, size_t> ids_;
  size_t imported_ = 0;
};

// Encodes a scene that fades in for a while and is then cut, so that every tool has work.
void encode_eventful(HostEncoder& encoder, Scene scene, int frames);

}  // namespace gstgpu::test
