// gpunvdec's pictures and what it says about them, against FFmpeg.
#include <algorithm>

#include "decoder_harness.h"
#include "gst/gpu/parse/readers.h"
#include "support/gpu.h"
#include "support/without_software.h"

namespace gstgpu::test {
namespace {

class DecodesClip : public GpuTest, public testing::WithParamInterface<const char*> {
 protected:
  void expect_pictures(const std::vector<RawFrame>& frames) {
    const std::string clip = GetParam();
    if (!clip.starts_with("mpeg") && !clip.starts_with("jpeg")) {
      EXPECT_TRUE(same_frames(md5s_of(frames), reference_md5s(clip)));
      return;
    }
    Bytes all;
    for (const RawFrame& frame : frames) append(all, frame.bytes);
    EXPECT_EQ(frames.size(), reference_frames(clip).size());
    EXPECT_GE(psnr(all, read_file(clip_path(clip + ".yuv"))), 45);
  }
};

TEST_P(DecodesClip, AsFfmpegDoes) {
  const WithoutSoftware hardware_only;
  const std::string source = parsed_clip(GetParam());
  if (!gpu_decodes(source)) GTEST_SKIP() << "this GPU cannot decode " << GetParam();

  const auto serial = record(source + " ! gpunvdec engines=1");
  expect_pictures(serial);
  EXPECT_TRUE(std::ranges::none_of(serial, &RawFrame::in_cuda_memory));
  const auto parallel = record(source + " ! gpunvdec engines=7 ! " + kCuda);
  expect_pictures(parallel);
  EXPECT_TRUE(std::ranges::all_of(parallel, &RawFrame::in_cuda_memory));

  const auto reference = reference_frames(GetParam());
  ASSERT_EQ(parallel.size(), reference.size());
  for (size_t i = 0; i < reference.size(); ++i) {
    const unsigned flags = parallel[i].flags;
    const char first_field = flags & GST_VIDEO_BUFFER_FLAG_TFF ? 't' : 'b';
    EXPECT_EQ(flags & GST_VIDEO_BUFFER_FLAG_INTERLACED ? first_field : 'p',
              reference[i].field_order);
    EXPECT_FALSE(flags & GST_BUFFER_FLAG_CORRUPTED);
    EXPECT_EQ(GST_VIDEO_INFO_IS_INTERLACED(&parallel[i].info), reference[i].field_order != 'p');
    // Elementary streams have no times.
    if (reference[i].time < 0) continue;
    EXPECT_NEAR(static_cast<double>(parallel[i].pts - parallel[0].pts) / GST_SECOND,
                reference[i].time - reference[0].time, 0.002)
        << "frame " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Generated, DecodesClip,
    testing::Values("h264.mp4", "h264.ts", "h264_open_gop.mkv", "h264_in_order.mp4",
                    "h264_cropped.h264", "h264_top_first.mp4", "h264_bottom_first.mp4",
                    "h264_changing.h264", "h265.mp4", "h265_open_gop.mp4", "h265_cropped.h265",
                    "h265_hdr10.mp4", "h265_12.mp4", "h265_422.mp4", "h265_422_10.mp4",
                    "h265_444.mp4", "h265_444_10.mp4", "h265_444_12.mp4", "h265_rgb.mp4",
                    "h265_changing.h265", "vp8.webm", "vp9.webm", "vp9_10.webm", "vp9_growing.ivf",
                    "av1.mkv", "av1_grain.mkv", "av1_scaled.ivf", "av1_layers.ivf", "mpeg1.mpg",
                    "mpeg2.ts", "mpeg4.mp4", "jpeg.avi", "vp8_hidden.webm", "vp9_hidden.webm",
                    "h264_undeclared.h264"),
    [](const auto& info) { return identifier(info.param); });

using Describes = GpuTest;

std::string field(const RawFrame& frame, const char* name) {
  const GValue* value = gst_structure_get_value(gst_caps_get_structure(frame.caps.get(), 0), name);
  if (!value) return "(absent)";
  return G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value)
                                     : take_string(gst_value_serialize(value));
}

// Describes a source of access units whose caps name only the codec and the framing.
std::string bare(const std::string& clip, const std::string& media) {
  const std::string caps = "video/x-" + media + ",stream-format=byte-stream,alignment=au";
  return parsed_clip(clip) + " ! " + media + "parse ! " + caps +
         " ! capssetter replace=true caps=" + caps;
}

TEST_F(Describes, ColourAndAspectWithOrWithoutAParser) {
  for (const auto& source : {parsed_clip("h264_tagged.h264"), bare("h264_tagged.h264", "h264")}) {
    const RawFrame frame = record(source + " ! gpunvdec").at(0);
    const GstVideoColorimetry& colour = frame.info.colorimetry;
    EXPECT_EQ(colour.range, GST_VIDEO_COLOR_RANGE_0_255);
    EXPECT_EQ(colour.matrix, GST_VIDEO_COLOR_MATRIX_BT709);
    EXPECT_EQ(colour.transfer, GST_VIDEO_TRANSFER_BT709);
    EXPECT_EQ(colour.primaries, GST_VIDEO_COLOR_PRIMARIES_BT470BG);
    EXPECT_EQ(field(frame, "chroma-site"), "mpeg2");
    EXPECT_EQ(field(frame, "pixel-aspect-ratio"), "4/3");
  }
}

TEST_F(Describes, Hdr10WithOrWithoutAParser) {
  for (const auto& source : {parsed_clip("h265_hdr10.mp4"), bare("h265_hdr10.mp4", "h265")}) {
    const RawFrame frame = record(source + " ! gpunvdec ! " + kCuda).at(0);
    EXPECT_EQ(field(frame, "format"), "P010_10LE");
    EXPECT_EQ(field(frame, "colorimetry"), "bt2100-pq");
    EXPECT_EQ(frame.info.chroma_site, GST_VIDEO_CHROMA_SITE_COSITED);
    EXPECT_EQ(field(frame, "mastering-display-info"),
              "34000:16000:13250:34500:7500:3000:15635:16450:10000000:50");
    EXPECT_EQ(field(frame, "content-light-level"), "1000:400");
  }
}

// The values are those of the clip above, in the units of the AV1 specification's 6.7.3 and 6.7.4.
TEST_F(Describes, Hdr10FromAv1MetadataObus) {
  if (!gpu_decodes(parsed_clip("av1.mkv"))) GTEST_SKIP() << "this GPU cannot decode AV1";
  CodedStream stream = collect(parsed_clip("av1.mkv"));
  const Bytes light_level = {0x2A, 6, 1, 0x03, 0xE8, 0x01, 0x90, 0x80};
  const Bytes display = {0x2A, 26,   2,    0xAE, 0x14, 0x51, 0xEC, 0x43, 0xD7, 0xB0,
                         0xA4, 0x26, 0x66, 0x0F, 0x5C, 0x50, 0x0D, 0x54, 0x39, 0x00,
                         0x03, 0xE8, 0x00, 0x00, 0x00, 0x00, 0x52, 0x80};
  for (const Bytes& obu : {light_level, display}) {
    stream.buffers[0] = BufferRef(gst_buffer_append(stream.buffers[0].release(),
                                                    gst_buffer_new_memdup(obu.data(), obu.size())));
  }
  Harness harness(false);
  ASSERT_EQ(harness.push(stream, 0), GST_FLOW_OK);
  ASSERT_EQ(harness.finish().size(), 1U);
  RawFrame frame{};
  frame.caps = CapsRef(gst_pad_get_current_caps(harness.get()->sinkpad));
  EXPECT_EQ(field(frame, "mastering-display-info"),
            "34000:16000:13250:34500:7500:3000:15635:16450:10000000:50");
  EXPECT_EQ(field(frame, "content-light-level"), "1000:400");
}

TEST_F(Describes, MpegTagsWithoutAParser) {
  const auto first_frame = [](const char* clip, const std::string& version) {
    return record(parsed_clip(clip) +
                  " ! capssetter replace=true caps=video/mpeg,systemstream=false," +
                  "mpegversion=" + version + " ! gpunvdec")
        .at(0);
  };
  const RawFrame mpeg2 = first_frame("mpeg2_tagged.ts", "2");
  EXPECT_EQ(field(mpeg2, "colorimetry"), "bt709");
  EXPECT_EQ(field(mpeg2, "framerate"), "30/1");
  const RawFrame mpeg4 = first_frame("mpeg4_wide.m4v", "4");
  EXPECT_EQ(field(mpeg4, "colorimetry"), "bt601");
  EXPECT_EQ(field(mpeg4, "pixel-aspect-ratio"), "16/11");
  EXPECT_EQ(field(first_frame("mpeg4_15.ts", "4"), "framerate"), "15/1");
}

TEST_F(Describes, Orientation) {
  Recording recording(parsed_clip("h264_rotated.mp4") + " ! gpunvdec");
  ASSERT_EQ(recording.run(), "");
  gchar* orientation = nullptr;
  for (const MessageRef& message : recording.messages()) {
    if (message->type != GST_MESSAGE_TAG || orientation) continue;
    MiniRef<GstTagList> tags;
    gst_message_parse_tag(message.get(), tags.out());
    gst_tag_list_get_string(tags.get(), GST_TAG_IMAGE_ORIENTATION, &orientation);
  }
  // FFmpeg counts anticlockwise.
  EXPECT_EQ(take_string(orientation), "rotate-270");
}

// A caption byte that tells frames apart, and needs no emulation prevention.
uint8_t mark(GstBuffer* buffer) {
  return GST_BUFFER_PTS(buffer) / (10 * GST_MSECOND) % 100 + 4;
}

TEST_F(Describes, CaptionsOnTheirOwnFrames) {
  for (const std::string parser : {"", "h264parse ! "}) {
    Recording recording(bare("h264.mp4", "h264") + " ! identity name=captioner ! " + parser +
                        "gpunvdec engines=4");
    const PadRef pad(gst_element_get_static_pad(recording.element("captioner").get(), "src"));
    gst_pad_add_probe(
        pad.get(), GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad*, GstPadProbeInfo* info, gpointer) {
          // An ATSC A/53 SEI with one triplet, before the slice.
          const BufferRef plain(GST_PAD_PROBE_INFO_BUFFER(info));
          const MappedBuffer mapped(plain.get());
          Bytes bytes(mapped.bytes().begin(), mapped.bytes().end());
          const auto slice = split_at_start_codes(bytes).back().data() - bytes.data();
          bytes.insert(bytes.begin() + slice,
                       {0,    0,    1,   6,   4, 14,   0xB5, 0,    0x31,
                        'G',  'A',  '9', '4', 3, 0x41, 0xFF, 0xFC, mark(plain.get()),
                        0x20, 0xFF, 0x80});
          GstBuffer* captioned = gst_buffer_new_memdup(bytes.data(), bytes.size());
          gst_buffer_copy_into(captioned, plain.get(), GST_BUFFER_COPY_METADATA, 0, -1);
          info->data = captioned;
          return GST_PAD_PROBE_OK;
        },
        nullptr, nullptr);
    int captioned = 0;
    recording.on_buffer("sink", "sink", [&](GstPad*, GstBuffer* buffer) {
      const GstVideoCaptionMeta* meta = gst_buffer_get_video_caption_meta(buffer);
      ASSERT_NE(meta, nullptr);
      EXPECT_EQ(gst_buffer_get_n_meta(buffer, GST_VIDEO_CAPTION_META_API_TYPE), 1U);
      EXPECT_EQ(Bytes(meta->data, meta->data + meta->size), (Bytes{0xFC, mark(buffer), 0x20}));
      ++captioned;
    });
    ASSERT_EQ(recording.run(), "");
    EXPECT_EQ(captioned, 300);
  }
}

using Links = GpuTest;

TEST_F(Links, StraightToADemuxer) {
  for (const auto& [clip, demuxer] : {std::pair{"h264.mp4", "qtdemux"},
                                      {"h265_open_gop.mp4", "qtdemux"},
                                      {"vp9.webm", "matroskademux"}}) {
    const std::string source = "filesrc " + location(clip_path(clip)) + " ! " + demuxer;
    EXPECT_TRUE(
        same_frames(md5s_of(record(source + " ! gpunvdec engines=3")), reference_md5s(clip)))
        << clip;
  }
}

// Not a transport stream: there decodebin3 sometimes looks for a decoder before the parser has
// spoken.
TEST_F(Links, UnderDecodebinInEitherMemory) {
  for (const std::string bin : {"decodebin", "decodebin3"}) {
    for (const std::string caps : {kCuda, "video/x-raw"}) {
      Recording recording("filesrc " + location(clip_path("h264_in_order.mp4")) + " ! " + bin +
                          " ! " + caps);
      ASSERT_EQ(recording.run(), "") << bin << " " << caps;
      EXPECT_EQ(std::ranges::count(recording.factories(), "gpunvdec"), 1);
      EXPECT_TRUE(same_frames(md5s_of(recording.frames), reference_md5s("h264_in_order.mp4")));
      EXPECT_EQ(recording.frames.at(0).in_cuda_memory, caps == kCuda);
    }
  }
}

TEST_F(Links, NotToAStreamThatItCannotDecode) {
  if (gpu_decodes(parsed_clip("h264_444.mp4"))) GTEST_SKIP() << "this GPU decodes H.264 4:4:4";
  const WithoutSoftware machine;
  Recording recording(bare("h264_444.mp4", "h264") + " ! gpunvdec");
  EXPECT_TRUE(recording.run().starts_with("This GPU cannot decode H.264 in 4:4:4 at 8 bits."));
}

}  // namespace
}  // namespace gstgpu::test
