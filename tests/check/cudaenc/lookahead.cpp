// Whether the look-ahead's choices are sensible: picture types, weights and QPs. These need no GPU.
#include "host_encoder.h"

namespace gstgpu::test {
namespace {

using enum Content;

constexpr Size kLookaheadSize{128, 96};

std::string types_of(int frames, const std::function<Bytes(int)>& frame_at) {
  HostEncoder encoder(kLookaheadSize, with_delay({.preset = 1}), "high", {.measures = false});
  for (int number = 0; number < frames; ++number) encoder.encode(frame_at(number));
  encoder.flush();
  return encoder.types;
}

// Returns the same picture, moved to the left by whole samples.
Bytes panned(int distance) {
  const auto [width, height] = kLookaheadSize;
  static const Bytes wide = Scene{Landscape, {2 * width, height}}.frame(0);
  Bytes frame;
  for (int row = 0; row < height * 3 / 2; ++row)
    append(frame, ByteSpan(wide).subspan(2 * width * row + distance, width));
  return frame;
}

TEST(CudaLookahead, GivesStillAndSmoothScenesLongGroups) {
  EXPECT_EQ(types_of(17, [](int) { return panned(0); }), "KBBBBBBBPBBBBBBBP");
  const std::string types = types_of(17, [](int number) { return panned(2 * number); });
  EXPECT_GE(std::ranges::count(types, 'B'), 12) << types;
}

TEST(CudaLookahead, CodesIPicturesAtSceneChanges) {
  // The cuts are at the start, in the middle and at the end of a window.
  for (const int cut : {9, 12, 16}) {
    const std::string types = types_of(20, [&](int number) {
      return Scene{Landscape, kLookaheadSize, number < cut ? 1U : 2U}.frame(number);
    });
    EXPECT_EQ(std::ranges::count(types, 'I'), 1) << types;
    // The first anchor of the new scene is the one that nothing predicts.
    EXPECT_EQ(types.find('I'), types.find_first_not_of('B', cut)) << types;
  }
}

TEST(CudaLookahead, CodesIPicturesNowhereElse) {
  const Scene scene{Landscape, kLookaheadSize};
  const std::function<Bytes(int)> cases[] = {
      [](int number) { return Scene{Landscape, kLookaheadSize, 1, {9, -4}}.frame(number); },
      [&](int number) { return faded(scene.frame(number), 1 - number / 24.0); },
      // This is a flash.
      [&](int number) { return faded(scene.frame(number), number == 11 ? 3 : 1); }};
  for (const auto& frame_at : cases) {
    const std::string types = types_of(17, frame_at);
    EXPECT_EQ(types.find('I'), std::string::npos) << types;
  }
}

TEST(CudaLookahead, WeightsAFadeAndNothingElse) {
  const auto encoded = [](unsigned lookahead, double step) {
    auto encoder = std::make_unique<HostEncoder>(
        kLookaheadSize,
        encoder::Settings{.preset = 2, .rate = constant_qp(26).rate, .lookahead = lookahead});
    for (int number = 0; number < 7; ++number)
      encoder->encode(faded(panned(2 * number), 1 - step * number));
    encoder->flush();
    EXPECT_TRUE(encoder->is_exact());
    return encoder;
  };
  const auto weighted = encoded(4, 0.07);
  EXPECT_EQ(std::ranges::count_if(weighted->frames, &HostFrame::has_fade), 6);
  EXPECT_EQ(std::ranges::count_if(encoded(4, 0)->frames, &HostFrame::has_fade), 0);
  const auto plain = encoded(0, 0.07);
  EXPECT_LT(weighted->total_kbits() - weighted->kbits[0],
            0.7 * (plain->total_kbits() - plain->kbits[0]));
}

// The temporal filter must not take a fade or a change of colour for noise.
TEST(CudaLookahead, LeavesTheBlackFrameBeforeAFadeFlat) {
  const Scene scene{Content::Landscape, {96, 64}};
  HostEncoder encoder(scene.size, with_delay({}));
  for (int number = 0; number < 9; ++number) encoder.encode(faded(scene.frame(0), number / 100.0));
  encoder.flush();
  const auto [low, high] =
      std::ranges::minmax(ByteSpan(encoder.frames[0].reconstruction).first(size_t{96} * 64));
  EXPECT_EQ(low, high);
  EXPECT_EQ(low, faded(scene.frame(0), 0)[0]);
}

TEST(CudaLookahead, KeepsColoursThatChangeOverAStillPicture) {
  HostEncoder encoder({64, 48}, with_delay({}));
  const auto colour_of = [](int number) {
    return static_cast<uint8_t>(number % 2 == 0 ? 100 : 130);
  };
  Bytes frame = Scene{Landscape, {64, 48}}.frame(0);
  const size_t chroma = frame.size() / 3;
  for (int number = 0; number < 12; ++number) {
    std::ranges::fill(std::span(frame).last(chroma), colour_of(number));
    encoder.encode(frame);
  }
  encoder.flush();
  for (int number = 0; number < 12; ++number) {
    EXPECT_GT(psnr(ByteSpan(encoder.frames[number].reconstruction).last(chroma),
                   Bytes(chroma, colour_of(number))),
              38)
        << number;
  }
}

struct Counter {
  int x;
  int y;
  int contrast;
  // The samples of the grey ground vary by this much, anew in each frame.
  int noise;

  static constexpr int kScale = 2;

  // Returns whether a digit of 5x7 dots covers this sample.
  bool covers(int digit, int column, int row) const {
    constexpr uint8_t kRows[10][7] = {{14, 17, 17, 17, 17, 17, 14}, {4, 12, 4, 4, 4, 4, 14},
                                      {14, 17, 1, 2, 4, 8, 31},     {30, 1, 1, 14, 1, 1, 30},
                                      {2, 6, 10, 18, 31, 2, 2},     {31, 16, 30, 1, 1, 17, 14},
                                      {6, 8, 16, 30, 17, 17, 14},   {31, 1, 2, 4, 8, 8, 8},
                                      {14, 17, 17, 14, 17, 17, 14}, {14, 17, 17, 15, 1, 2, 12}};
    if (column < x || column >= x + 5 * kScale || row < y || row >= y + 7 * kScale) return false;
    return (kRows[digit][(row - y) / kScale] & 16 >> (column - x) / kScale) != 0;
  }

  Bytes frame(int number) const {
    const auto [width, height] = kLookaheadSize;
    Bytes nv12(size_t{3} * width * height / 2, 128);
    const Bytes random = Scene{Noise, kLookaheadSize}.frame(number);
    for (int i = 0; i < width * height; ++i) {
      nv12[i] +=
          random[i] % (noise + 1) + (covers(number % 10, i % width, i / width) ? contrast : 0);
    }
    return nv12;
  }

  // Returns the digit that the picture is closest to.
  int read(const Bytes& picture) const {
    const auto [width, height] = kLookaheadSize;
    std::array<int, 10> errors{};
    for (int digit = 0; digit < 10; ++digit) {
      for (int i = 0; i < width * height; ++i) {
        const int error =
            picture[i] - 128 - noise / 2 - (covers(digit, i % width, i / width) ? contrast : 0);
        errors.at(digit) += error * error;
      }
    }
    return static_cast<int>(std::ranges::min_element(errors) - errors.begin());
  }
};

// The contrast is below the Qstep that a B-picture has by default.
TEST(CudaLookahead, ShowsEachFramesOwnDigitOfAFaintCounter) {
  for (const Counter counter :
       {Counter{51, 49, 10, 0}, Counter{2, 1, -10, 0}, Counter{51, 49, 14, 4}}) {
    for (const char* profile : {"high", kH265Main}) {
      HostEncoder encoder(kLookaheadSize, with_delay({}), profile);
      for (int number = 0; number < 25; ++number) encoder.encode(counter.frame(number));
      encoder.flush();
      const Played played = play(encoder.stream());
      std::string digits;
      for (const auto& frame : played.frames)
        digits += std::to_string(counter.read(planar_bytes(*frame)));
      EXPECT_EQ(digits, "0123456789012345678901234")
          << counter.x << " " << counter.noise << " " << profile;
    }
  }
}

// Returns how much higher the QP is in the right half of the first two anchors, which is noise,
// than in the left half, which is still.
std::array<double, 2> qp_gaps_with(const encoder::Settings& settings) {
  constexpr Size kSize{128, 32};
  HostEncoder encoder(kSize, with_delay(settings));
  for (int number = 0; number < 25; ++number) {
    Bytes frame = Scene{Landscape, kSize}.frame(0);
    const Bytes noise = Scene{Noise, kSize}.frame(number);
    for (size_t i = 0; i < frame.size(); ++i) {
      if (i % kSize.width >= kSize.width / 2) frame[i] = 96 + noise[i] / 4;
    }
    encoder.encode(frame);
  }
  encoder.flush();
  const auto gap_in = [&](size_t number) {
    const auto& macroblocks = encoder.frames.at(number).macroblocks;
    double gap = 0;
    for (size_t i = 0; i < macroblocks.size(); ++i)
      gap += macroblocks[i].qp * (i % 8 < 4 ? -1 : 1) / 8.0;
    return gap;
  };
  return {gap_in(0), gap_in(encoder.types.find('P'))};
}

TEST(CudaLookahead, LowersTheQpOfWhatLaterPicturesInherit) {
  for (const double gap : qp_gaps_with({.preset = 1})) EXPECT_GT(gap, 4);
  for (const double gap : qp_gaps_with({.preset = 1, .temporal_aq = false})) EXPECT_EQ(gap, 0);
}

TEST(CudaLookahead, LeavesAConstantQpAlone) {
  HostEncoder encoder({64, 48}, with_delay(constant_qp(30)));
  encoder.encode({Landscape, {64, 48}}, 12);
  encoder.flush();
  for (const HostFrame& frame : encoder.frames) {
    EXPECT_EQ(frame.qp, 30);
    for (const cudaenc::Macroblock& macroblock : frame.macroblocks) EXPECT_EQ(macroblock.qp, 30);
  }
}

}  // namespace
}  // namespace gstgpu::test
