// Pins the encoder's compression, as a BD-rate against x264 on the same frames. It needs no GPU.
#include "benchmarks/bd_rate.h"
#include "gst/gpu/parse/bitstream_reader.h"
#include "host_encoder.h"
#include "support/encoder_run.h"
#include "support/slice_units.h"

namespace gstgpu::test {
namespace {

// Returns the size of the slices, and the PSNR of FFmpeg's decode with Y, Cb and Cr weighted 6:1:1.
bench::RatePoint rate_point_of(const CodedStream& stream, const std::vector<Bytes>& sources) {
  const Codec codec =
      codec_of(gst_caps_get_structure(stream.caps.at(0).get(), 0)).value_or(Codec::H264);
  double bytes = 0;
  // x264 also writes its settings in an SEI, which must not count.
  for (const BufferRef& buffer : stream.buffers)
    bytes += static_cast<double>(slices_of(codec, MappedBuffer(buffer.get()).bytes()).size());
  const Played played = play(stream);
  double decibels = 0;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Bytes decoded = planar_bytes(*played.frames.at(i));
    const size_t quarter = decoded.size() / 6;
    const auto psnr_in = [&](size_t first, size_t count) {
      return psnr(ByteSpan(sources[i]).subspan(first, count),
                  ByteSpan(decoded).subspan(first, count));
    };
    decibels += (6 * psnr_in(0, 4 * quarter) + psnr_in(4 * quarter, quarter) +
                 psnr_in(5 * quarter, quarter)) /
                8;
  }
  return {std::log(bytes), decibels / static_cast<double>(sources.size())};
}

// `encode` takes a QP, and returns the stream of `frames`.
bench::RateCurve rate_curve_of(Size size, const std::vector<BufferRef>& frames,
                               const std::function<CodedStream(unsigned)>& encode) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, size.width, size.height);
  std::vector<Bytes> sources;
  sources.reserve(frames.size());
  for (const BufferRef& frame : frames) sources.push_back(planar_bytes(info, frame.get()));
  bench::RateCurve curve{};
  for (unsigned i = 0; i < curve.size(); ++i)
    curve.at(i) = rate_point_of(encode(22 + 5 * i), sources);
  return curve;
}

// x264 is tuned for the metric that judges it. One thread makes it deterministic.
CodedStream encode_with_x264(Size size, const std::vector<BufferRef>& frames,
                             const std::string& properties) {
  EncoderRun run("x264enc name=encoder speed-preset=medium psy-tune=psnr threads=1 " + properties +
                 " ! video/x-h264,stream-format=byte-stream,profile=high");
  EXPECT_TRUE(run.start(nv12_fields(size)));
  for (const BufferRef& frame : frames) EXPECT_EQ(run.push(frame), GST_FLOW_OK);
  EXPECT_EQ(run.finish(), "");
  return run.output();
}

// Each limit is about one point above the BD-rate against x264 0.164, in percent. Lower it when the
// encoder improves.
struct BdRateLimit {
  int preset;
  const char* profile;
  double max_bd_rate;
};

void expect_bd_rates(const Scene& scene, int count, encoder::Settings settings,
                     const std::string& x264_properties,
                     std::initializer_list<BdRateLimit> limits) {
  std::vector<BufferRef> frames;
  frames.reserve(count);
  for (int number = 0; number < count; ++number) {
    const Bytes nv12 = scene.frame(number);
    frames.emplace_back(gst_buffer_new_memdup(nv12.data(), nv12.size()));
    GST_BUFFER_PTS(frames.back().get()) = number * GST_SECOND / 30;
  }
  const bench::RateCurve anchor = rate_curve_of(scene.size, frames, [&](unsigned qp) {
    return encode_with_x264(scene.size, frames,
                            x264_properties + " quantizer=" + std::to_string(qp));
  });

  for (const BdRateLimit& limit : limits) {
    settings.preset = limit.preset;
    const bench::RateCurve curve = rate_curve_of(scene.size, frames, [&](unsigned qp) {
      settings.rate.quality = qp;
      HostEncoder encoder(scene.size, settings, limit.profile, {.measures = false});
      for (const BufferRef& frame : frames) encoder.encode(MappedBuffer(frame.get()).bytes());
      encoder.flush();
      return encoder.stream();
    });
    EXPECT_LE(bench::bd_rate(curve, anchor), limit.max_bd_rate)
        << "p" << limit.preset << " " << limit.profile;
  }
}

// x264 gets what gpucudaenc has: P-pictures with one reference, and a fixed QP that is 2 lower in
// chroma and 3 lower in the IDR picture.
TEST(CudaDecisions, KeepTheirBdRateAgainstX264) {
  expect_bd_rates({Content::Landscape, {256, 160}}, 10, {},
                  "bframes=0 ref=1 pass=quant option-string=chroma-qp-offset=-2",
                  {{1, "high", 41.7},
                   {4, "constrained-baseline", 26.2},
                   {4, "main", 17.9},
                   {4, "high", 12.3},
                   {7, "high", 9.4},
                   {4, kH265Main, -8.2}});
}

// These properties undo those defaults of x264enc that are not x264's own.
TEST(CudaLookahead, KeepsItsBdRateAgainstTheDefaultsOfX264) {
  expect_bd_rates({Content::Landscape, {160, 96}}, 17, with_delay({}),
                  "pass=qual vbv-buf-capacity=0 bframes=3 b-pyramid=true weightb=true ref=3",
                  {{1, "high", 42.6},
                   {4, "high", 3.8},
                   {7, "high", 0.1},
                   {1, kH265Main, 3.0},
                   {4, kH265Main, -7.8},
                   {7, kH265Main, -20.5}});
}

}  // namespace
}  // namespace gstgpu::test
