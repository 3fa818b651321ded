// What the encoder does where a bit rate or a level is too low for the pictures. These need no GPU.
#include <cmath>

#include "gst/gpu/parse/start_codes.h"
#include "host_encoder.h"
#include "support/encoder_run.h"

namespace gstgpu::test {
namespace {

constexpr Size kLimitsSize{320, 192};
constexpr encoder::Tune kLossyTunes[] = {encoder::Tune::Quality, encoder::Tune::LowLatency};

double luma_psnr(ByteSpan source, ByteSpan decoded) {
  return psnr(source.first(source.size() * 2 / 3), decoded.first(source.size() * 2 / 3));
}

struct RateAndPsnr {
  double bytes = 0;
  double psnr = 0;
};

RateAndPsnr rate_and_psnr_of(const CodedStream& stream, const std::vector<Bytes>& sources) {
  RateAndPsnr result;
  const Played played = play(stream);
  for (size_t i = 0; i < sources.size(); ++i) {
    const MappedBuffer mapped(stream.buffers.at(i).get());
    for (const ByteSpan unit : split_at_start_codes(mapped.bytes())) {
      // x264's SEI with its settings does not count, but our filler data does.
      if ((unit[kStartCodeSize] & 0x1F) != 6 && (unit[kStartCodeSize] & 0x1F) != 9)
        result.bytes += static_cast<double>(unit.size());
    }
    result.psnr += luma_psnr(sources[i], planar_bytes(*played.frames.at(i))) /
                   static_cast<double>(sources.size());
  }
  return result;
}

RateAndPsnr x264_at(unsigned bitrate, const std::vector<Bytes>& sources) {
  EncoderRun run("x264enc name=encoder speed-preset=veryfast tune=zerolatency threads=1 bitrate=" +
                 std::to_string(bitrate) +
                 " ! video/x-h264,stream-format=byte-stream,profile=high");
  EXPECT_TRUE(run.start(nv12_fields(kLimitsSize)));
  for (size_t i = 0; i < sources.size(); ++i) {
    BufferRef frame(gst_buffer_new_memdup(sources[i].data(), sources[i].size()));
    GST_BUFFER_PTS(frame.get()) = i * GST_SECOND / 30;
    EXPECT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  }
  EXPECT_EQ(run.finish(), "");
  return rate_and_psnr_of(run.output(), sources);
}

// Interpolates between the two bit rates whose streams are nearest to this size.
double psnr_of_x264(double bytes, const std::vector<Bytes>& sources) {
  RateAndPsnr below = x264_at(1, sources);
  if (below.bytes >= bytes) return below.psnr;
  for (unsigned bitrate = 4;; bitrate += bitrate / 4) {
    const RateAndPsnr next = x264_at(bitrate, sources);
    if (next.bytes >= bytes)
      return std::lerp(below.psnr, next.psnr, (bytes - below.bytes) / (next.bytes - below.bytes));
    below = next;
  }
}

// At this size, 7 kbit/s is what 100 are at 720p.
TEST(CudaLimits, StayWithin2dBOfX264AtTheLowestRates) {
  std::vector<Bytes> sources(60);
  for (int number = 0; Bytes& frame : sources)
    frame = Scene{Content::Landscape, kLimitsSize}.frame(number++);
  for (const encoder::Tune tune : kLossyTunes) {
    for (const unsigned bitrate : {7, 15, 30}) {
      HostEncoder encoder(kLimitsSize, {.tune = tune, .rate = {.bitrate = bitrate}});
      for (const Bytes& frame : sources) encoder.encode(frame);
      const RateAndPsnr ours = rate_and_psnr_of(encoder.stream(), sources);
      EXPECT_GT(ours.psnr, psnr_of_x264(ours.bytes, sources) - 2) << bitrate;
      EXPECT_TRUE(encoder.is_exact());
    }
  }
}

// A flat picture of this scene has 17 dB.
TEST(CudaLimits, OvershootBeforeAPictureGetsFlat) {
  const Scene scene{Content::Landscape, kLimitsSize};
  const encoder::Settings cases[] = {{.rate = {.bitrate = 1}},
                                     {.rate = {.bitrate = 10}, .gop_size = 1},
                                     {.rate = {.max_bitrate = 2}},
                                     {.tune = encoder::Tune::LowLatency,
                                      .rate = {.bitrate = 3},
                                      .gop_size = 6,
                                      .intra_refresh = true},
                                     {.preset = 1, .rate = {.bitrate = 100, .vbv_size = 1}}};
  for (int index = 0; const encoder::Settings& settings : cases) {
    SCOPED_TRACE(index++);
    HostEncoder encoder(kLimitsSize, settings);
    bool overshoots = false;
    for (int number = 0; number < 12; ++number) {
      const Bytes frame = scene.frame(number);
      encoder.encode(frame);
      overshoots |= encoder.frames.back().overshoots;
      EXPECT_GT(luma_psnr(frame, encoder.frames.back().reconstruction), 20) << number;
    }
    EXPECT_TRUE(overshoots);
    EXPECT_TRUE(encoder.is_exact());
  }
}

TEST(CudaLimits, KeepTheRateOnNoiseAfterTheKeyFrame) {
  for (const encoder::Tune tune : kLossyTunes) {
    HostEncoder encoder(kLimitsSize, {.tune = tune, .rate = {.bitrate = 100}});
    encoder.encode({Content::Noise, kLimitsSize}, 90);
    size_t bytes = 0;
    for (const Bytes& unit : std::span(encoder.units).last(60)) bytes += unit.size();
    EXPECT_LT(bytes * 8 / 2, 120000U);
    const ByteSpan luma = ByteSpan(encoder.frames.back().reconstruction).first(size_t{320} * 192);
    EXPECT_LT(psnr(luma, Bytes(luma.size(), 128)), 25) << "the picture is flat";
  }
}

TEST(CudaLimits, SharpenAStillPictureAfterACoarseStart) {
  const Bytes frame = Scene{Content::Landscape, kLimitsSize}.frame(0);
  for (const encoder::Tune tune : kLossyTunes) {
    HostEncoder encoder(kLimitsSize, {.tune = tune, .rate = {.bitrate = 15}});
    for (int number = 0; number < 120; ++number) encoder.encode(frame);
    EXPECT_GT(luma_psnr(frame, encoder.frames.back().reconstruction),
              luma_psnr(frame, encoder.frames.front().reconstruction) + 4);
  }
}

// In the High profile, level 1.3 allows 960 kbit/s and has a CPB of 2,500 kbit (table A-1). Its
// MinCR of 2 limits a picture to half of 11880 / 30 macroblocks.
TEST(CudaLimits, KeepNoiseWithinTheLevelAndRecoverFromIt) {
  const encoder::Settings cases[] = {{},
                                     {.preset = 1, .rate = {.quality = 5}},
                                     {.gop_size = 1},
                                     {.rate = {.bitrate = 100}, .gop_size = 1}};
  for (int index = 0; const encoder::Settings& settings : cases) {
    SCOPED_TRACE(index++);
    HostEncoder encoder(kLimitsSize, settings, "high,level=(string)1.3");
    encoder.encode({index % 2 == 0 ? Content::BlackAndWhite : Content::Noise, kLimitsSize, 5}, 60);
    double fullness = 2500;
    double kbits = 0;
    for (const Bytes& unit : encoder.units) {
      EXPECT_LE(unit.size(), 384U * 11880 / 30 / 2);
      kbits += 0.008 * static_cast<double>(unit.size());
      fullness -= 0.008 * static_cast<double>(unit.size());
      EXPECT_GT(fullness, 0);
      fullness = std::min(fullness + 960.0 / 30, 2500.0);
    }
    EXPECT_LT(kbits / 2, 960 * 1.25);
    EXPECT_GT(kbits / 2, 960 * 0.5);
    if (index == 1) {
      encoder.encode({Content::Flat, kLimitsSize}, 15);
      EXPECT_EQ(encoder.frames.back().qp, encoder.types.back() == 'P' ? 23 : 20);
    }
    EXPECT_TRUE(encoder.is_exact());
  }
}

TEST(CudaLimits, LeaveTheConstantQualityOfFootageAlone) {
  for (const int quality : {8, 23}) {
    HostEncoder encoder(kLimitsSize, {.rate = {.quality = static_cast<unsigned>(quality)}});
    for (int number = 0; number < 30; ++number) {
      encoder.encode(
          Scene{Content::Landscape, kLimitsSize, 1U + number / 10, {9, 4}}.frame(number));
      EXPECT_EQ(encoder.frames.back().qp, quality - (encoder.types.back() == 'P' ? 0 : 3));
    }
  }
}

}  // namespace
}  // namespace gstgpu::test
