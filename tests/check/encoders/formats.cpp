// Tests the caps on both sides of every encoder, and the elements that follow it.
#include "conformance.h"

namespace gstgpu::test {
namespace {

std::string input_of(const std::string& format, Size size = {256, 144}) {
  return "format=" + format + ",width=" + std::to_string(size.width) +
         ",height=" + std::to_string(size.height) + ",framerate=30/1";
}

std::string pixel_format_of(const AVFrame& frame) {
  return av_get_pix_fmt_name(static_cast<AVPixelFormat>(frame.format));
}

TEST_P(Conformance, GivesGoodQualityWithNothingSet) {
  EncoderRun run(encoder());
  ASSERT_EQ(run.encode(20), "");
  const Played played = play(run.output());
  EXPECT_TRUE(played.show(run.pattern, frames_from(0, 20), 38));
  EXPECT_EQ(played.types(), "K" + std::string(19, 'P'));
  EXPECT_EQ(run.warnings(), "");
  EXPECT_EQ(run.output_field("profile"), codec() == Codec::H264 ? "high" : "main");
  for (int i = 0; const BufferRef& buffer : run.output().buffers) {
    EXPECT_EQ(GST_BUFFER_PTS(buffer.get()), i * GST_SECOND / 30);
    EXPECT_EQ(GST_BUFFER_DTS(buffer.get()), i * GST_SECOND / 30);
    EXPECT_EQ(GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT) != 0, i++ > 0);
  }
}

TEST_P(Conformance, MakesASourceChooseWhatPlayersTake) {
  const Played played = play(collect("videotestsrc num-buffers=1 ! " + encoder()));
  EXPECT_EQ(pixel_format_of(*played.frames.at(0)), "yuv420p");
}

TEST_P(Conformance, WritesEveryStreamFormat) {
  for (const std::string& format : offered("stream-format")) {
    SCOPED_TRACE(format);
    EncoderRun run(encoder("gop-size=4 slices=2", "stream-format=" + format));
    ASSERT_EQ(run.encode(6), "");
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 6)));
    EXPECT_EQ(run.output_field("codec_data").empty(), format == "byte-stream");
    for (size_t i = 0; i < 6; ++i) {
      EXPECT_EQ(has_parameter_sets(run.output(), i),
                i % 4 == 0 && format != "avc" && format != "hvc1")
          << i;
    }
  }
}

TEST_P(Conformance, DescribesItsStreamAsAParserWould) {
  const std::string parser = std::string(media_type_of(codec())).substr(8) + "parse";
  const std::string input = std::string(kUsualInput) + ",pixel-aspect-ratio=4/3,colorimetry=bt709";
  EncoderRun alone(encoder());
  EncoderRun parsed(encoder() +
                    " ! capssetter join=false replace=true caps=" + media_type_of(codec()) +
                    (codec() == Codec::Av1 ? ",stream-format=obu-stream,alignment=tu"
                                           : ",stream-format=byte-stream,alignment=au") +
                    " ! " + parser);
  ASSERT_EQ(alone.encode(2, input), "");
  ASSERT_EQ(parsed.encode(2, input), "");
  for (const char* field : {"width", "height", "profile", "level", "tier", "chroma-format",
                            "bit-depth-luma", "colorimetry"}) {
    if (!parsed.output_field(field).empty() || field == std::string_view("profile")) {
      EXPECT_EQ(alone.output_field(field), parsed.output_field(field)) << field;
    }
  }
}

TEST_P(Conformance, EncodesEveryProfile) {
  struct Expected {
    const char* input;
    const char* by_ffmpeg;
    const char* pixels;
  };
  const std::map<std::string, Expected> known = {
      {"constrained-baseline", {"NV12", "Constrained Baseline", "yuv420p"}},
      {"baseline", {"NV12", "Baseline", "yuv420p"}},
      {"main", {"NV12", "Main", "yuv420p"}},
      {"high", {"NV12", "High", "yuv420p"}},
      {"progressive-high", {"NV12", "High", "yuv420p"}},
      {"constrained-high", {"NV12", "High", "yuv420p"}},
      {"high-10", {"NV12", "High 10", "yuv420p10le"}},
      {"high-4:2:2", {"Y42B", "High 4:2:2", "yuv422p"}},
      {"high-4:4:4", {"Y444", "High 4:4:4 Predictive", "yuv444p"}},
      {"main-10", {"NV12", "Main 10", "yuv420p10le"}},
      {"main-422-10", {"I422_10LE", "Rext", "yuv422p10le"}},
      {"main-444", {"Y444", "Rext", "yuv444p"}},
      {"main-444-10", {"Y444_10LE", "Rext", "yuv444p10le"}},
  };
  for (const std::string& profile : offered("profile")) {
    SCOPED_TRACE(profile);
    const Expected& expected = known.at(profile);
    EncoderRun run(encoder("", "profile=" + profile));
    ASSERT_EQ(run.encode(3, input_of(expected.input)), "");
    const Played played = play(run.output());
    ASSERT_TRUE(played.show(run.pattern, frames_from(0, 3)));
    EXPECT_TRUE(played.profile.ends_with(expected.by_ffmpeg)) << played.profile;
    EXPECT_EQ(pixel_format_of(*played.frames[0]), expected.pixels);
    EXPECT_EQ(run.output_field("profile"), profile);
  }
}

TEST_P(Conformance, EncodesEveryPlanarOrYuvFormat) {
  for (const std::string& name : input_formats()) {
    SCOPED_TRACE(name);
    const GstVideoFormatInfo& format =
        *gst_video_format_get_info(gst_video_format_from_string(name.c_str()));
    if (GST_VIDEO_FORMAT_INFO_IS_RGB(&format) && format.n_planes == 1) continue;
    EncoderRun run(encoder());
    ASSERT_EQ(run.encode(2, input_of(name, {250, codec() == Codec::Av1 ? 154 : 146})), "");
    const Played played = play(run.output());
    ASSERT_TRUE(played.show(run.pattern, frames_from(0, 2)));
    const auto& coded = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(played.frames[0]->format));
    EXPECT_EQ(coded.log2_chroma_w + coded.log2_chroma_h, format.w_sub[1] + format.h_sub[1]);
    if (on_full_simulator() && (!plans_pictures() || codec() != Codec::H264)) {
      EXPECT_EQ(coded.comp[0].depth, std::min(format.depth[0], 10U));
    }
    const int lost =
        static_cast<int>(format.depth[0] == 16 ? 10 : format.depth[0]) - coded.comp[0].depth;
    EXPECT_EQ(static_cast<bool>(says(run.warnings(), "bits is coded with")), lost > 0);
  }
}

TEST_P(Conformance, KeepsSizesThatAreNotAligned) {
  for (const Size size : {Size{194, 130}, Size{322, 182}}) {
    EncoderRun run(encoder());
    const std::string error = run.encode(2, input_of("I420", size));
    GST_GPU_SKIP_IF_LACKING(run)
    ASSERT_EQ(error, "");
    const Played played = play(run.output());
    ASSERT_TRUE(played.show(run.pattern, frames_from(0, 2)));
    EXPECT_EQ((Size{played.frames[1]->width, played.frames[1]->height}), size);
  }
}

TEST_P(Conformance, PadsOddSizesWithTheirEdgeAndSaysSo) {
  const bool is_vulkan_av1 = is_vulkan() && codec() == Codec::Av1;
  // RADV pads AV1 to a multiple of 64x16, which for this size is also the next even one.
  const bool is_coarse = is_vulkan_av1 && simulated_vulkan_gpu() == "radv";
  const Size odd = is_coarse ? Size{255, 143} : Size{201, 135};
  const bool keeps_them = is_vulkan_av1 && !is_coarse;
  for (const std::string format : {"NV12", "I420", "P010_10LE", "YUY2", "Y444"}) {
    SCOPED_TRACE(format);
    if (!offers_format(format)) continue;
    EncoderRun run(encoder("quality=12"));
    const std::string error = run.encode(2, input_of(format, odd));
    if (!error.empty()) {
      GST_GPU_SKIP_IF_LACKING(run)
    }
    ASSERT_EQ(error, "");
    const bool exact = keeps_them || format == "Y444";
    const Played played = play(run.output());
    const AVFrame& frame = *played.frames.at(1);
    const Size expected{odd.width + (exact ? 0 : 1),
                        odd.height + (exact || format == "YUY2" ? 0 : 1)};
    ASSERT_EQ((Size{frame.width, frame.height}), expected);
    EXPECT_EQ(run.output_field("width"), std::to_string(expected.width));
    EXPECT_EQ(static_cast<bool>(says(run.warnings(), to_string(odd) + " becomes")), !exact);
    // The pattern is smooth, so a repeated edge is near to how it would have gone on.
    EXPECT_TRUE(played.show(run.pattern, frames_from(0, 2), 40));
    EXPECT_GT(psnr(frame, run.pattern, 1, 0, {frame.width - 1, 0, 1, frame.height}), 34);
    EXPECT_GT(psnr(frame, run.pattern, 1, 0, {0, frame.height - 1, frame.width, 1}), 32);
  }
}

TEST_P(Conformance, TakesLevelAndTierFromDownstream) {
  const bool h264 = codec() == Codec::H264;
  EncoderRun run(encoder("", h264 ? "level=(string)4.1" : "level=(string)4.1,tier=high"));
  ASSERT_EQ(run.encode(2), "");
  EXPECT_EQ(play(run.output()).level, h264 ? 41 : codec() == Codec::H265 ? 123 : 9);
  EXPECT_EQ(run.output_field("tier"), h264 ? "" : "high");
}

TEST_P(Conformance, ChoosesTheLowestLevelThatFits) {
  EncoderRun run(encoder("bitrate=6000", "level=(string){4.1,3.1,2.1}"));
  const std::string error = run.encode(2);
  GST_GPU_SKIP_IF_LACKING(run)
  ASSERT_EQ(error, "");
  EXPECT_EQ(run.output_field("level"), "3.1");
}

// The peak is twice the bit rate, for which the main tier of H.265 and AV1 needs level 6.1.
TEST_P(Conformance, TakesTheHighTierBeforeAnExoticLevelIfDownstreamDoes) {
  if (on_simulated_nvenc() && !on_full_simulated_nvenc()) GTEST_SKIP() << "it has no exotic level";
  EncoderRun run(encoder("bitrate=32000"));
  const std::string error = run.encode(1);
  GST_GPU_SKIP_IF_LACKING(run)
  ASSERT_EQ(error, "");
  EXPECT_EQ(run.output_field("level"), codec() == Codec::Av1 ? "5.0" : "5");
  if (codec() == Codec::H264) return;
  EXPECT_EQ(run.output_field("tier"), "high");

  EncoderRun main_tier(encoder("bitrate=32000", "tier=main"));
  ASSERT_EQ(main_tier.encode(1), "");
  EXPECT_EQ(main_tier.output_field("tier"), "main");
}

TEST_P(Conformance, NamesWhatALevelDoesNotAllow) {
  const std::string level =
      codec() == Codec::H264 ? "level=(string)2.1" : "level=(string)2.1,tier=main";
  EXPECT_TRUE(says(EncoderRun(encoder("", level)).encode(1, input_of("NV12", {1280, 720})),
                   "level 2.1, which is too low for 1280x720"));
  EncoderRun fast(encoder("bitrate=8000", level));
  const std::string error = fast.encode(1);
  GST_GPU_SKIP_IF_LACKING(fast)
  EXPECT_TRUE(says(error, "kbit/s"));
}

TEST_P(Conformance, NamesWhyItRefusesCaps) {
  EXPECT_TRUE(says(EncoderRun(encoder()).encode(0, input_of("NV12", {40000, 144})),
                   "40000x144 NV12 to anything that downstream takes. Its " +
                       std::string(name_of(codec())) + " takes"));
  EXPECT_TRUE(says(EncoderRun(encoder()).encode(0, input_of("RGB8P")), "does not take RGB8P"));
  EXPECT_TRUE(says(EncoderRun(encoder("", "level=4.1")).encode(1), "level=(string)4.1"));
}

TEST_P(Conformance, LinksStraightToMuxers) {
  for (const std::string muxer : {"mp4mux", "matroskamux", "mpegtsmux", "flvmux"}) {
    SCOPED_TRACE(muxer);
    // FLV carries H.264 alone, and FFmpeg does not read GStreamer's AV1 in transport streams.
    if (codec() != Codec::H264 && muxer == "flvmux") continue;
    if (codec() == Codec::Av1 && muxer == "mpegtsmux") continue;
    const TemporaryFile file;
    EncoderRun run(
        encoder("b-frames=3 gop-size=10") + " ! " + muxer + " ! filesink " + location(file.path),
        true);
    ASSERT_EQ(run.encode(25), "");
    const Played played = play_file(file.path);
    ASSERT_TRUE(played.show(run.pattern, frames_from(0, 25)));
    for (int i = 0; i < 25; ++i) {
      EXPECT_NEAR(static_cast<double>(played.frames[i]->pts - played.frames[0]->pts), i * 1e9 / 30,
                  1.5e6)
          << i;
    }
  }
}

// Only AV1 has temporal units.
TEST_P(Av1Conformance, GivesAv1OneFrameAtATimeToThoseWhoAsk) {
  EncoderRun run(encoder("b-frames=2", "alignment=frame"));
  ASSERT_EQ(run.encode(6), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 6)));
  EXPECT_TRUE(says(run.warnings(), "b-frames=2 becomes 0"));
}

// The AV1 payloader is not among the plugins that tests use.
TEST_P(NalConformance, LinksStraightToRtp) {
  const std::string rtp = codec() == Codec::H264 ? "rtph264" : "rtph265";
  EncoderRun run(encoder("tune=low-latency") + " ! " + rtp + "pay mtu=300 ! " + rtp + "depay ! " +
                 media_type_of(codec()) + ",stream-format=byte-stream,alignment=au");
  ASSERT_EQ(run.encode(10), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 10)));
}

TEST_P(Conformance, WorksInEncodebin) {
  const ObjectRef<GstPluginFeature> own(
      gst_registry_lookup_feature(gst_registry_get(), GetParam().element));
  const guint rank = gst_plugin_feature_get_rank(own.get());
  const bool picks_parser_by_codec = GST_CHECK_VERSION(1, 26, 0);
  if (!picks_parser_by_codec && codec() != Codec::H264) {
    ASSERT_EQ(rank, GST_RANK_MARGINAL);
    GTEST_SKIP() << "encodebin takes only H.264 from our encoders before GStreamer 1.26";
  }
  // Where the element ranks below x264enc, a user has to raise its rank.
  if (is_cuda() || !picks_parser_by_codec)
    gst_plugin_feature_set_rank(own.get(), GST_RANK_PRIMARY + 10);
  const TemporaryFile file;
  Pipeline pipeline(
      "videotestsrc num-buffers=12 ! video/x-raw,format=I420 ! encodebin2 "
      "profile=\"video/quicktime,variant=iso:" +
      std::string(media_type_of(codec())) + "\" ! filesink " + location(file.path));
  const std::string error = pipeline.run();
  gst_plugin_feature_set_rank(own.get(), rank);
  ASSERT_EQ(error, "");
  // encodebin's videorate may repeat the last frame.
  EXPECT_NEAR(static_cast<double>(play_file(file.path).frames.size()), 12.5, 0.5);
  // If several of our encoders are available, their ranks decide which one is used.
  EXPECT_EQ(std::ranges::count_if(pipeline.factories(),
                                  [](auto& name) { return name.starts_with("gpu"); }),
            1);
}

// The element chooses the codec here, so one run with any codec is enough.
TEST_P(H265Conformance, ChoosesACodecThatKeepsThePicture) {
  const auto chosen_for = [](const std::string& input, const std::string& downstream) {
    EncoderRun run(GetParam().element + (" name=encoder ! " + downstream));
    EXPECT_EQ(run.encode(1, input), "");
    return std::string(
        gst_structure_get_name(gst_caps_get_structure(run.output().caps.at(0).get(), 0)));
  };
  EXPECT_EQ(chosen_for(kUsualInput, "capsfilter caps=\"video/x-av1;video/x-h265;video/x-h264\""),
            "video/x-h264");
  if (std::ranges::count(offered("profile"), "main-10") > 0) {
    EXPECT_EQ(chosen_for(input_of("P010_10LE"), "identity"), "video/x-h265");
  }
}

}  // namespace
}  // namespace gstgpu::test
