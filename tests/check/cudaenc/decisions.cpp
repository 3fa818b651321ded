// Whether the encoder's choices are sensible: motion, scene changes, intra refresh and rate. These
// need no GPU.
#include "host_encoder.h"

namespace gstgpu::test {
namespace {

using enum Content;
using enum encoder::RateControl;

const std::vector<Bytes>& test_clip() {
  static const std::vector<Bytes> frames = varied_clip({128, 96});
  return frames;
}

TEST(CudaDecisions, KeepTheRateAndTheBuffer) {
  const encoder::Settings cases[] = {
      {.rate = {.mode = Cbr, .bitrate = 300}},
      {.tune = encoder::Tune::LowLatency, .rate = {.bitrate = 600}, .gop_size = 30},
      {.preset = 1, .rate = {.mode = Cbr, .bitrate = 1500, .vbv_size = 150}, .slices = 3},
      {.rate = {.mode = Vbr, .bitrate = 200}},
      {.rate = {.mode = Vbr, .bitrate = 400, .max_bitrate = 500}, .gop_size = 5},
      {.rate = {.mode = Vbr, .bitrate = 800}, .gop_size = 1}};
  for (const encoder::Settings& settings : cases) {
    SCOPED_TRACE(settings.rate.bitrate);
    HostEncoder encoder({128, 96}, settings);
    for (const Bytes& frame : test_clip()) encoder.encode(frame);
    EXPECT_NEAR(encoder.total_kbits() / 10, settings.rate.bitrate, 0.05 * settings.rate.bitrate);
    EXPECT_TRUE(encoder.never_underflows());
    EXPECT_TRUE(encoder.is_exact());
  }
}

TEST(CudaDecisions, FitAKeyFrameIntoASmallBufferAtTheFirstTry) {
  constexpr Size kSize{320, 192};
  for (const unsigned bitrate : {300, 1000, 3000}) {
    SCOPED_TRACE(bitrate);
    HostEncoder encoder(
        kSize, {.tune = encoder::Tune::LowLatency, .rate = {.bitrate = bitrate}, .gop_size = 1});
    for (unsigned seed = 1; seed <= 4; ++seed) encoder.encode({Landscape, kSize, seed}, 1);
    for (const HostFrame& frame : encoder.frames) EXPECT_EQ(frame.encodes, 1);
    EXPECT_TRUE(encoder.never_underflows());
    EXPECT_TRUE(encoder.is_exact());
  }
}

TEST(CudaDecisions, KeepTheBufferWhenEmptyPicturesComeBeforeFullOnes) {
  constexpr Size kSize{128, 96};
  Bytes grey = Scene{Flat, kSize}.frame(0);
  std::ranges::fill(grey, 128);
  for (const int gop_size : {1, 250}) {
    // Below this rate, two of the key frames do not fit even at QP 51.
    for (unsigned bitrate = 400; bitrate < 3000; bitrate += 400) {
      HostEncoder encoder(
          kSize,
          {.tune = encoder::Tune::LowLatency, .rate = {.bitrate = bitrate}, .gop_size = gop_size});
      for (const Content content : {Noise, BlackAndWhite}) {
        for (int number = 0; number < 6; ++number) encoder.encode(grey);
        encoder.encode({content, kSize}, 2);
      }
      EXPECT_TRUE(encoder.never_underflows()) << bitrate << " with a GOP of " << gop_size;
    }
  }
}

TEST(CudaDecisions, CapConstantQuality) {
  HostEncoder encoder({128, 96}, {.rate = {.max_bitrate = 250, .quality = 12}});
  for (const Bytes& frame : test_clip()) encoder.encode(frame);
  EXPECT_TRUE(encoder.never_underflows());
  EXPECT_GT(encoder.total_kbits() / 10, 200);
}

TEST(CudaDecisions, FillAConstantRateThatThePicturesDoNotNeed) {
  HostEncoder encoder({64, 64}, {.rate = {.mode = Cbr, .bitrate = 500}});
  encoder.encode({Flat, {64, 64}}, 300);
  EXPECT_NEAR(encoder.total_kbits() / 10, 500, 25);
  EXPECT_TRUE(encoder.is_exact());
}

TEST(CudaDecisions, FollowAFallOfTheRateWithoutABurstOrABlur) {
  const encoder::Rate lower{.mode = Cbr, .bitrate = 200, .max_bitrate = 200, .vbv_size = 200};
  HostEncoder easy({64, 64}, {.rate = {.mode = Cbr, .bitrate = 2000}});
  easy.encode({Flat, {64, 64}}, 20);
  easy.set_rate(lower);
  easy.encode(Scene{Flat, {64, 64}}.frame(19));
  EXPECT_LT(easy.kbits.back(), 2 * 200.0 / 30);

  HostEncoder overspent({128, 96}, {.rate = {.mode = Cbr, .bitrate = 1000}});
  overspent.encode(test_clip()[0]);
  overspent.set_rate(lower);
  overspent.encode(test_clip()[1]);
  EXPECT_LT(overspent.frames.back().qp, 45);
}

TEST(CudaDecisions, HoldTheQpSteadyOnSteadyPictures) {
  HostEncoder encoder({128, 96}, {.rate = {.mode = Vbr, .bitrate = 250}});
  std::vector<int> qps;
  for (int number = 0; number < 80; ++number) {
    encoder.encode(test_clip()[number]);
    if (number >= 20) qps.push_back(encoder.frames.back().qp);
  }
  EXPECT_LE(std::ranges::max(qps) - std::ranges::min(qps), 4) << testing::PrintToString(qps);
}

TEST(CudaDecisions, CodeIPicturesAtSceneChangesAndNowhereElse) {
  constexpr Size kSize{320, 192};
  HostEncoder encoder(kSize, {.gop_size = 12});
  encoder.encode({Landscape, kSize, 1}, 4);
  encoder.encode({Landscape, kSize, 2, {20, -9}}, 5);
  encoder.encode({Landscape, kSize, 3, {0, 0}}, 5);
  EXPECT_EQ(encoder.types, "KPPPIPPPPIPPKP");
  EXPECT_TRUE(encoder.is_exact());
}

TEST(CudaDecisions, FollowFastMotion) {
  constexpr Size kSize{640, 352};
  HostEncoder encoder(kSize, constant_qp(28));
  encoder.encode({Landscape, kSize, 1, {-100.25, 40.5}}, 2);
  const std::vector<cudaenc::MbMotion>& field = encoder.frames.back().motion;
  const auto follows = [](const cudaenc::MbMotion& motion) {
    // The scene zooms a little, too.
    return std::abs(cudaenc::x_of(motion.at[0][0]) + 401) < 10 &&
           std::abs(cudaenc::y_of(motion.at[0][0]) - 162) < 10;
  };
  EXPECT_GT(std::ranges::count_if(field, follows), std::ssize(field) / 3);
}

TEST(CudaDecisions, CompressBetterWithEachToolAndWithSlowerPresets) {
  const Scene scene{Landscape, {256, 160}};
  // A decibel is worth about a sixth of the size.
  const auto cost_of = [&](int preset, const char* profile) {
    HostEncoder encoder(scene.size, {.preset = preset, .rate = {.quality = 28}}, profile);
    double decibels = 0;
    for (int number = 0; number < 8; ++number) {
      const Bytes frame = scene.frame(number);
      encoder.encode(frame);
      const size_t luma = frame.size() * 2 / 3;
      decibels += psnr(ByteSpan(frame).first(luma),
                       ByteSpan(encoder.frames.back().reconstruction).first(luma)) /
                  8;
    }
    return std::log2(encoder.total_kbits()) - decibels / 4.5;
  };
  const double usual = cost_of(4, "high");
  EXPECT_LT(cost_of(4, "main"), cost_of(4, "constrained-baseline"));
  EXPECT_LT(usual, cost_of(4, "main"));
  EXPECT_LT(usual, cost_of(1, "high"));
  EXPECT_LT(cost_of(7, "high"), usual);
}

TEST(CudaDecisions, RecoverFromDamageInOneIntraRefreshCycle) {
  constexpr Size kSize{96, 160};
  for (const int period : {4, 14}) {
    const encoder::Settings settings{.gop_size = period, .intra_refresh = true};
    HostEncoder encoder(kSize, settings);
    HostEncoder other(kSize, settings);
    // What comes into view comes from below, where the picture is not yet clean.
    encoder.encode({Landscape, kSize, 1, {0, 14}}, 2 * period + 2);
    other.encode({Landscape, kSize, 2}, period);
    std::ranges::copy(other.units, encoder.units.begin());
    const size_t recovered = period + std::min(period, kSize.height / 16) - 1;
    EXPECT_TRUE(encoder.is_exact("h264", recovered));
    EXPECT_FALSE(encoder.is_exact("h264", period));
  }
}

}  // namespace
}  // namespace gstgpu::test
