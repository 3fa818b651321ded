// gpucudaenc on a GPU, real or simulated.
#include "gst/gpu/encoder/properties.h"
#include "gst/gpu/encoder/regions.h"
#include "gst/gpu/gstgpuencodemeta.h"
#include "host_encoder.h"
#include "support/encoder_run.h"
#include "support/gpu.h"
#include "support/shell.h"
#include "support/slice_units.h"

namespace gstgpu::test {
namespace {

using enum Content;

BufferRef buffer_of(const Scene& scene, int number, bool is_deep = false) {
  const Bytes bytes = is_deep ? deepened(scene.frame(number)) : scene.frame(number);
  BufferRef buffer(gst_buffer_new_memdup(bytes.data(), bytes.size()));
  const gsize offsets[GST_VIDEO_MAX_PLANES] = {0, bytes.size() * 2 / 3};
  const int stride = scene.size.width * (is_deep ? 2 : 1);
  const gint strides[GST_VIDEO_MAX_PLANES] = {stride, stride};
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                 is_deep ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12,
                                 scene.size.width, scene.size.height, 2, offsets, strides);
  return buffer;
}

std::string fields_of(Size size, bool is_deep) {
  return nv12_fields(size) + (is_deep ? ",format=P010_10LE" : "");
}

class CudaEncoder : public GpuTest {
 protected:
  static void expect_bytes_of_host(const Scene& scene, int frames, encoder::Settings settings,
                                   const std::string& profile = "high") {
    SCOPED_TRACE(profile + " " + to_string(scene.size) + ", preset " +
                 std::to_string(settings.preset) + ", quality " +
                 std::to_string(settings.rate.quality));
    settings.aud = false;
    const bool is_deep = profile == kH265Main10;
    EncoderRun run("gpucudaenc name=encoder ! " + caps_of_profile(profile));
    encoder::shared_properties().set_all(G_OBJECT(run.encoder()), settings);
    g_object_set(run.encoder(), "b-frames", settings.b_frames, "lookahead", settings.lookahead,
                 "spatial-aq", gboolean{settings.spatial_aq}, nullptr);
    run.set_live(false);
    ASSERT_TRUE(run.start(fields_of(scene.size, is_deep)));
    std::vector<BufferRef> buffers;
    buffers.reserve(frames);
    for (int number = 0; number < frames; ++number)
      buffers.push_back(buffer_of(scene, number, is_deep));
    gst_buffer_add_video_region_of_interest_meta(buffers.back().get(), "face", 20, 10, 40, 30);
    // The frames are pushed all at once, so that they overlap on the GPU.
    for (const BufferRef& buffer : buffers) ASSERT_EQ(run.push(buffer), GST_FLOW_OK) << run.error();
    ASSERT_EQ(run.finish(), "");

    HostEncoder host(scene.size, settings, profile);
    const Codec codec = host.setup().plan.codec;
    for (int number = 0; number < frames; ++number) {
      host.encode(scene.frame(number),
                  encoder::qp_offsets_of(buffers[number].get(), scene.size,
                                         codec == Codec::H265 ? 32 : 16, settings.roi_delta_qp));
    }
    host.flush();
    const CodedStream output = run.output();
    for (int number = 0; number < frames; ++number) {
      const MappedBuffer found(output.buffers.at(number).get());
      // The base class adds SEI and filler data, and repeats the parameter sets.
      ASSERT_TRUE(slices_of(codec, found.bytes()) == slices_of(codec, host.units.at(number)))
          << "picture " << number << " has " << found.bytes().size() << " bytes for "
          << host.units.at(number).size();
    }
    EXPECT_TRUE(host.is_exact());
  }
};

TEST_F(CudaEncoder, GivesTheBytesOfTheHost) {
  for (unsigned qp = 0; qp <= encoder::kMaxQp; qp += simulated() ? 7 : 1) {
    encoder::Settings settings = constant_qp(qp);
    settings.preset = static_cast<int>(1 + qp / 3 % 7);
    settings.slices = 1 + qp % 5 / 3;
    const Content content = qp % 2 == 0 ? Landscape : static_cast<Content>(qp / 2 % 4);
    expect_bytes_of_host({content, {static_cast<int>(150 + 2 * qp), 98}, qp}, 6, settings,
                         kProfiles[qp % 3]);
  }
}

TEST_F(CudaEncoder, GivesTheBytesOfTheHostWithALookahead) {
  for (unsigned round = 0; round < (simulated() ? 2 : 21); ++round) {
    const encoder::Settings settings{.preset = static_cast<int>(1 + (round + 3) % 7),
                                     .rate = {.quality = (23 + 5 * round) % 52},
                                     .spatial_aq = round % 2 == 1,
                                     .slices = 1 + round % 5 / 3};
    const Content content = round % 4 < 3 ? Landscape : static_cast<Content>(round / 4 % 4);
    expect_bytes_of_host({content, {static_cast<int>(94 + 6 * round), 66}, round}, 20,
                         with_delay(settings), kProfiles[round % 5 == 4 ? round % 2 : 2]);
  }
  // These outlast the pictures in flight, so rate control learns from real sizes.
  for (const unsigned bitrate : {3, 100}) {
    expect_bytes_of_host({Landscape, {80, 48}}, 50,
                         with_delay({.preset = 3, .rate = {.bitrate = bitrate}, .gop_size = 30}));
  }
}

TEST_F(CudaEncoder, GivesTheBytesOfTheHostUnderRateControl) {
  const Scene scene{Landscape, {192, 128}};
  expect_bytes_of_host(scene, 24, {.rate = {.bitrate = 300}, .gop_size = 10});
  expect_bytes_of_host(scene, 24,
                       {.tune = encoder::Tune::LowLatency,
                        .rate = {.bitrate = 500},
                        .gop_size = 8,
                        .intra_refresh = true});
}

TEST_F(CudaEncoder, GivesTheBytesOfTheHostBeyondQp51) {
  expect_bytes_of_host({Landscape, {192, 128}}, 24,
                       {.rate = {.bitrate = 6}, .gop_size = 8, .intra_refresh = true});
  expect_bytes_of_host({Noise, {320, 192}}, 24, {}, "high,level=(string)1.3");
}

TEST_F(CudaEncoder, GivesTheH265OfTheHost) {
  for (unsigned qp = 0; qp <= encoder::kMaxQp; qp += simulated() ? 17 : 1) {
    encoder::Settings settings = constant_qp(qp);
    if (qp % 4 > 1) settings = with_delay({.rate = {.quality = qp}, .spatial_aq = qp % 8 > 5});
    settings.preset = static_cast<int>(1 + qp % 7);
    settings.slices = 1 + qp % 5 / 3;
    const Content content = qp % 3 > 0 ? Landscape : static_cast<Content>(qp / 3 % 4);
    expect_bytes_of_host({content, {static_cast<int>(70 + 2 * qp), 82}, qp}, qp % 4 > 1 ? 10 : 4,
                         settings, kH265Profiles[qp % 2]);
  }
}

TEST_F(CudaEncoder, GivesTheH265OfTheHostUnderRateControl) {
  expect_bytes_of_host({Landscape, {80, 48}}, 50,
                       with_delay({.preset = 3, .rate = {.bitrate = 60}, .gop_size = 30}),
                       kH265Main);
  expect_bytes_of_host({Landscape, {96, 128}}, 12,
                       {.tune = encoder::Tune::LowLatency,
                        .rate = {.bitrate = 300},
                        .gop_size = 4,
                        .intra_refresh = true},
                       kH265Main10);
}

TEST_F(CudaEncoder, GivesTheH265OfTheHostInLargePictures) {
  if (simulated()) GTEST_SKIP() << "only a real GPU has more warps than it can run at once";
  expect_bytes_of_host({Landscape, {1920, 1080}}, 5, with_delay({}), kH265Main);
  expect_bytes_of_host({Landscape, {8192, 66}}, 2,
                       {.tune = encoder::Tune::LowLatency, .rate = {.bitrate = 8000}, .slices = 2},
                       kH265Main10);
}

// The host would take minutes, so the picture is held to the PSNR that the encoder has measured.
TEST_F(CudaEncoder, EncodesTheLargestH265Picture) {
  if (simulated()) GTEST_SKIP() << "takes too long without a real GPU";
  EncoderRun run("gpucudaenc name=encoder statistics=psnr b-frames=1 ! video/x-h265");
  ASSERT_EQ(run.encode(3, nv12_fields({8192, 4352})), "");
  const Played played = play(run.output());
  std::array<double, 3> reported{};
  ASSERT_TRUE(gst_gpu_encode_meta_get_psnr(
      gst_buffer_get_gpu_encode_meta(run.output().buffers.at(2).get()), reported.data()));
  EXPECT_EQ(played.types(), "KBP");
  EXPECT_GT(reported[0], 34);
  // The peak of this psnr() is 256.
  EXPECT_NEAR(reported[0] + 20 * std::log10(256.0 / 255),
              psnr(*played.frames.at(1), run.pattern, 1, 0), 1e-6);
}

TEST_F(CudaEncoder, KeepsTheDepthOfItsInput) {
  for (const auto& [is_deep, profile] : {std::pair{false, "High"}, {true, "Main 10"}}) {
    EncoderRun run("gpucudaenc name=encoder");
    ASSERT_EQ(run.encode(2, fields_of({64, 48}, is_deep)), "");
    EXPECT_EQ(play(run.output()).profile, profile);
    EXPECT_EQ(run.warnings(), "");
  }
}

TEST_F(CudaEncoder, SaysOnceThatItOvershoots) {
  for (const auto& [bitrate, warnings] :
       {std::pair{"2", 1}, {"500", 0}, {"2 b-frames=0", 1}, {"500 b-frames=0", 0}}) {
    EncoderRun run(std::string("gpucudaenc name=encoder gop-size=5 bitrate=") + bitrate);
    run.set_live(false);
    ASSERT_EQ(run.encode(20), "");
    EXPECT_EQ(std::ranges::count(run.warnings(), '\n'), warnings) << run.warnings();
    EXPECT_EQ(bool{says(run.warnings(), "overshoots")}, warnings > 0);
  }
}

TEST_F(CudaEncoder, KeepsItsBitRateWithin5PercentByTheTimestamps) {
  const Scene scene{Landscape, {64, 48}};
  for (const std::string tune : {"quality", "quality b-frames=0", "low-latency"}) {
    for (const auto& [in_caps, fps] :
         {std::pair{"0/1", 60}, {"0/1", 5}, {"30/1", 24}, {"25/1", 2}}) {
      const int bitrate = 3 * fps;
      const int frames = std::max(10 * fps, 40);
      EncoderRun run("gpucudaenc name=encoder preset=p2 tune=" + tune +
                     " bitrate=" + std::to_string(bitrate));
      run.set_live(false);
      ASSERT_TRUE(run.start(std::string("format=NV12,width=64,height=48,framerate=") + in_caps));
      for (int number = 0; number < frames; ++number) {
        BufferRef frame = buffer_of(scene, number);
        GST_BUFFER_PTS(frame.get()) = number * GST_SECOND / fps;
        ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
      }
      ASSERT_EQ(run.finish(), "");
      EXPECT_NEAR(run.statistic("bytes") * 0.008 * fps / frames, bitrate, 0.05 * bitrate)
          << tune << " at " << fps << " for " << in_caps;
      EXPECT_EQ(run.statistic("sessions"), 1);
    }
  }
}

TEST_F(CudaEncoder, GivesTheBytesOfTheHostAt1080p) {
  if (simulated()) GTEST_SKIP() << "only a real GPU has more warps than it can run at once";
  expect_bytes_of_host({Landscape, {1920, 1080}}, 4, {});
  expect_bytes_of_host({Landscape, {1920, 1080}}, 9, with_delay({}));
  expect_bytes_of_host({Landscape, {1920, 1080}}, 2,
                       {.tune = encoder::Tune::LowLatency, .rate = {.bitrate = 8000}, .slices = 8});
}

TEST_F(CudaEncoder, GivesTheBytesOfTheHostAtTheLargestSize) {
  if (simulated()) GTEST_SKIP() << "only a real GPU has more warps than it can run at once";
  expect_bytes_of_host({Landscape, {4096, 4096}}, 2, {.preset = 2, .rate = {.quality = 16}});
  expect_bytes_of_host({Landscape, {4096, 400}}, 3, with_delay({.preset = 1}));
}

TEST_F(CudaEncoder, ReportsThePsnrThatADecoderGets) {
  const Scene scene{Landscape, {150, 98}};
  EncoderRun run("gpucudaenc name=encoder statistics=psnr+slice-psnr slices=2");
  ASSERT_TRUE(run.start(nv12_fields(scene.size)));
  for (int number = 0; number < 6; ++number)
    ASSERT_EQ(run.push(buffer_of(scene, number)), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  const CodedStream output = run.output();
  const Played played = play(output);
  for (int number = 0; number < 6; ++number) {
    const Bytes source = planar_bytes(run.info, buffer_of(scene, number).get());
    const Bytes decoded = planar_bytes(*played.frames.at(number));
    std::array<double, 3> reported{};
    ASSERT_TRUE(gst_gpu_encode_meta_get_psnr(
        gst_buffer_get_gpu_encode_meta(output.buffers[number].get()), reported.data()));
    const size_t quarter = source.size() / 6;
    for (size_t plane = 0; plane < 3; ++plane) {
      const auto part = [&](ByteSpan all) {
        return plane == 0 ? all.first(4 * quarter) : all.subspan((3 + plane) * quarter, quarter);
      };
      EXPECT_NEAR(reported.at(plane), psnr(part(source), part(decoded)), 1e-9);
    }
  }
}

TEST_F(CudaEncoder, TranscodesWithoutACopyAndNvdecPlaysIt) {
  for (const char* profile : {kProfiles[0], kProfiles[1], kProfiles[2], kH265Main, kH265Main10}) {
    const std::string transcode = parsed_clip("h264.ts") +
                                  " ! gpunvdec ! gpucudaconvert ! gpucudaenc name=decoder ! " +
                                  caps_of_profile(profile);
    const Played played = play(collect(transcode));
    std::vector<std::string> expected;
    expected.reserve(played.frames.size());
    for (const auto& frame : played.frames) expected.push_back(md5_of(planar_bytes(*frame)));
    EXPECT_EQ(expected.size(), reference_frames("h264.ts").size());

    Recording again(transcode + " ! gpunvdec ! video/x-raw");
    ASSERT_EQ(again.run(), "");
    EXPECT_TRUE(same_frames(md5s_of(again.frames), expected));
    // Only Main 10 has to widen the frames.
    EXPECT_EQ(again.statistic("copied-frames") > 0, profile == kH265Main10);
  }
}

TEST_F(CudaEncoder, TellsKeyFramesOfTwoSessionsApart) {
  EncoderRun run("gpucudaenc name=encoder");
  ASSERT_TRUE(run.start(nv12_fields({64, 64})));
  for (const char* gop_size : {"10", "20"}) {
    run.set("gop-size", gop_size);
    ASSERT_EQ(run.push(buffer_of({Flat, {64, 64}}, 0)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  const CodedStream output = run.output();
  EXPECT_EQ(play(output).types(), "KK");
  // Only idr_pic_id can differ, and it has to.
  EXPECT_NE(md5_of(MappedBuffer(output.buffers.at(0).get()).bytes()),
            md5_of(MappedBuffer(output.buffers.at(1).get()).bytes()));
}

TEST_F(CudaEncoder, EnlargesABufferThatCannotHoldAFrameOfConstantRate) {
  EncoderRun run("gpucudaenc name=encoder rate-control=cbr bitrate=3000 vbv-buffer-size=10");
  ASSERT_EQ(run.encode(4), "");
  EXPECT_TRUE(says(run.warnings(), "vbv-buffer-size=10 becomes 100"));
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 4), 40));
}

TEST_F(CudaEncoder, RefusesWhatIsTooLarge) {
  for (const auto& [caps, width] : {std::pair{"video/x-h264", 4098}, {"video/x-h265", 8194}}) {
    EncoderRun run(std::string("gpucudaenc name=encoder ! ") + caps);
    EXPECT_FALSE(run.start(nv12_fields({width, 16})) && run.push_frames(1) == GST_FLOW_OK);
  }
}

std::string encoder_of(const EncoderRun& run) {
  gchar* name = nullptr;
  g_object_get(run.encoder(), "encoder", &name, nullptr);
  return take_string(name);
}

class CudaInGpuenc : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    if (EncoderRun("gpunvenc name=encoder").encode(1).empty()) GTEST_SKIP() << "NVENC comes first";
  }
};

TEST_F(CudaInGpuenc, ComesBeforeSoftwareUnlessThatKeepsMore) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"gpuenc name=encoder", "format=I420,width=160,height=120", "gpucudaenc"},
      {"gpuenc name=encoder", "format=RGB,width=160,height=120", "gpucudaenc"},
      {"gpuenc name=encoder ! video/x-h264,profile=high", "format=I420_10LE,width=160,height=120",
       "gpucudaenc"},
      {"gpuenc name=encoder ! video/x-h264", "format=I420_10LE,width=160,height=120", "x264enc"},
      {"gpuenc name=encoder", "format=Y444,width=160,height=120", "gpucudaenc"},
      {"gpuenc name=encoder ! video/x-h264", "format=NV12,width=4112,height=16", "x264enc"},
      {"gpuenc name=encoder ! video/x-h265", "format=NV12,width=160,height=120", "gpucudaenc"},
      {"gpuenc name=encoder", "format=I420_10LE,width=160,height=120", "gpucudaenc"},
      {"gpuenc name=encoder ! video/x-h264,profile=high-4:4:4", "format=NV12,width=160,height=120",
       "x264enc"},
      {"gpuenc name=encoder tune=lossless", "format=NV12,width=160,height=120", "x264enc"}};
  for (const auto& [description, fields, expected] : cases) {
    SCOPED_TRACE(description + std::string(" ") + fields);
    EncoderRun run(description);
    ASSERT_EQ(run.encode(3, fields + std::string(",framerate=30/1")), "");
    EXPECT_EQ(encoder_of(run), expected);
    EXPECT_EQ(play(run.output()).frames.size(), 3U);
  }
}

TEST_F(CudaInGpuenc, NamesTheSettingThatItCannotHave) {
  if (has_element("x265enc")) GTEST_SKIP() << "x265enc would take over";
  EXPECT_TRUE(says(EncoderRun("gpuenc name=encoder ! video/x-h265,level=(string)1")
                       .encode(1, nv12_fields({320, 240})),
                   "gpucudaenc: Downstream asks for H.265 level 1"));
  EXPECT_TRUE(says(EncoderRun("gpuenc name=encoder tune=lossless ! video/x-h265").encode(1),
                   "gpucudaenc: The device cannot encode with tune=lossless"));
}

TEST_F(CudaInGpuenc, GivesWayInMidStreamWithoutLosingAFrame) {
  EncoderRun run("gpuenc name=encoder ! video/x-h264,stream-format=byte-stream");
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(5), GST_FLOW_OK);
  EXPECT_EQ(encoder_of(run), "gpucudaenc");
  ASSERT_TRUE(run.set_input("format=P010_10LE,width=256,height=144,framerate=30/1"));
  ASSERT_EQ(run.push_frames(4), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(encoder_of(run), "x264enc");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 9)));
  EXPECT_TRUE(decodable_in_time(run));
}

TEST_F(CudaInGpuenc, StaysWhenNoSoftwareWouldDoBetter) {
  const ObjectRef<GstPluginFeature> x264(
      gst_registry_lookup_feature(gst_registry_get(), "x264enc"));
  gst_registry_remove_feature(gst_registry_get(), x264.get());
  EncoderRun run("gpuenc name=encoder ! video/x-h264");
  EXPECT_EQ(run.encode(3, "format=P010_10LE,width=160,height=120,framerate=30/1"), "");
  EXPECT_EQ(encoder_of(run), "gpucudaenc");
  gst_registry_add_feature(gst_registry_get(), x264.get());
}

TEST_F(CudaInGpuenc, DownloadsWhatItGivesWayFor) {
  const CodedStream stream = collect(
      "videotestsrc num-buffers=3 ! gpucudaconvert ! "
      "video/x-raw(memory:CUDAMemory),format=P010_10LE,width=4112,height=32 ! gpuenc ! "
      "video/x-h264");
  EXPECT_EQ(stream.buffers.size(), 3U);
  EXPECT_TRUE(says(to_string(stream.caps.at(0).get()), "high-10"));
}

}  // namespace
}  // namespace gstgpu::test
