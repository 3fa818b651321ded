// Rate control keeps its promises with B-frames and a look-ahead. These need no GPU.
#include "host_encoder.h"

namespace gstgpu::test {
namespace {

using enum Content;
using enum encoder::RateControl;

constexpr Size kRateSize{64, 48};

const std::vector<Bytes>& rate_clip() {
  static const std::vector<Bytes> frames = varied_clip(kRateSize);
  return frames;
}

// Rate control is the same in all presets, so these take a fast one.
encoder::Settings planned(const encoder::Rate& rate, int gop_size = 250) {
  return with_delay({.preset = 2, .rate = rate, .gop_size = gop_size});
}

void encode_all(HostEncoder& encoder, std::span<const Bytes> frames) {
  for (const Bytes& frame : frames) encoder.encode(frame);
  encoder.flush();
}

double luma_psnr_of(const HostEncoder& encoder, size_t number, ByteSpan source) {
  const size_t luma = source.size() * 2 / 3;
  return psnr(source.first(luma), ByteSpan(encoder.frames.at(number).reconstruction).first(luma));
}

TEST(CudaPlannedRate, KeepsTheRateAndTheBuffer) {
  const struct {
    encoder::Settings settings;
    int fps = 30;
  } cases[] = {{planned({.mode = Vbr, .bitrate = 60})},
               {planned({.mode = Cbr, .bitrate = 100})},
               {planned({.mode = Cbr, .bitrate = 300, .vbv_size = 30})},
               {planned({.mode = Vbr, .bitrate = 150, .max_bitrate = 180}, 5)},
               {planned({.mode = Cbr, .bitrate = 150}, 2)},
               {planned({.mode = Vbr, .bitrate = 30}), 10},
               {planned({.mode = Cbr, .bitrate = 20}), 5},
               {{.preset = 1, .rate = {.bitrate = 100}, .b_frames = 3}},
               {{.preset = 1, .rate = {.bitrate = 100}, .b_frames = 7, .lookahead = 64}}};
  for (int index = 0; const auto& [settings, fps] : cases) {
    SCOPED_TRACE(index++);
    HostEncoder encoder(kRateSize, settings, "high", {.measures = false, .fps = fps});
    ASSERT_GT(encoder.setup().pacing.delay, 0U);
    encode_all(encoder, std::span(rate_clip()).subspan(fps < 30 ? 100 : 0, size_t{10} * fps));
    EXPECT_LE(encoder.total_kbits(), 10.4 * settings.rate.bitrate);
    // At a low frame rate and with the longest look-ahead, real sizes are seconds late. Such a
    // stream cannot make up for what it saved in the clip's last, still scene.
    const bool learns_late = fps < 30 || settings.lookahead == 64;
    EXPECT_GT(encoder.total_kbits(), (learns_late ? 8 : 9.5) * settings.rate.bitrate);
    EXPECT_TRUE(encoder.never_underflows());
    EXPECT_FALSE(encoder.overshoots());
  }
}

// The look-ahead measures only luma.
Bytes chroma_noise(int number) {
  Bytes frame = Scene{Noise, kRateSize}.frame(number);
  std::fill_n(frame.begin(), frame.size() * 2 / 3, 128);
  return frame;
}

TEST(CudaPlannedRate, KeepsThemWhereverAStreamEndsAndHoweverWrongAPredictionIs) {
  const std::function<Bytes(int)> surprises[] = {
      chroma_noise, [](int number) { return Scene{Noise, kRateSize}.frame(number); },
      [](int number) { return Scene{BlackAndWhite, kRateSize, 2}.frame(number); }};
  for (int round = 0; round < 12; ++round) {
    SCOPED_TRACE(round);
    HostEncoder encoder(kRateSize, planned({.mode = round % 2 == 0 ? Vbr : Cbr, .bitrate = 150}));
    const int calm = round / 3 % 2 * 21;
    for (int number = 0; number < calm; ++number) encoder.encode(rate_clip()[0]);
    for (int number = 0; number < 1 + 3 * round; ++number)
      encoder.encode(surprises[round % 3](number));
    encoder.flush();
    EXPECT_LE(encoder.total_kbits(), 150 * (static_cast<double>(encoder.frames.size()) / 30 + 0.4));
    EXPECT_TRUE(encoder.never_underflows());
    EXPECT_TRUE(encoder.is_exact());
  }
}

TEST(CudaPlannedRate, CapsConstantQuality) {
  HostEncoder encoder(kRateSize, planned({.max_bitrate = 80, .quality = 12}));
  encode_all(encoder, rate_clip());
  EXPECT_TRUE(encoder.never_underflows());
  EXPECT_GT(encoder.total_kbits() / 10, 64);
  EXPECT_TRUE(encoder.is_exact());
}

TEST(CudaPlannedRate, IsAboutAsGoodAsConstantQualityAndSeldomEncodesTwice) {
  const Scene scene{Landscape, {96, 64}};
  constexpr int kFrames = 120;
  const auto mean_psnr_with = [&](HostEncoder& encoder) {
    encoder.encode(scene, kFrames);
    encoder.flush();
    double decibels = 0;
    for (int number = 0; number < kFrames; ++number)
      decibels += luma_psnr_of(encoder, number, scene.frame(number)) / kFrames;
    return decibels;
  };
  HostEncoder quality(scene.size, planned({.quality = 26}));
  const double expected = mean_psnr_with(quality);
  HostEncoder rate(
      scene.size,
      planned({.bitrate = static_cast<unsigned>(quality.total_kbits() * 30 / kFrames)}));
  const double found = mean_psnr_with(rate);
  // A decibel is worth about a sixth of the size.
  EXPECT_GT(found - 4.5 * std::log2(rate.total_kbits() / quality.total_kbits()), expected - 0.3);
  EXPECT_LE(std::ranges::count_if(std::span(rate.frames).subspan(40),
                                  [](const HostFrame& frame) { return frame.encodes > 1; }),
            4)
      << "once real sizes are known";
  for (int number = 0; number < kFrames; ++number) {
    if (number >= 40) {
      EXPECT_NEAR(rate.frames[number].qp, quality.frames[number].qp, 4) << number;
    }
    EXPECT_EQ(quality.frames[number].encodes, 1);
  }
}

TEST(CudaPlannedRate, FollowsChangesWhilePlaying) {
  const Scene scene{Landscape, kRateSize};
  for (const encoder::RateControl mode : {Vbr, Cbr}) {
    HostEncoder encoder(kRateSize, planned({.mode = mode, .bitrate = 200}));
    // The last step keeps the bit rate, and halves the frame rate.
    const std::pair<unsigned, int> steps[] = {{200, 30}, {40, 30}, {120, 30}, {120, 15}};
    constexpr int kEach = 75;
    for (int number = 0; const auto& [bitrate, fps] : steps) {
      const unsigned peak = mode == Cbr ? bitrate : 2 * bitrate;
      encoder.set_rate({.mode = mode,
                        .bitrate = bitrate,
                        .max_bitrate = peak,
                        .vbv_size = peak,
                        .frame_rate = {fps, 1}});
      for (int count = 0; count < kEach; ++count) encoder.encode(scene.frame(number++));
    }
    encoder.flush();
    for (auto first = encoder.kbits.begin(); const auto& [bitrate, fps] : steps) {
      // Whole groups count, without the two that have pictures of both rates.
      const double kbits = std::reduce(first + 8, first + kEach - 3);
      EXPECT_NEAR(kbits * fps / 64, bitrate, 0.2 * bitrate) << "at " << fps;
      first += kEach;
    }
    EXPECT_FALSE(encoder.overshoots());
  }
}

TEST(CudaPlannedRate, FollowsAChangeOfQualityFromTheNextFrame) {
  for (const encoder::RateControl mode : {ConstantQp, ConstantQuality}) {
    HostEncoder encoder(kRateSize, planned({.mode = mode, .quality = 15}));
    for (int number = 0; number < 20; ++number) {
      if (number == 11) encoder.set_rate({.mode = mode, .quality = 45});
      encoder.encode(rate_clip()[number]);
    }
    encoder.flush();
    for (int number = 0; number < 20; ++number)
      EXPECT_EQ(encoder.frames[number].qp > 28, number >= 11) << number;
  }
}

TEST(CudaPlannedRate, StaysWithinTheLimitsOfTheQp) {
  for (const unsigned bitrate : {0, 5, 60, 5000}) {
    HostEncoder encoder(kRateSize, planned({.bitrate = bitrate, .qp_min = 22, .qp_max = 27}));
    encode_all(encoder, std::span(rate_clip()).first(40));
    EXPECT_EQ(encoder.overshoots(), bitrate == 5);
    for (const HostFrame& frame : encoder.frames) {
      EXPECT_TRUE(frame.qp >= 22 && frame.qp <= 27) << frame.qp;
      for (const cudaenc::Macroblock& mb : frame.macroblocks)
        EXPECT_TRUE(mb.qp >= 22 && mb.qp <= 27) << int{mb.qp};
    }
  }
}

// A flat picture of this scene has 17 dB.
TEST(CudaPlannedRate, OvershootsBeforeAPictureGetsFlat) {
  const Scene scene{Landscape, {160, 96}};
  const encoder::Settings cases[] = {planned({.bitrate = 1}), planned({.bitrate = 3}, 3),
                                     planned({.max_bitrate = 1}),
                                     planned({.mode = Cbr, .bitrate = 20, .vbv_size = 1})};
  for (int index = 0; const encoder::Settings& settings : cases) {
    SCOPED_TRACE(index++);
    HostEncoder encoder(scene.size, settings);
    encoder.encode(scene, 17);
    encoder.flush();
    for (int number = 0; number < 17; ++number)
      EXPECT_GT(luma_psnr_of(encoder, number, scene.frame(number)), 20) << number;
    EXPECT_TRUE(encoder.overshoots());
    EXPECT_TRUE(encoder.is_exact());
  }
}

TEST(CudaPlannedRate, SharpensAStillPictureAfterACoarseStart) {
  HostEncoder encoder({128, 96}, planned({.bitrate = 10}));
  const Bytes frame = Scene{Landscape, {128, 96}}.frame(0);
  encode_all(encoder, std::vector(120, frame));
  EXPECT_GT(luma_psnr_of(encoder, 119, frame), luma_psnr_of(encoder, 0, frame) + 3);
  EXPECT_LE(encoder.total_kbits(), 44);
}

// In the High profile, level 1.1 allows 240 kbit/s and has a CPB of 625 kbit (table A-1). Its MinCR
// of 2 limits a picture to half of 3000 / 30 macroblocks.
TEST(CudaPlannedRate, KeepsNoiseWithinTheLevelAndRecoversFromIt) {
  constexpr Size kSize{128, 96};
  for (const Content content : {Noise, BlackAndWhite}) {
    HostEncoder encoder(kSize, planned({.quality = 8}), "high,level=(string)1.1",
                        {.measures = false});
    encoder.encode({content, kSize, 5}, 45);
    for (int number = 0; number < 28; ++number) encoder.encode(Scene{Flat, kSize}.frame(0));
    encoder.flush();
    double fullness = 625;
    for (const double kbits : encoder.kbits) {
      EXPECT_LE(kbits, 0.008 * 384 * 3000 / 30 / 2);
      fullness -= kbits;
      EXPECT_GT(fullness, 0);
      fullness = std::min(fullness + 240.0 / 30, 625.0);
    }
    EXPECT_LT(encoder.total_kbits(), 240 * 2.5);
    EXPECT_GT(encoder.total_kbits(), 240 * 0.75);
    EXPECT_LT(encoder.frames.back().qp, 20);
    EXPECT_FALSE(encoder.overshoots());
  }
}

// The sanitizers find any overflow here.
TEST(CudaPlannedRate, TakesExtremeSettings) {
  constexpr Size kSize{16, 16};
  constexpr unsigned kMost = encoder::kMaxRate;
  for (const encoder::RateControl mode : {ConstantQuality, Vbr, Cbr}) {
    HostEncoder encoder(kSize,
                        planned({.mode = mode, .bitrate = mode == ConstantQuality ? 0U : 100U}));
    for (unsigned step = 0; step < 24; ++step) {
      const unsigned bitrate = step % 2 == 0 ? kMost : 1;
      const Ratio frame_rates[] = {{30, 1}, {1, 100000}, {100000, 1}};
      encoder.set_rate({.mode = mode,
                        .bitrate = mode == ConstantQuality ? 0 : bitrate,
                        .max_bitrate = mode == Cbr || step / 2 % 2 == 0 ? bitrate : kMost,
                        .vbv_size = step / 4 % 2 == 0 ? kMost : 1,
                        .frame_rate = frame_rates[step / 8]});
      encoder.encode({static_cast<Content>(step / 3 % 4), kSize}, 5);
    }
    encoder.flush();
    EXPECT_TRUE(encoder.is_exact());
  }
}

}  // namespace
}  // namespace gstgpu::test
