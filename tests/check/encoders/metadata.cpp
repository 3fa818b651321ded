// Tests colour tags, HDR, captions, regions of interest and statistics, for every encoder.
extern "C" {
#include <libavutil/mastering_display_metadata.h>
}

#include "conformance.h"
#include "gst/gpu/gstgpuencodemeta.h"
#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::test {
namespace {

template <typename Data>
const Data* side_data(const AVFrame& frame, AVFrameSideDataType type) {
  const AVFrameSideData* found = av_frame_get_side_data(&frame, type);
  return found ? reinterpret_cast<const Data*>(found->data) : nullptr;
}

TEST_P(Conformance, SignalsColourAndAspect) {
  struct Case {
    const char* fields;
    AVColorPrimaries primaries;
    AVColorTransferCharacteristic transfer;
    AVColorSpace matrix;
    AVColorRange range;
    AVChromaLocation site;
    AVRational aspect;
  };
  const Case cases[] = {{"colorimetry=bt709,chroma-site=mpeg2,pixel-aspect-ratio=1/1",
                         AVCOL_PRI_BT709,
                         AVCOL_TRC_BT709,
                         AVCOL_SPC_BT709,
                         AVCOL_RANGE_MPEG,
                         AVCHROMA_LOC_LEFT,
                         {1, 1}},
                        {"colorimetry=bt2100-hlg,chroma-site=cosited,pixel-aspect-ratio=3/2",
                         AVCOL_PRI_BT2020,
                         AVCOL_TRC_ARIB_STD_B67,
                         AVCOL_SPC_BT2020_NCL,
                         AVCOL_RANGE_MPEG,
                         AVCHROMA_LOC_TOPLEFT,
                         {3, 2}},
                        {"colorimetry=1:4:7:1,chroma-site=mpeg2,pixel-aspect-ratio=8/9",
                         AVCOL_PRI_BT709,
                         AVCOL_TRC_IEC61966_2_1,
                         AVCOL_SPC_SMPTE170M,
                         AVCOL_RANGE_JPEG,
                         AVCHROMA_LOC_LEFT,
                         {8, 9}}};
  for (const Case& expected : cases) {
    SCOPED_TRACE(expected.fields);
    EncoderRun run(encoder("", expected.fields));
    ASSERT_EQ(run.encode(1, kUsualInput + ("," + std::string(expected.fields))), "");
    const Played played = play(run.output());
    ASSERT_TRUE(played.show(run.pattern, {0}));
    const AVFrame& frame = *played.frames[0];
    EXPECT_EQ(frame.color_primaries, expected.primaries);
    EXPECT_EQ(frame.color_trc, expected.transfer);
    EXPECT_EQ(frame.colorspace, expected.matrix);
    EXPECT_EQ(frame.color_range, expected.range);
    EXPECT_EQ(frame.chroma_location, expected.site);
    EXPECT_EQ(av_cmp_q(frame.sample_aspect_ratio, expected.aspect), 0)
        << av_q2d(frame.sample_aspect_ratio);
    for (const char* field : {"colorimetry", "chroma-site", "pixel-aspect-ratio"}) {
      EXPECT_TRUE(
          says(expected.fields + std::string(","), field + ("=" + run.output_field(field)) + ","));
    }
  }
}

TEST_P(Conformance, ConvertsRgbWithTheMatrixThatItSignals) {
  // Kr and Kb, from ITU-T H.273.
  const std::map<AVColorSpace, std::pair<double, double>> weights = {
      {AVCOL_SPC_BT709, {0.2126, 0.0722}},
      {AVCOL_SPC_SMPTE170M, {0.299, 0.114}},
      {AVCOL_SPC_BT2020_NCL, {0.2627, 0.0593}}};
  const std::tuple<const char*, const char*, AVColorSpace> cases[] = {
      {"format=RGBA,width=256,height=144", "", AVCOL_SPC_SMPTE170M},
      {"format=BGRx,width=256,height=720", "", AVCOL_SPC_BT709},
      {"format=BGRA,width=256,height=144", "colorimetry=bt2020", AVCOL_SPC_BT2020_NCL},
      {"format=RGBx,width=255,height=143", "colorimetry=(string)1:3:5:1", AVCOL_SPC_BT709}};
  constexpr std::array<uint8_t, 3> kColour = {220, 40, 90};
  for (const auto& [input, wanted, matrix] : cases) {
    SCOPED_TRACE(input);
    EncoderRun run(encoder("quality=10", wanted));
    ASSERT_TRUE(run.start(input + std::string(",framerate=30/1")));
    const BufferRef buffer = run.next_frame();
    for (const MappedFrame rgb(run.info, buffer.get(), GST_MAP_WRITE);
         const unsigned c : {0, 1, 2}) {
      for (int i = 0; i < run.info.width * run.info.height; ++i) {
        *const_cast<uint8_t*>(rgb.sample(c, i % run.info.width, i / run.info.width)) = kColour[c];
      }
    }
    const GstFlowReturn flow = run.push(buffer);
    if (flow != GST_FLOW_OK) {
      GST_GPU_SKIP_IF_LACKING(run)
    }
    ASSERT_EQ(flow, GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    const Played played = play(run.output());
    const AVFrame& frame = *played.frames.at(0);
    ASSERT_EQ(frame.colorspace, matrix);
    GstVideoColorimetry in_caps;
    ASSERT_TRUE(
        gst_video_colorimetry_from_string(&in_caps, run.output_field("colorimetry").c_str()));
    EXPECT_EQ(gst_video_color_matrix_to_iso(in_caps.matrix), matrix);

    const auto [kr, kb] = weights.at(matrix);
    const double luma = (kr * kColour[0] + (1 - kr - kb) * kColour[1] + kb * kColour[2]) / 255;
    const bool full = frame.color_range == AVCOL_RANGE_JPEG;
    const double expected[] = {
        full ? 255 * luma : 16 + 219 * luma,
        128 + (full ? 255 : 224) * (kColour[2] / 255.0 - luma) / (2 - 2 * kb),
        128 + (full ? 255 : 224) * (kColour[0] / 255.0 - luma) / (2 - 2 * kr)};
    for (int component = 0; component < 3; ++component) {
      const auto [min, max] = std::ranges::minmax(samples_of(frame, component));
      EXPECT_NEAR(min, expected[component], 2) << component;
      EXPECT_NEAR(max, expected[component], 2) << component;
    }
  }
}

TEST_P(Conformance, CarriesHdr10) {
  const auto hdr = [](const std::string& light_level) {
    return "format=P010_10LE,width=256,height=144,framerate=30/1,colorimetry=bt2100-pq,"
           "mastering-display-info=(string)34000:16000:13250:34500:7500:3000:15635:16450:10000000:"
           "50,"
           "content-light-level=(string)" +
           light_level;
  };
  EncoderRun run(encoder("gop-size=2"));
  ASSERT_TRUE(run.start(hdr("1000:400")));
  ASSERT_EQ(run.push_frames(3), GST_FLOW_OK);
  ASSERT_TRUE(run.set_input(hdr("768:1")));
  ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(run.output_field("content-light-level"), "768:1");
  EXPECT_TRUE(run.output_field("mastering-display-info").starts_with("34000:16000:"));
  const Played played = play(run.output());
  ASSERT_TRUE(played.show(run.pattern, frames_from(0, 4)));
  for (const int key : {0, 2, 3}) {
    const AVFrame& frame = *played.frames[key];
    EXPECT_EQ(frame.color_trc, AVCOL_TRC_SMPTE2084);
    const auto* display =
        side_data<AVMasteringDisplayMetadata>(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    const auto* light = side_data<AVContentLightMetadata>(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
    ASSERT_TRUE(display && light) << key;
    constexpr double kDisplayP3[3][2] = {{0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}};
    for (int i = 0; i < 6; ++i) {
      EXPECT_NEAR(av_q2d(display->display_primaries[i / 2][i % 2]), kDisplayP3[i / 2][i % 2], 1e-4);
    }
    EXPECT_NEAR(av_q2d(display->white_point[0]), 0.3127, 1e-4);
    EXPECT_NEAR(av_q2d(display->max_luminance), 1000, 1e-2);
    EXPECT_NEAR(av_q2d(display->min_luminance), 0.005, 1e-4);
    EXPECT_EQ(light->MaxCLL, key < 3 ? 1000U : 768U);
    EXPECT_EQ(light->MaxFALL, key < 3 ? 400U : 1U);
  }
}

TEST_P(Conformance, KeepsCaptionsWithTheirFrames) {
  const std::tuple<GstVideoCaptionType, Bytes, Bytes> cases[] = {
      {GST_VIDEO_CAPTION_TYPE_CEA708_RAW,
       {0xFC, 1, 2, 0xFA, 0, 0, 0xFE, 0, 0},
       {0xFC, 1, 2, 0xFA, 0, 0, 0xFE, 0, 0}},
      {GST_VIDEO_CAPTION_TYPE_CEA608_RAW, {0x94, 0x2C}, {0xFC, 0x94, 0x2C}},
      {GST_VIDEO_CAPTION_TYPE_UNKNOWN, {}, {}},
      {GST_VIDEO_CAPTION_TYPE_CEA608_S334_1A, {0x80, 3, 4, 0, 5, 6}, {0xFC, 3, 4, 0xFD, 5, 6}},
      {GST_VIDEO_CAPTION_TYPE_CEA708_CDP,
       {0x96, 0x69, 16, 0x4F, 0x43, 0, 1, 0x72, 0xE1, 0xFC, 7, 8, 0x74, 0, 1, 0},
       {0xFC, 7, 8}}};
  EncoderRun run(encoder("b-frames=3"));
  ASSERT_TRUE(run.start());
  for (const auto& [type, given, triplets] : cases) {
    BufferRef frame = run.next_frame();
    if (!given.empty())
      gst_buffer_add_video_caption_meta(frame.get(), type, given.data(), given.size());
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  const Played played = play(run.output());
  ASSERT_TRUE(played.show(run.pattern, frames_from(0, 5)));
  for (size_t i = 0; i < 5; ++i) {
    const AVFrameSideData* found =
        av_frame_get_side_data(played.frames[i].get(), AV_FRAME_DATA_A53_CC);
    EXPECT_EQ(found ? Bytes(found->data, found->data + found->size) : Bytes(),
              std::get<2>(cases[i]))
        << i;
  }
}

TEST_P(Conformance, SpendsMoreOnRegionsOfInterest) {
  GST_GPU_SKIP_UNLESS_IT_COMPRESSES();
  if (codec() == Codec::Av1 && on_simulator())
    GTEST_SKIP() << "the simulated AV1 encoder ignores QP maps";
  EncoderRun run(encoder("quality=26 roi-delta-qp=-12"));
  run.pattern.grain = 24;
  ASSERT_TRUE(run.start());
  for (int i = 0; i < 2; ++i) {
    BufferRef frame = run.next_frame();
    gst_buffer_add_video_region_of_interest_meta(frame.get(), "face", 64, 64, 64, 64);
    gst_video_region_of_interest_meta_add_param(
        gst_buffer_add_video_region_of_interest_meta(frame.get(), "sky", 192, 0, G_MAXUINT, 64),
        gst_structure_new("roi/gpu", "delta-qp", G_TYPE_INT, 12, nullptr));
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  GST_GPU_SKIP_IF_LACKING(run)
  const Played played = play(run.output());
  const auto quality_at = [&](int x, int y) {
    return psnr(*played.frames.at(1), run.pattern, 1, 0, {x, y, 64, 64});
  };
  EXPECT_GT(quality_at(64, 64), quality_at(0, 0) + 4);
  EXPECT_LT(quality_at(192, 0), quality_at(0, 0) - 2);
}

TEST_P(Conformance, SaysThatItCodesFieldsTogether) {
  EncoderRun run(encoder());
  ASSERT_EQ(run.encode(2, kUsualInput + std::string(",interlace-mode=interleaved")), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 2)));
  EXPECT_EQ(std::ranges::count(run.warnings(), '\n'), 1);
  EXPECT_TRUE(says(run.warnings(), "Interlaced"));
}

TEST_P(Conformance, ReportsEachFrameAndTheTotals) {
  EncoderRun run(encoder("b-frames=2 gop-size=7"));
  ASSERT_EQ(run.encode(10), "");
  const CodedStream output = run.output();
  const Played played = play(output);
  double bytes = 0;
  for (const BufferRef& buffer : output.buffers) {
    // The meta survives a copy.
    const BufferRef copy(gst_buffer_copy(buffer.get()));
    const GstGpuEncodeMeta* meta = gst_buffer_get_gpu_encode_meta(copy.get());
    ASSERT_NE(meta, nullptr);
    EXPECT_EQ(meta->size, gst_buffer_get_size(buffer.get()));
    EXPECT_GT(meta->encode_time, 0U);
    EXPECT_GT(meta->qp, 0);
    const auto shown = std::ranges::find(
        played.frames, static_cast<int64_t>(GST_BUFFER_PTS(buffer.get())), &AVFrame::pts);
    const char type = played.types().at(shown - played.frames.begin());
    // AV1's syntax has no B-frames.
    EXPECT_EQ((codec() == Codec::Av1 ? "KIPP" : "KIPB")[meta->frame_type], type);
    GstGpuEncodeMap map;
    EXPECT_FALSE(gst_gpu_encode_meta_get_map(meta, GST_GPU_ENCODE_MAP_QP, &map));
    bytes += static_cast<double>(meta->size);
  }
  EXPECT_EQ(run.statistic("frames"), 10);
  EXPECT_EQ(run.statistic("key-frames"), 2);
  EXPECT_EQ(run.statistic("bytes"), bytes);
  EXPECT_NEAR(run.statistic("average-bitrate"), kbits_per_second(output, 0, 10), 0.1);
}

TEST_P(Conformance, GivesTheStatisticsThatItHasAndNamesTheOthers) {
  EncoderRun run(encoder("rate-control=cqp quality=20 statistics=qp-map+satd-map+bits-map+psnr"));
  ASSERT_TRUE(run.start());
  BufferRef frame = run.next_frame();
  gst_buffer_add_video_region_of_interest_meta(frame.get(), "face", 0, 0, 1, 1);
  ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  const BufferRef coded = run.output().buffers.at(0);
  const GstGpuEncodeMeta* meta = gst_buffer_get_gpu_encode_meta(coded.get());
  const auto left_out = [&](const std::string& nick) {
    return !!says(run.warnings(), "statistics=" + nick);
  };
  std::array<double, 3> decibels{};
  EXPECT_NE(gst_gpu_encode_meta_get_psnr(meta, decibels.data()) != 0, left_out("psnr"));
  for (const auto& [kind, nick] : {std::pair{GST_GPU_ENCODE_MAP_QP, "qp-map"},
                                   {GST_GPU_ENCODE_MAP_SATD, "satd-map"},
                                   {GST_GPU_ENCODE_MAP_BITS, "bits-map"}}) {
    GstGpuEncodeMap map;
    const bool given = gst_gpu_encode_meta_get_map(meta, kind, &map);
    ASSERT_NE(given, left_out(nick));
    if (!given) continue;
    EXPECT_EQ(map.columns, 256 / map.block_size);
    EXPECT_EQ(map.rows, (144 + map.block_size - 1) / map.block_size);
    if (kind != GST_GPU_ENCODE_MAP_QP) continue;
    const int scale = codec() == Codec::Av1 ? 5 : 1;
    EXPECT_EQ(map.values[0], 14 * scale);
    EXPECT_EQ(map.values[map.columns * map.rows - 1], 20 * scale);
  }
}

}  // namespace
}  // namespace gstgpu::test
