// Colour and HDR metadata survive foreign encoders.
extern "C" {
#include <libavutil/mastering_display_metadata.h>
}

#include "gpuenc_fixture.h"
#include "gst/gpu/packaging/colour_tags.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

constexpr const char* kP3Display = "34000:16000:13250:34500:7500:3000:15635:16450:10000000:50";

std::string hdr_input(const std::string& format, int max_light) {
  return "format=" + format +
         ",width=128,height=96,framerate=30/"
         "1,colorimetry=bt2100-pq,mastering-display-info=(string)" +
         kP3Display + ",content-light-level=(string)" + std::to_string(max_light) + ":400";
}

void expect_hdr10(const AVFrame& frame, unsigned max_light) {
  EXPECT_EQ(frame.color_primaries, AVCOL_PRI_BT2020);
  EXPECT_EQ(frame.color_trc, AVCOL_TRC_SMPTE2084);
  EXPECT_EQ(frame.colorspace, AVCOL_SPC_BT2020_NCL);
  const auto* display = av_frame_get_side_data(&frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
  const auto* light = av_frame_get_side_data(&frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
  ASSERT_TRUE(display && light);
  const auto& volume = *reinterpret_cast<const AVMasteringDisplayMetadata*>(display->data);
  EXPECT_NEAR(av_q2d(volume.display_primaries[0][0]), 0.68, 1e-4);
  EXPECT_NEAR(av_q2d(volume.max_luminance), 1000, 1e-2);
  EXPECT_EQ(reinterpret_cast<const AVContentLightMetadata*>(light->data)->MaxCLL, max_light);
}

TEST_F(Encodes, HdrMetadataWithEverySoftwareEncoder) {
  for (const char* encoder : {"x264enc", "openh264enc", "x265enc", "svtav1enc", "av1enc"}) {
    if (!ObjectRef<GstElementFactory>(gst_element_factory_find(encoder))) continue;
    const HiddenElements hidden = only({encoder});
    for (const char* format : {"P010_10LE", "I420_10LE"}) {
      SCOPED_TRACE(encoder + std::string(" ") + format);
      EncoderRun run("gpuenc name=encoder gop-size=2 preset=p2");
      ASSERT_TRUE(run.start(hdr_input(format, 1000)));
      ASSERT_EQ(run.push_frames(3), GST_FLOW_OK);
      ASSERT_TRUE(run.set_input(hdr_input(format, 768)));
      ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
      ASSERT_EQ(run.finish(), "");
      EXPECT_EQ(run.output_field("mastering-display-info"), kP3Display);
      EXPECT_EQ(run.output_field("content-light-level"), "768:400");
      EXPECT_EQ(run.output_field("colorimetry"), "bt2100-pq");
      const Played played = play(run.output());
      ASSERT_TRUE(played.show(run.pattern, frames_from(0, 4), 28));
      for (const int key : {0, 2, 3}) expect_hdr10(*played.frames[key], key < 3 ? 1000 : 768);
    }
  }
}

TEST_F(Encodes, HdrMetadataThroughAConverter) {
  if (!has_cuda_encoder()) GTEST_SKIP() << "needs an NVIDIA GPU";
  const HiddenElements hidden = only({"gpucudaenc"});
  // Only videoconvert takes the second format.
  for (const char* format : {"Y444_10LE", "A444_10LE"}) {
    for (const bool is_h264 : {true, false}) {
      EncoderRun run(is_h264 ? "gpuenc name=encoder ! video/x-h264" : "gpuenc name=encoder");
      ASSERT_EQ(run.encode(1, hdr_input(format, 1000)), "");
      const Played played = play(run.output());
      expect_hdr10(*played.frames.at(0), 1000);
      EXPECT_EQ(played.profile, is_h264 ? "High" : "Main 10");
      EXPECT_EQ(bool{says(run.warnings(), "10 bits is coded with 8")}, is_h264);
    }
  }
}

// Returns a key frame without colour tags, or nothing if FFmpeg lacks the encoder.
Bytes untagged_frame(const char* encoder, const char* options) {
  const AVCodec* codec = avcodec_find_encoder_by_name(encoder);
  if (!codec) return {};
  const std::shared_ptr<AVCodecContext> context(
      avcodec_alloc_context3(codec), [](AVCodecContext* owned) { avcodec_free_context(&owned); });
  const std::shared_ptr<AVFrame> frame(av_frame_alloc(),
                                       [](AVFrame* owned) { av_frame_free(&owned); });
  const std::shared_ptr<AVPacket> packet(av_packet_alloc(),
                                         [](AVPacket* owned) { av_packet_free(&owned); });
  frame->width = context->width = 132;
  frame->height = context->height = 68;
  frame->format = context->pix_fmt = AV_PIX_FMT_YUV420P;
  frame->pts = 0;
  context->time_base = {1, 30};
  AVDictionary* parsed = nullptr;
  av_dict_parse_string(&parsed, options, " ", ";", 0);
  EXPECT_EQ(avcodec_open2(context.get(), codec, &parsed), 0);
  av_dict_free(&parsed);
  av_frame_get_buffer(frame.get(), 0);
  for (size_t at = 0; at < frame->buf[0]->size; ++at) frame->buf[0]->data[at] = at * 7 % 251;
  avcodec_send_frame(context.get(), frame.get());
  avcodec_send_frame(context.get(), nullptr);
  EXPECT_EQ(avcodec_receive_packet(context.get(), packet.get()), 0);
  return {packet->data, packet->data + packet->size};
}

std::shared_ptr<AVFrame> decoded_alone(Codec codec, const Bytes& frame) {
  return play({{CapsRef(gst_caps_new_empty_simple(media_type_of(codec)))},
               {BufferRef(gst_buffer_new_memdup(frame.data(), frame.size()))}})
      .frames.at(0);
}

// GStreamer's VA-API encoders, openh264enc and av1enc write no colour description.
TEST_F(Encodes, ColourIntoHeadersThatLackIt) {
  const std::tuple<Codec, const char*, const char*> cases[] = {
      {Codec::H264, "libx264", "profile baseline"},
      {Codec::H264, "libx264", "x264-params interlaced=1:sar=7/5:overscan=crop:videoformat=pal"},
      {Codec::H264, "libx264", "x264-params nal-hrd=vbr:vbv-maxrate=500:vbv-bufsize=500"},
      {Codec::H264, "libopenh264", ""},
      {Codec::H265, "libx265", "x265-params log-level=none"},
      {Codec::H265, "libx265", "x265-params log-level=none:scaling-list=default:temporal-layers=3"},
      {Codec::Av1, "libaom-av1", "cpu-used 8"},
      {Codec::Av1, "libaom-av1", "cpu-used 8;aom-params timing-info=model"},
      {Codec::Av1, "libaom-av1", "cpu-used 8;still-picture 1"}};
  GstVideoMasteringDisplayInfo display;
  gst_video_mastering_display_info_from_string(&display, kP3Display);
  int tested = 0;
  for (const auto& [codec, encoder, options] : cases) {
    SCOPED_TRACE(encoder + std::string(" ") + options);
    const Bytes plain = untagged_frame(encoder, options);
    if (plain.empty()) continue;
    ++tested;
    const ColourTags tags{
        GstVideoColorimetry{GST_VIDEO_COLOR_RANGE_0_255, GST_VIDEO_COLOR_MATRIX_BT2020,
                            GST_VIDEO_TRANSFER_SMPTE2084, GST_VIDEO_COLOR_PRIMARIES_BT2020},
        {mastering_display_metadata(codec, display), light_level_metadata(codec, {900, 400, {}})}};
    const Bytes tagged = with_colour_tags(codec, plain, tags).value_or(plain);
    const auto before = decoded_alone(codec, plain);
    const auto after = decoded_alone(codec, tagged);
    EXPECT_EQ(before->color_trc, AVCOL_TRC_UNSPECIFIED);
    expect_hdr10(*after, 900);
    EXPECT_EQ(after->color_range, AVCOL_RANGE_JPEG);
    EXPECT_EQ(av_cmp_q(after->sample_aspect_ratio, before->sample_aspect_ratio), 0);
    EXPECT_EQ(samples_of(*after, 0), samples_of(*before, 0));
    EXPECT_FALSE(with_colour_tags(codec, tagged, tags)) << "nothing is added twice";
    // A frame that ends within its headers keeps them as they are.
    const ColourTags colour_only{tags.colorimetry, {}};
    EXPECT_FALSE(with_colour_tags(codec, ByteSpan(plain).first(9), colour_only));
  }
  if (tested == 0) GTEST_SKIP() << "needs an FFmpeg with libx264, libx265 or libaom";
}

}  // namespace
}  // namespace gstgpu::test
