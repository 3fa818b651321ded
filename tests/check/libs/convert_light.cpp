// Compares transfer functions, primaries and tone mapping with the ITU's figures and libplacebo.
#include <gtest/gtest.h>

#include <cmath>

#include "gst/gpu/convert/linear_light.h"
#include "support/ffmpeg_filter.h"
#include "support/host_convert.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

using Rgb = std::array<double, 3>;

// Each is a transfer function and primaries of full-range RGB, as GStreamer numbers them.
const std::string kPq = "14:7";
const std::string kHlg = "15:7";
const std::string kLinear2020 = "1:7";
const std::string kLinear709 = "1:1";
const std::string kVideo709 = "5:1";
const std::string kSrgb = "7:1";

Bytes to_bytes(const std::vector<Rgb>& pixels) {
  Bytes bytes;
  for (const Rgb& pixel : pixels) {
    for (const double value : {pixel[0], pixel[1], pixel[2], 1.0}) {
      const auto code = std::lround(value * 65535);
      bytes.insert(bytes.end(), {static_cast<uint8_t>(code), static_cast<uint8_t>(code >> 8)});
    }
  }
  return bytes;
}

Picture through(const std::vector<Rgb>& pixels, const std::string& from, const std::string& to,
                const convert::Options& options = {}) {
  const std::string caps =
      "video/x-raw,format=RGBA64_LE,height=1,width=" + std::to_string(pixels.size()) +
      ",colorimetry=(string)1:1:";
  return converted(caps + from, to_bytes(pixels), caps + to, options);
}

double grey_through(double grey, const std::string& from, const std::string& to,
                    const convert::Options& options = {}) {
  return through({{grey, grey, grey}}, from, to, options).code(1, 0, 0) / 65535;
}

double pq_of(double nits) {
  const double root = std::pow(nits / 10000, 0.1593017578125);
  return std::pow((0.8359375 + 18.8515625 * root) / (1 + 18.6875 * root), 78.84375);
}

// ITU-R BT.2408, table 1.
TEST(Light, PutsReferenceWhiteAndGreyAtThePublishedLevels) {
  EXPECT_NEAR(grey_through(1, kVideo709, kPq), 0.58, 0.002);
  EXPECT_NEAR(grey_through(1, kVideo709, kHlg), 0.75, 0.002);
  EXPECT_NEAR(grey_through(0.75, kHlg, kPq), 0.58, 0.002);
  EXPECT_NEAR(grey_through(0.38, kHlg, kPq), 0.38, 0.002);
  EXPECT_NEAR(grey_through(pq_of(1000), kPq, kHlg), 1, 0.001);
}

// ITU-R BT.2087, the matrix M2.
TEST(Light, HasThePublishedMatrixFromBt709ToBt2020) {
  const Picture out = through({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, kLinear709, kLinear2020);
  const std::array<Rgb, 3> published = {
      {{0.6274, 0.3293, 0.0433}, {0.0691, 0.9195, 0.0114}, {0.0164, 0.0880, 0.8956}}};
  for (int at = 0; at < 9; ++at)
    EXPECT_NEAR(out.code(at / 3, at % 3, 0) / 65535, published.at(at / 3).at(at % 3), 1e-4);
}

TEST(Light, ConvertsBetweenCommonSdrColorimetriesOnlyOnRequest) {
  using enum convert::ColourMode;
  EXPECT_NEAR(grey_through(0.5, kSrgb, kLinear709), 0.21404, 1e-4);
  EXPECT_NEAR(grey_through(0.02, kSrgb, kLinear709), 0.02 / 12.92, 1e-4);
  EXPECT_NEAR(grey_through(0.5, kSrgb, kVideo709), 0.5, 1e-4);
  EXPECT_NEAR(grey_through(0.5, kSrgb, kVideo709, {.colour_mode = Exact}),
              std::pow(0.21404, 1 / 2.4), 1e-4);
  EXPECT_NEAR(grey_through(0.5, kPq, kSrgb, {.colour_mode = Matrix}), 0.5, 1e-4);
  EXPECT_NEAR(grey_through(0.5, "0:0", kPq), 0.5, 1e-4);
}

// ITU-R BT.2390, section 5.4.1, with black at zero.
TEST(Light, FollowsTheEetfFromPqToHlg) {
  for (const unsigned peak : {1500, 4000, 10000}) {
    for (const double nits : {0.5, 20.0, 203.0, 380.0, 900.0, 3000.0, 10000.0}) {
      const double e1 = std::min(pq_of(nits) / pq_of(peak), 1.0);
      const double max_lum = pq_of(1000) / pq_of(peak);
      const double ks = 1.5 * max_lum - 0.5;
      const double t = (e1 - ks) / (1 - ks);
      const double e2 = e1 < ks ? e1
                                : (2 * t * t * t - 3 * t * t + 1) * ks +
                                      (t * t * t - 2 * t * t + t) * (1 - ks) +
                                      (-2 * t * t * t + 3 * t * t) * max_lum;
      const double in_hlg = grey_through(pq_of(nits), kPq, kHlg, {.peak_luminance = peak});
      EXPECT_NEAR(grey_through(in_hlg, kHlg, kPq), e2 * pq_of(peak), 1e-4)
          << nits << " of " << peak;
    }
  }
}

TEST(Light, TakesThePeakFromTheStreamsMetadata) {
  const auto peak = [](const std::string& fields) {
    return convert::peak_luminance_in(caps_of("video/x-raw" + fields).get());
  };
  const std::string display =
      ",mastering-display-info=(string)35400:14600:8500:39850:6550:2300:15635:16450:40000000:50";
  EXPECT_EQ(peak(""), 0U);
  EXPECT_EQ(peak(display), 4000U);
  EXPECT_EQ(peak(display + ",content-light-level=(string)0:0"), 4000U);
  EXPECT_EQ(peak(display + ",content-light-level=(string)740:200"), 740U);
}

TEST(Light, KeepsHighlightsApartUpToWhite) {
  for (const auto& [transfer, peak] : {std::pair{kHlg, 1.0}, {kPq, pq_of(1000)}}) {
    EXPECT_NEAR(grey_through(peak, transfer, kSrgb), 1, 1e-3);
    // The top tenth of the signal holds the clouds of a bright sky.
    EXPECT_LT(grey_through(0.9 * peak, transfer, kSrgb), 0.88);
    EXPECT_EQ(grey_through(0, transfer, kSrgb), 0);
  }
}

TEST(Light, KeepsTheHueOfColoursBeyondTheGamut) {
  std::mt19937 random(1);
  std::vector<Rgb> colours(500);
  for (Rgb& colour : colours)
    std::ranges::generate(colour, [&] { return 0.3 + static_cast<double>(random() % 700) / 1e3; });
  const Picture out = through(colours, kHlg, kLinear709);
  // A plain change of primaries gives the hue. Dimming and adding grey keep it, and avoid clipping.
  const Picture light = through(colours, kHlg, kPq);
  const auto hue = [](const Rgb& c) { return std::atan2(c[1] - c[2], 2 * c[0] - c[1] - c[2]); };
  for (int x = 0; x < std::ssize(colours); ++x) {
    Rgb wide{};
    for (int c = 0; c < 3; ++c) wide.at(c) = convert::nits_of_pq(light.code(c, x, 0) / 65535);
    // This is the inverse of the matrix M2 of ITU-R BT.2087.
    const Rgb narrow = {1.6605 * wide[0] - 0.5876 * wide[1] - 0.0728 * wide[2],
                        -0.1246 * wide[0] + 1.1329 * wide[1] - 0.0083 * wide[2],
                        -0.0182 * wide[0] - 0.1006 * wide[1] + 1.1187 * wide[2]};
    const Rgb shown = {out.code(0, x, 0), out.code(1, x, 0), out.code(2, x, 0)};
    EXPECT_GT(std::cos(hue(shown) - hue(narrow)), 0.9999) << x;
  }
}

TEST(Light, MapsTonesLikeLibplacebo) {
  if (!has_ffmpeg() || !says(run_shell("ffmpeg -filters").second, "libplacebo"))
    GTEST_SKIP() << "needs ffmpeg with libplacebo";
  for (const auto& [ours, theirs] : {std::pair{kPq, "smpte2084"}, {kHlg, "arib-std-b67"}}) {
    for (const double tint : {0.0, 0.03}) {
      std::vector<Rgb> ramp(256);
      for (size_t at = 0; at < ramp.size(); ++at) {
        const double level = static_cast<double>(at) / 256 * (1 - tint);
        ramp[at] = {level + (at % 3 == 0 ? tint : 0), level + (at % 3 == 1 ? tint : 0), level};
      }
      // The two options that are switched off depend on the rest of the picture.
      const Bytes mapped =
          ffmpeg_frame(std::string("-init_hw_device vulkan -f rawvideo -s 256x1 -pix_fmt rgba64le "
                                   "-i - -vf setparams=color_primaries=bt2020:color_trc=") +
                           theirs +
                           ",libplacebo=color_primaries=bt709:color_trc=iec61966-2-1:"
                           "peak_detect=0:contrast_recovery=0:format=rgba64le",
                       to_bytes(ramp));
      // Without metadata, libplacebo takes PQ to peak at 10000 cd/m².
      const Picture out = through(ramp, ours, kSrgb, {.peak_luminance = 10000});
      const Picture other(out.info,
                          BufferRef(gst_buffer_new_memdup(mapped.data(), mapped.size())).get());
      EXPECT_LE(distance(out, other).worst / 257, tint > 0 ? 22 : 11) << theirs;
    }
  }
}

}  // namespace
}  // namespace gstgpu::test
