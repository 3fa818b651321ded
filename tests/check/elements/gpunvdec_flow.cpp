// How frames flow through gpunvdec: engines, live input, seeks and QoS.
#include <algorithm>
#include <random>
#include <semaphore>

#include "decoder_harness.h"
#include "support/without_software.h"

namespace gstgpu::test {
namespace {

constexpr GstClockTime kFrame = GST_SECOND / 30;

using Engines = GpuTest;

TEST_F(Engines, SeveralDecodeClosedAndOpenGops) {
  for (const char* clip : {"h264.mp4", "h265_open_gop.mp4", "vp9.webm"}) {
    Recording recording(parsed_clip(clip) + " ! gpunvdec name=decoder engines=3");
    ASSERT_EQ(recording.run(), "");
    EXPECT_GT(recording.statistic("peak-decoders"), 1U) << clip;
    EXPECT_LE(recording.statistic("peak-decoders"), 3U) << clip;
    EXPECT_TRUE(same_frames(md5s_of(recording.frames), reference_md5s(clip)));
  }
}

TEST_F(Engines, OpenGopsOfH264AreSplit) {
  Recording recording(parsed_clip("h264_open_gop.mkv") + " ! gpunvdec name=decoder engines=7");
  ASSERT_EQ(recording.run(), "");
  EXPECT_EQ(recording.statistic("segments"), 3U);
  EXPECT_TRUE(same_frames(md5s_of(recording.frames), reference_md5s("h264_open_gop.mkv")));
}

TEST_F(Engines, AStreamWithIntraRefreshRunsOnOne) {
  Recording recording(parsed_clip("wrapped/intra_refresh.mp4") +
                      " ! gpunvdec name=decoder engines=7");
  ASSERT_EQ(recording.run(), "");
  EXPECT_EQ(recording.statistic("segments"), 1U);
  EXPECT_EQ(recording.statistic("peak-decoders"), 1U);
}

TEST_F(Engines, StopWhenDownstreamHasHadEnough) {
  const auto frames =
      record(parsed_clip("h264.mp4") + " ! gpunvdec engines=4 ! identity eos-after=21");
  EXPECT_TRUE(same_frames(md5s_of(frames), slice(reference_md5s("h264.mp4"), 0, 20)));
}

TEST_F(Engines, PlaybackStaysOnOne) {
  Recording recording(parsed_clip("h264.ts") + " ! gpunvdec name=decoder", "sync=true");
  ASSERT_EQ(recording.run(), "");
  EXPECT_EQ(recording.statistic("peak-decoders"), 1U);
}

TEST_F(Engines, MaxMemoryBoundsThem) {
  Recording recording(parsed_clip("h264_audio.mp4") +
                      " ! gpunvdec name=decoder engines=7 max-memory=32 ! identity sleep-time=500");
  ASSERT_EQ(recording.run(), "");
  EXPECT_LE(recording.statistic("peak-memory"), 32U << 20);
  EXPECT_TRUE(same_frames(md5s_of(recording.frames), reference_md5s("h264_audio.mp4")));
}

// The audio queue holds a second and a GOP lasts three, so the demuxer stops within each segment
// until the muxer gets video.
TEST_F(Engines, NeverStarveAMuxer) {
  Pipeline pipeline(
      "filesrc " + location(clip_path("h264_audio.mp4")) +
      " ! qtdemux name=demuxer  matroskamux name=muxer ! fakesink "
      "demuxer.video_0 ! queue ! gpunvdec name=decoder engines=7 ! gpucudaconvert "
      "! video/x-raw,format=I420 ! muxer.video_0  demuxer.audio_0 ! queue ! muxer.audio_0");
  give_context(pipeline.get());
  int frames = 0;
  pipeline.on_buffer("decoder", "src", [&](GstPad*, GstBuffer*) { ++frames; });
  ASSERT_EQ(pipeline.run(30 * GST_SECOND), "");
  EXPECT_EQ(frames, 900);
}

using Live = GpuTest;

TEST_F(Live, EachFrameLeavesBeforeTheNextArrives) {
  for (const char* clip :
       {"h264_in_order.mp4", "h265_in_order.mp4", "vp8.webm", "vp9.webm", "jpeg.avi"}) {
    const CodedStream stream = collect(parsed_clip(clip));
    Harness harness(true);
    for (size_t i = 0; i < stream.buffers.size(); ++i) {
      ASSERT_EQ(harness.push(stream, i), GST_FLOW_OK);
      ASSERT_EQ(gst_harness_buffers_received(harness.get()), i + 1) << clip;
    }
    EXPECT_EQ(gst_harness_query_latency(harness.get()), 0U) << clip;
  }
}

TEST_F(Live, LatencyIsWhatReorderingTakes) {
  for (const char* clip : {"h264.mp4", "h265_open_gop.mp4", "mpeg4.mp4"}) {
    const CodedStream stream = collect(parsed_clip(clip));
    Harness harness(true);
    size_t max_held = 0;
    for (size_t i = 0; i < stream.buffers.size(); ++i) {
      ASSERT_EQ(harness.push(stream, i), GST_FLOW_OK);
      max_held = std::max(max_held, i + 1 - gst_harness_buffers_received(harness.get()));
    }
    EXPECT_GT(max_held, 0U);
    // A demuxer's frame rate is an average.
    EXPECT_NEAR(static_cast<double>(gst_harness_query_latency(harness.get())) / kFrame, max_held,
                0.1)
        << clip;
  }
}

using Flow = GpuTest;

TEST_F(Flow, AChangeOfCodecLosesNoFrame) {
  Harness harness(false);
  Md5s expected;
  for (const char* clip : {"h264.ts", "vp9.webm", "h265.mp4"}) {
    const CodedStream stream = collect(parsed_clip(clip));
    ASSERT_EQ(harness.push_all(stream), GST_FLOW_OK);
    std::ranges::copy(reference_md5s(clip), std::back_inserter(expected));
  }
  EXPECT_TRUE(same_frames(harness.finish(), expected));
}

TEST_F(Flow, LateFramesAreDroppedAndTheRestAreExact) {
  const CodedStream stream = collect(parsed_clip("h264_in_order.mp4"));
  Harness harness(false, "gpunvdec engines=3");
  // A new segment forgets earlier reports.
  ASSERT_EQ(harness.push(stream, 0), GST_FLOW_OK);
  gst_buffer_unref(gst_harness_pull(harness.get()));
  gst_harness_push_upstream_event(
      harness.get(), gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 1, 0, 40 * kFrame + kFrame / 2));
  ASSERT_EQ(harness.push_all(stream, 1), GST_FLOW_OK);
  // Frame 40 is half late, which GStreamer 1.24 counts as late and 1.28 does not.
  const Md5s sums = harness.finish();
  EXPECT_TRUE(same_frames(
      sums, slice(reference_md5s("h264_in_order.mp4"), sums.size() == 19 ? 41 : 40, 60)));
}

TEST_F(Flow, StopsAtAnyMoment) {
  std::mt19937 random(1);
  Recording recording("filesrc " + location(clip_path("h265_changing.h265")) +
                      " ! h265parse ! gpunvdec engines=4");
  for (int round = 0; round < 6; ++round) {
    ASSERT_TRUE(recording.set_state(round % 2 ? GST_STATE_PAUSED : GST_STATE_PLAYING));
    g_usleep(random() % 60000);
    ASSERT_TRUE(recording.set_state(GST_STATE_NULL));
  }
}

class Seeks : public GpuTest, public testing::WithParamInterface<const char*> {
 protected:
  static std::string description() {
    const std::string clip = GetParam();
    return "filesrc " + location(clip_path(clip)) +
           (clip.ends_with("mp4") ? " ! qtdemux" : " ! matroskademux") + " ! gpunvdec engines=4";
  }

  // Seeks to the middle of frames, as containers round times.
  static Md5s play(Recording& recording, double rate, size_t first, size_t last) {
    EXPECT_TRUE(recording.set_state(GST_STATE_PAUSED));
    size_t stale = 0;
    const PadRef pad(gst_element_get_static_pad(recording.element("sink").get(), "sink"));
    std::pair<Recording*, size_t*> state{&recording, &stale};
    const gulong probe = gst_pad_add_probe(
        pad.get(), GST_PAD_PROBE_TYPE_EVENT_FLUSH,
        [](GstPad*, GstPadProbeInfo* info, gpointer data) {
          const auto [flushed, count] = *static_cast<decltype(state)*>(data);
          if (GST_PAD_PROBE_INFO_EVENT(info)->type == GST_EVENT_FLUSH_STOP)
            *count = flushed->frames.size();
          return GST_PAD_PROBE_OK;
        },
        &state, nullptr);
    const auto middle = [](size_t frame) {
      return static_cast<gint64>(frame * kFrame + kFrame / 2);
    };
    EXPECT_TRUE(
        gst_element_seek(recording.get(), rate, GST_FORMAT_TIME,
                         static_cast<GstSeekFlags>(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE),
                         GST_SEEK_TYPE_SET, middle(first), GST_SEEK_TYPE_SET, middle(last)));
    EXPECT_EQ(recording.run(), "");
    gst_pad_remove_probe(pad.get(), probe);
    return slice(md5s_of(recording.frames), stale, recording.frames.size());
  }
};

// The first seek flushes decoders that are running ahead; the others come after the end of the
// stream.
TEST_P(Seeks, MatchALinearDecode) {
  const Md5s reference = reference_md5s(GetParam());
  Recording recording(description());
  for (const auto& [first, last] :
       {std::pair<size_t, size_t>{45, 110}, {0, 20}, {61, 62}, {95, 119}}) {
    EXPECT_TRUE(same_frames(play(recording, 1, first, last), slice(reference, first, last + 1)))
        << first;
  }
}

INSTANTIATE_TEST_SUITE_P(Generated, Seeks,
                         testing::Values("h264.mp4", "h265_open_gop.mp4", "vp9.webm"),
                         [](const auto& info) { return identifier(info.param); });

class Rewinds : public Seeks {};

TEST_P(Rewinds, InReverseOrder) {
  Md5s expected = slice(reference_md5s(GetParam()), 0, 101);
  std::ranges::reverse(expected);
  Recording recording(description());
  EXPECT_TRUE(same_frames(play(recording, -1, 0, 100), expected));
}

INSTANTIATE_TEST_SUITE_P(Generated, Rewinds, testing::Values("h264.mp4"),
                         [](const auto& info) { return identifier(info.param); });

CodedStream stream_of(const char* caps, const std::vector<Bytes>& frames) {
  CodedStream stream;
  stream.caps.assign(frames.size(), CapsRef(gst_caps_from_string(caps)));
  for (const Bytes& bytes : frames)
    stream.buffers.emplace_back(gst_buffer_new_memdup(bytes.data(), bytes.size()));
  return stream;
}

// The first frame carries the segment, which a flush takes from it. The criticals of a frame that
// then leaves without one are fatal here.
TEST_F(Flow, AFlushWhileTheFirstFrameIsLeaving) {
  const CodedStream stream = collect(parsed_clip("vp9.webm"));
  std::counting_semaphore<> negotiating(0);
  Harness harness(false);
  const auto linger = [](GstPad*, GstPadProbeInfo* info, gpointer semaphore) {
    if (GST_QUERY_TYPE(GST_PAD_PROBE_INFO_QUERY(info)) != GST_QUERY_ALLOCATION)
      return GST_PAD_PROBE_OK;
    static_cast<std::counting_semaphore<>*>(semaphore)->release();
    g_usleep(100'000);
    return GST_PAD_PROBE_REMOVE;
  };
  gst_pad_add_probe(
      GST_PAD_PEER(harness.get()->sinkpad),
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL),
      linger, &negotiating, nullptr);
  ASSERT_EQ(harness.push(stream, 0), GST_FLOW_OK);
  ASSERT_TRUE(negotiating.try_acquire_for(std::chrono::minutes(1)));

  gst_harness_push_event(harness.get(), gst_event_new_flush_start());
  gst_harness_push_event(harness.get(), gst_event_new_flush_stop(TRUE));
  while (const BufferRef early{gst_harness_try_pull(harness.get())}) continue;
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness.get(), gst_event_new_segment(&segment));
  ASSERT_EQ(harness.push_all(stream), GST_FLOW_OK);
  EXPECT_TRUE(same_frames(harness.finish(), reference_md5s("vp9.webm")));
}

// As with spatial layers, one buffer holds a small key frame and larger pictures. Only the last is
// shown.
TEST_F(Flow, AVp9SuperframeThatGrows) {
  constexpr size_t kJoined = 7;
  const auto coded = read_clip("vp9_growing.ivf");
  std::vector<Bytes> frames(1);
  constexpr uint8_t kMarker = 0xC0 | 3 << 3 | (kJoined - 1);  // sizes of four bytes
  Bytes index = {kMarker};
  for (size_t i = 0; i < 12; ++i) {
    if (i >= kJoined) frames.emplace_back();
    append(frames.back(), coded[i]->data);
    for (int byte = 0; i < kJoined && byte < 4; ++byte)
      index.push_back(coded[i]->data.size() >> 8 * byte);
  }
  index.push_back(kMarker);
  append(frames[0], index);
  Harness harness(false);
  ASSERT_EQ(harness.push_all(stream_of("video/x-vp9", frames)), GST_FLOW_OK);
  EXPECT_TRUE(
      same_frames(harness.finish(), slice(reference_md5s("vp9_growing.ivf"), kJoined - 1, 12)));
}

TEST_F(Flow, AdjustmentsOfVp8DoNotReachALaterKeyFrameOrStream) {
  const WithoutSoftware hardware_only;
  const auto play = [](const std::vector<std::string>& clips) {
    std::vector<Bytes> frames;
    Md5s expected;
    for (const std::string& clip : clips) {
      for (const BufferRef& buffer : collect(parsed_clip(clip)).buffers)
        append(frames.emplace_back(), MappedBuffer(buffer.get()).bytes());
      std::ranges::copy(reference_md5s(clip), std::back_inserter(expected));
    }
    Harness harness(false, "gpunvdec engines=1");
    ASSERT_EQ(harness.push_all(stream_of("video/x-vp8", frames)), GST_FLOW_OK);
    EXPECT_TRUE(same_frames(harness.finish(), expected));
  };
  play({"vp8_two_regions.webm", "vp8_one_region.webm", "vp8_two_regions.webm"});
  play({"vp8_one_region.webm"});
  play({"vp8_hidden.webm", "vp8_webp.ivf", "vp8_hidden.webm"});
  play({"vp8_webp.ivf"});
}

TEST_F(Flow, OneParameterSetThatClaimsAnUnsupportedSize) {
  // The real parser announces that size, and the GOP then goes to software.
  if (!simulated() && !has_element("avdec_h265"))
    GTEST_SKIP() << "needs a software decoder for H.265";
  const auto coded = read_clip("h265_open_gop.mp4");
  const auto tiny = read_clip("h265_tiny.h265").at(0)->headers;
  std::vector<Bytes> frames;
  int cra_count = 0;
  for (const auto& frame : coded) {
    const bool cra = frame->role == Role::Cra;
    frames.push_back(!cra ? Bytes() : ++cra_count == 2 ? *tiny : *frame->headers);
    append(frames.back(), frame->data);
  }
  for (const char* description : {"gpunvdec engines=1", "gpunvdec engines=4"}) {
    Harness harness(false, description);
    ASSERT_EQ(
        harness.push_all(stream_of("video/x-h265,stream-format=byte-stream,alignment=au", frames)),
        GST_FLOW_OK);
    const Md5s sums = harness.finish();
    ASSERT_GE(sums.size(), 210U);
    EXPECT_TRUE(same_frames(slice(sums, sums.size() - 210, sums.size()),
                            slice(reference_md5s("h265_open_gop.mp4"), 90, 300)));
  }
}

using Seeking = GpuTest;

TEST_F(Seeking, AtTheEndOfTheStreamIsNoError) {
  Recording playing("filesrc " + location(clip_path("h264_open_gop.mkv")) +
                    " ! matroskademux ! h264parse ! gpunvdec");
  ASSERT_TRUE(playing.set_state(GST_STATE_PAUSED));
  // Some of these flushes meet the decoder while it drains, before its first frame has come out.
  for (gulong round = 0; round < 60; ++round) {
    gst_element_seek_simple(playing.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                            2900 * GST_MSECOND);
    g_usleep(100 * round);
  }
  EXPECT_EQ(playing.run(), "");
}

}  // namespace
}  // namespace gstgpu::test
