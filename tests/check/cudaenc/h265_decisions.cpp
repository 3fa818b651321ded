// Rate control, intra refresh and the bit depth in H.265. These need no GPU.
#include "host_encoder.h"

namespace gstgpu::test {
namespace {

using enum Content;
using enum encoder::RateControl;

TEST(CudaH265, KeepsTheRateAndTheBuffer) {
  const std::vector<Bytes> clip = varied_clip({64, 48});
  const encoder::Settings cases[] = {
      with_delay({.preset = 2, .rate = {.mode = Vbr, .bitrate = 60}}),
      with_delay({.preset = 2, .rate = {.mode = Cbr, .bitrate = 100}}),
      with_delay({.preset = 2, .rate = {.mode = Cbr, .bitrate = 300, .vbv_size = 30}}),
      {.preset = 2, .rate = {.mode = Vbr, .bitrate = 80}},
      {.preset = 1, .rate = {.mode = Cbr, .bitrate = 400, .vbv_size = 40}, .slices = 2},
      {.tune = encoder::Tune::LowLatency, .rate = {.bitrate = 200}, .gop_size = 30}};
  for (int index = 0; const encoder::Settings& settings : cases) {
    SCOPED_TRACE(index);
    HostEncoder encoder({64, 48}, settings, kH265Profiles[index++ % 2], {.measures = false});
    for (const Bytes& frame : clip) encoder.encode(frame);
    encoder.flush();
    EXPECT_NEAR(encoder.total_kbits() / 10, settings.rate.bitrate, 0.05 * settings.rate.bitrate);
    EXPECT_TRUE(encoder.never_underflows());
    EXPECT_FALSE(encoder.overshoots());
  }
}

// Level 2 allows 1500 kbit/s, and its CPB has 1500 kbit (tables A.8 and A.9).
TEST(CudaH265, KeepsNoiseWithinTheLevel) {
  const encoder::Settings settings{.preset = 1, .rate = {.quality = 8}};
  for (const encoder::Settings& own : {settings, with_delay(settings)}) {
    HostEncoder encoder({128, 96}, own, kH265Main + std::string(",level=(string)2"),
                        {.measures = false});
    encoder.encode({Noise, {128, 96}}, 60);
    encoder.flush();
    double fullness = 1500;
    for (const double kbits : encoder.kbits) {
      fullness -= kbits;
      EXPECT_GT(fullness, 0);
      fullness = std::min(fullness + 1500.0 / 30, 1500.0);
    }
    EXPECT_GT(encoder.total_kbits(), 1500);
  }
}

// At level 2, MinCr allows a picture half of the samples that 3,686,400 a second give it (A.4.2).
TEST(CudaH265, KeepsMinCrWithABitRate) {
  HostEncoder encoder({192, 160}, {.preset = 1, .rate = {.bitrate = 1400, .max_bitrate = 1500}},
                      kH265Main + std::string(",level=(string)2"), {.measures = false, .fps = 100});
  for (int number = 0; number < 3; ++number)
    encoder.encode(Scene{Noise, {192, 160}}.frame(0), {}, true);
  for (const double kbits : encoder.kbits) {
    EXPECT_LE(kbits, 0.008 * 1.5 * 3686400 / 100 / 2);
    EXPECT_GT(kbits, 80);
  }
}

// Level 3.1 allows 40 slices, and level 4 allows 75 (table A.8).
TEST(CudaH265, TakesALevelThatAllowsItsSlices) {
  for (const auto& [slices, level] : {std::pair{40U, 93}, {41U, 120}}) {
    const HostEncoder encoder({64, 1536}, {.rate = {.bitrate = 100}, .slices = slices}, kH265Main);
    EXPECT_EQ(encoder.setup().sequence.level, level);
  }
}

TEST(CudaH265, RecoversFromDamageInOneIntraRefreshCycle) {
  constexpr Size kSize{64, 208};
  for (const int period : {3, 9}) {
    const encoder::Settings settings{.gop_size = period, .intra_refresh = true};
    HostEncoder encoder(kSize, settings, kH265Main);
    HostEncoder other(kSize, settings, kH265Main);
    // What comes into view comes from below, where the picture is not yet clean.
    encoder.encode({Landscape, kSize, 1, {0, 27}}, 2 * period + 2);
    other.encode({Landscape, kSize, 2}, period);
    std::ranges::copy(other.units, encoder.units.begin());
    EXPECT_TRUE(
        encoder.is_exact(nullptr, period + std::min(period, divide_up(kSize.height, 32)) - 1));
    EXPECT_FALSE(encoder.is_exact(nullptr, period));
  }
}

// All analysis has 8 bits, but the two others must reach the stream.
TEST(CudaH265, CodesAllTenBits) {
  const Bytes frame(size_t{64} * 96, 100);
  const Bytes source = deepened(frame);
  HostEncoder encoder({64, 64}, with_delay({.rate = {.quality = 0}}), kH265Main10);
  for (int number = 0; number < 9; ++number) encoder.encode(frame);
  encoder.flush();
  for (const auto& decoded : play(encoder.stream()).frames) {
    int squares = 0;
    for (size_t i = 0; const int sample : samples_of(*decoded, 0)) {
      const int error = sample - (4 * source[i + 1] + source[i] / 64);
      squares += error * error;
      i += 2;
    }
    // With 8 bits, the mean would be 1.25 at best.
    EXPECT_LT(squares / 4096.0, 0.3);
  }
}

}  // namespace
}  // namespace gstgpu::test
