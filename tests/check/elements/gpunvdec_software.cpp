// Software takes over inside gpunvdec where the GPU cannot decode, or would decode wrongly.
#include <algorithm>

#include "decoder_harness.h"
#include "memory_hog.h"
#include "support/shell.h"
#include "support/without_software.h"

namespace gstgpu::test {
namespace {

uint64_t software_frames_of(GstElement* decoder) {
  GstStructure* stats = nullptr;
  g_object_get(decoder, "stats", &stats, nullptr);
  guint64 frames = 0;
  EXPECT_TRUE(gst_structure_get_uint64(StructurePtr(stats).get(), "software-frames", &frames));
  return frames;
}

std::string file_source(const std::string& clip) {
  return "filesrc " + location(clip_path(clip));
}

// Joins streams under the first caps, as a container does whose video changes on the way.
CodedStream joined_under_first_caps(const std::vector<CodedStream>& parts) {
  CodedStream all;
  for (const CodedStream& part : parts) {
    for (const BufferRef& buffer : part.buffers) {
      all.buffers.emplace_back(gst_buffer_copy(buffer.get()));
      GST_BUFFER_PTS(all.buffers.back().get()) = all.caps.size() * GST_SECOND;
      all.caps.push_back(parts[0].caps[0]);
    }
  }
  return all;
}

CodedStream shrinking_vp9() {
  const CodedStream large = collect(parsed_clip("vp9.webm"));
  return joined_under_first_caps({large, collect(parsed_clip("vp9_tiny.webm")), large});
}

Md5s shrinking_vp9_reference() {
  Md5s all;
  for (const char* clip : {"vp9.webm", "vp9_tiny.webm", "vp9.webm"})
    std::ranges::copy(reference_md5s(clip), std::back_inserter(all));
  return all;
}

class Software : public GpuTest {
 protected:
  void SetUp() override {
    for (const char* decoder : {"avdec_h264", "avdec_h265", "avdec_mpeg4", "vp9dec", "jpegdec"}) {
      if (!has_element(decoder)) GTEST_SKIP() << "needs gst-libav, and the vpx and jpeg plugins";
    }
    GpuTest::SetUp();
  }
};

TEST_F(Software, TakesOverMidwayUnderEveryBin) {
  for (const char* clip : {"h264_deepening.h264", "h265_shrinking.h265"}) {
    for (const std::string bin : {"decodebin", "decodebin3"}) {
      for (const std::string caps : {kCuda, "video/x-raw"}) {
        SCOPED_TRACE(clip + (" " + bin) + " " + caps);
        const auto frames = record(file_source(clip) + " ! " + bin + " ! " + caps);
        EXPECT_TRUE(same_frames(md5s_of(frames), reference_md5s(clip)));
        for (size_t i = 0; i < frames.size(); ++i) {
          EXPECT_EQ(frames[i].in_cuda_memory, caps == kCuda);
          EXPECT_NEAR(frames[i].pts, gst_util_uint64_scale(i, GST_SECOND, 30), GST_MSECOND);
        }
      }
    }
    Pipeline player("playbin3 video-sink=\"fakesink name=screen\" uri=" +
                    take_string(gst_filename_to_uri(clip_path(clip).c_str(), nullptr)));
    ElementRef screen;
    g_object_get(player.get(), "video-sink", screen.out(), nullptr);
    g_object_set(screen.get(), "signal-handoffs", TRUE, nullptr);
    Md5s sums;
    const auto keep = +[](GstElement*, GstBuffer* buffer, GstPad* pad, Md5s* all) {
      all->push_back(md5_of(raw_frame(pad, buffer).bytes));
    };
    g_signal_connect(screen.get(), "handoff", G_CALLBACK(keep), &sums);
    ASSERT_EQ(player.run(), "");
    EXPECT_TRUE(same_frames(sums, reference_md5s(clip))) << clip;
  }
}

// Only the driver notices here, since the caps stay the same.
TEST_F(Software, GivesTheStreamBackToTheGpu) {
  const CodedStream h265 = joined_under_first_caps(
      {collect(file_source("h265_shrinking.h265") +
               " ! h265parse ! video/x-h265,stream-format=byte-stream,alignment=au")});
  for (const auto& [stream, reference] : {std::pair{h265, reference_md5s("h265_shrinking.h265")},
                                          {shrinking_vp9(), shrinking_vp9_reference()}}) {
    for (const char* description : {"gpunvdec engines=1", "gpunvdec engines=4"}) {
      Harness harness(false, description);
      ASSERT_EQ(harness.push_all(stream), GST_FLOW_OK);
      EXPECT_TRUE(same_frames(harness.finish(), reference)) << description;
      EXPECT_EQ(software_frames_of(harness.get()->element), 25U) << description;
    }
  }
}

TEST_F(Software, TakesOverVp8WhoseSegmentValueReturnsToZero) {
  // Without its key frame, the second clip goes on from the pictures of the first.
  CodedStream rest = collect(parsed_clip("vp8_one_region.webm"));
  rest.buffers.erase(rest.buffers.begin());
  const CodedStream stream =
      joined_under_first_caps({collect(parsed_clip("vp8_two_regions.webm")), rest});
  Harness libvpx(false, "vp8dec");
  gst_harness_add_propose_allocation_meta(libvpx.get(), GST_VIDEO_META_API_TYPE, nullptr);
  ASSERT_EQ(libvpx.push_all(stream), GST_FLOW_OK);
  Harness harness(false);
  ASSERT_EQ(harness.push_all(stream), GST_FLOW_OK);
  EXPECT_TRUE(same_frames(harness.finish(), libvpx.finish()));
  EXPECT_EQ(software_frames_of(harness.get()->element), rest.buffers.size());
}

TEST_F(Software, AddsNoDelayToLiveInput) {
  const CodedStream stream = collect(parsed_clip("h264_grey.mp4"));
  Harness harness(true);
  for (size_t i = 0; i < stream.buffers.size(); ++i) {
    ASSERT_EQ(harness.push(stream, i), GST_FLOW_OK);
    ASSERT_EQ(gst_harness_buffers_received(harness.get()), i + 1);
  }
  EXPECT_EQ(gst_harness_query_latency(harness.get()), 0U);
}

TEST_F(Software, ForgetsItsFramesAtAFlush) {
  const CodedStream stream = collect(parsed_clip("h264_444.mp4"));
  Harness harness(true);
  for (size_t i = 0; i < 3; ++i) ASSERT_EQ(harness.push(stream, i), GST_FLOW_OK);
  gst_harness_push_event(harness.get(), gst_event_new_flush_start());
  gst_harness_push_event(harness.get(), gst_event_new_flush_stop(TRUE));
  while (const BufferRef early{gst_harness_try_pull(harness.get())}) continue;
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness.get(), gst_event_new_segment(&segment));
  ASSERT_EQ(harness.push_all(stream), GST_FLOW_OK);
  EXPECT_TRUE(same_frames(harness.finish(), reference_md5s("h264_444.mp4")));
}

TEST_F(Software, DecodesGreyVideo) {
  for (const char* clip : {"h264_grey.mp4", "h265_grey.mp4"}) {
    const auto frames = record(file_source(clip) + " ! qtdemux ! gpunvdec ! " + kCuda);
    const Md5s reference = reference_md5s(clip);
    ASSERT_EQ(frames.size(), reference.size()) << clip;
    for (size_t i = 0; i < frames.size(); ++i) {
      EXPECT_EQ(frames[i].info.finfo->format, GST_VIDEO_FORMAT_NV12);
      const ByteSpan all = frames[i].bytes;
      const size_t luma = all.size() * 2 / 3;
      EXPECT_EQ(std::ranges::count(all.subspan(luma), 128), luma / 2);
      // FFmpeg gives H.264 grey chroma planes, and H.265 none.
      EXPECT_TRUE(reference[i] == md5_of(all) || reference[i] == md5_of(all.first(luma))) << clip;
    }
  }
}

TEST_F(Software, DecodesTheMpeg4ToolsThatNvdecGetsWrong) {
  for (const char* clip : {"mpeg4_partitioned.mp4", "mpeg4_interlaced.mp4", "mpeg4.mp4"}) {
    Recording recording(parsed_clip(clip) + " ! gpunvdec name=decoder");
    ASSERT_EQ(recording.run(), "");
    EXPECT_TRUE(same_frames(md5s_of(recording.frames), reference_md5s(clip))) << clip;
    EXPECT_EQ(recording.statistic("software-frames"), recording.frames.size()) << clip;
  }
  Recording plain(parsed_clip("mpeg4_simple.mp4") + " ! gpunvdec name=decoder");
  ASSERT_EQ(plain.run(), "");
  EXPECT_EQ(plain.statistic("software-frames"), 0U);
}

CodedStream jpeg_images(const std::string& pattern, const std::string& format, int height) {
  return collect("videotestsrc num-buffers=1 pattern=" + pattern + " ! video/x-raw,format=" +
                 format + ",width=176,height=" + std::to_string(height) + " ! jpegenc ! jpegparse");
}

TEST_F(Software, DecodesTheJpegVariantsOfASlideShow) {
  const CodedStream usual = jpeg_images("smpte", "I420", 144);
  Harness harness(false);
  for (const char* format : {"I420", "Y41B", "I420", "Y41B", "I420"}) {
    const CodedStream slide = joined_under_first_caps({usual, jpeg_images("smpte", format, 144)});
    ASSERT_EQ(harness.push(slide, 1), GST_FLOW_OK);
  }
  EXPECT_EQ(harness.finish().size(), 5U);
  EXPECT_EQ(software_frames_of(harness.get()->element), 2U);
}

TEST_F(Software, WeavesTheFieldsOfInterlacedJpeg) {
  CodedStream stream = jpeg_images("white", "I420", 72);
  stream.buffers[0] = BufferRef(gst_buffer_append(
      stream.buffers[0].release(), jpeg_images("black", "I420", 72).buffers[0].release()));
  stream.caps[0] = CapsRef(gst_caps_from_string("image/jpeg,width=176,height=144,framerate=25/1"));
  Harness harness(true);
  ASSERT_EQ(harness.push(stream, 0), GST_FLOW_OK);
  const BufferRef buffer(gst_harness_try_pull(harness.get()));
  ASSERT_TRUE(buffer);
  const RawFrame frame = raw_frame(harness.get()->sinkpad, buffer.get());
  ASSERT_EQ(frame.info.height, 144);
  EXPECT_TRUE(GST_VIDEO_INFO_IS_INTERLACED(&frame.info));
  EXPECT_TRUE(frame.flags & GST_VIDEO_BUFFER_FLAG_INTERLACED);
  EXPECT_TRUE(frame.flags & GST_VIDEO_BUFFER_FLAG_TFF);
  for (size_t row = 0; row < 144; ++row) EXPECT_EQ(frame.bytes[row * 176] > 128, row % 2 == 0);
}

TEST_F(Software, DecodesAStillPictureWithoutLoadingTheDriver) {
  const std::string file = testing::TempDir() + "still.jpg";
  ASSERT_EQ(Pipeline("videotestsrc num-buffers=1 ! video/x-raw,format=I420 ! jpegenc ! filesink " +
                     location(file))
                .run(),
            "");
  // The dynamic loader lists each library that it starts.
  const auto [succeeded, log] =
      run_shell("GST_REGISTRY_UPDATE=no LD_DEBUG=files gst-launch-1.0 -v filesrc " +
                in_quotes("location=" + file) + " ! jpegparse ! gpunvdec ! fakesink");
  EXPECT_TRUE(succeeded);
  EXPECT_TRUE(says(log, "libgstjpeg.so"));
  EXPECT_EQ(log.find("libcuda.so"), std::string::npos);

  const auto frames = record("filesrc " + location(file) + " ! jpegparse ! gpunvdec ! " + kCuda);
  ASSERT_EQ(frames.size(), 1U);
  EXPECT_TRUE(frames[0].in_cuda_memory);
  EXPECT_EQ(frames[0].bytes, record("filesrc " + location(file) + " ! jpegdec").at(0).bytes);
}

// With the shared context there is no room for a decoder, and without it none for a context.
TEST_F(Software, TakesOverFromAFullGpu) {
  const CodedStream vp9 = shrinking_vp9();
  const MemoryHog hog;
  for (const bool has_context : {true, false}) {
    for (const char* clip : {"h264.ts", "h265_open_gop.mp4", "h264_changing.h264", "vp9.webm"}) {
      std::vector<RawFrame> frames;
      Pipeline pipeline(file_source(clip) + " ! decodebin ! fakesink name=sink");
      if (has_context) give_context(pipeline.get());
      pipeline.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* buffer) {
        frames.push_back(raw_frame(pad, buffer));
      });
      ASSERT_EQ(pipeline.run(), "") << clip;
      EXPECT_TRUE(same_frames(md5s_of(frames), reference_md5s(clip))) << clip;
    }
  }
  Harness harness(false);
  ASSERT_EQ(harness.push_all(vp9), GST_FLOW_OK);
  EXPECT_TRUE(same_frames(harness.finish(), shrinking_vp9_reference()));
  EXPECT_TRUE(says(Recording(parsed_clip("h264.ts") + " ! gpunvdec ! " + kCuda).run(),
                   "Out of GPU memory"));
}

// The harness keeps every frame, so each needs new memory. The cuts lie around a key frame, where
// pictures that wait for output refer to the GOP before it.
TEST_F(Software, TakesOverWhenTheGpuFillsUpMidway) {
  for (const char* clip : {"h264.ts", "h264_open_gop.mkv", "h265_open_gop.mp4", "vp9.webm"}) {
    const CodedStream stream = collect(parsed_clip(clip));
    for (const size_t cut : {27, 29, 30, 32}) {
      Harness harness(true);
      gst_harness_set_sink_caps_str(harness.get(), (kCuda + std::string("; video/x-raw")).c_str());
      for (size_t i = 0; i < cut; ++i) ASSERT_EQ(harness.push(stream, i), GST_FLOW_OK);
      {
        const MemoryHog hog;
        ASSERT_EQ(harness.push_all(stream, cut), GST_FLOW_OK);
      }
      EXPECT_TRUE(same_frames(harness.finish(), reference_md5s(clip))) << clip << " " << cut;
      EXPECT_GT(software_frames_of(harness.get()->element), 0U);
    }
  }
}

using NoSoftware = GpuTest;

TEST_F(NoSoftware, TheErrorNamesTheFormatAndThePackage) {
  const WithoutSoftware machine;
  for (const auto& [source, format, package] :
       {std::tuple{file_source("h265_shrinking.h265") + " ! decodebin", "96x64", "gst-libav"},
        {file_source("mpeg4_partitioned.mp4") + " ! decodebin", "MPEG-4 with data partitioning",
         "gst-libav"},
        {file_source("vp9_tiny.webm") + " ! matroskademux ! gpunvdec", "VP9",
         "gst-plugins-good"}}) {
    const std::string error = Recording(source).run();
    EXPECT_TRUE(says(error, format));
    EXPECT_TRUE(says(error, std::string("install ") + package));
  }
}

// DivX packs a B-frame into the buffer of the P-frame before it.
TEST_F(NoSoftware, TheSecondPictureOfABufferIsTimedAndClipped) {
  const WithoutSoftware machine;
  const CodedStream single = collect(parsed_clip("mpeg4_simple.mp4"));
  constexpr GstClockTime kFrame = GST_SECOND / 25;
  CodedStream packed;
  for (size_t i = 0; i < single.buffers.size(); i += 2) {
    GstBuffer* both = gst_buffer_append(single.buffers[i].copy(), single.buffers[i + 1].copy());
    GST_BUFFER_PTS(both) = GST_BUFFER_DTS(both) = i * kFrame;
    GST_BUFFER_DURATION(both) = kFrame;
    packed.buffers.emplace_back(both);
    packed.caps.push_back(single.caps[i]);
  }
  Harness harness(false);
  gst_harness_set_src_caps(harness.get(), packed.caps[0].copy());
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 3 * kFrame;
  segment.stop = 9 * kFrame;
  gst_harness_push_event(harness.get(), gst_event_new_segment(&segment));
  for (const BufferRef& buffer : packed.buffers) gst_harness_push(harness.get(), buffer.copy());
  gst_harness_push_event(harness.get(), gst_event_new_eos());
  std::vector<GstClockTime> frames;
  while (const BufferRef buffer{gst_harness_try_pull(harness.get())})
    frames.push_back(GST_BUFFER_PTS(buffer.get()) / kFrame);
  EXPECT_EQ(frames, (std::vector<GstClockTime>{3, 4, 5, 6, 7, 8}));
}

}  // namespace
}  // namespace gstgpu::test
