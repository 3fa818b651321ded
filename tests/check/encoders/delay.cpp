// Tests gpucudaenc's automatic B-frames and lookahead, in pipelines that a delay could stall.
#include "conformance.h"
#include "support/hidden_elements.h"

namespace gstgpu::test {
namespace {

// Returns the frames at 30 a second that the encoder adds to the minimum latency.
size_t reported_delay(const EncoderRun& run) {
  const QueryRef query(gst_query_new_latency());
  EXPECT_TRUE(
      gst_pad_query(PadRef(gst_element_get_static_pad(run.encoder(), "src")).get(), query.get()));
  GstClockTime min = 0;
  gst_query_parse_latency(query.get(), nullptr, &min, nullptr);
  return min / (GST_SECOND / 30);
}

class CudaDelay : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    static const std::string error = EncoderRun("gpucudaenc name=encoder").encode(1);
    if (!error.empty()) GTEST_SKIP() << "gpucudaenc cannot encode here. " << error;
  }

  static constexpr const char* kSmall = "format=NV12,width=64,height=48,framerate=";

  static std::string subject(const std::string& properties = "") {
    return GetParam() + (" name=encoder preset=p1 " + properties);
  }

  static std::string source(int frames, int fps, const std::string& properties = "") {
    return "videotestsrc pattern=ball num-buffers=" + std::to_string(frames) + " " + properties +
           " ! video/x-raw," + kSmall + std::to_string(fps) + "/1";
  }

  // Plays the pipeline, and returns the most by which a PTS of the encoder lies after its DTS.
  static GstClockTimeDiff reordering_in(const std::string& description, int frames) {
    GstClockTimeDiff most = 0;
    int count = 0;
    Pipeline pipeline(description);
    share_context(pipeline.get());
    pipeline.on_buffer("encoder", "src", [&](GstPad*, GstBuffer* buffer) {
      most = std::max(most, GST_CLOCK_DIFF(buffer->dts, buffer->pts));
      ++count;
    });
    EXPECT_EQ(pipeline.run(15 * GST_SECOND), "") << description;
    // A live compositor may add a frame.
    EXPECT_GE(count, frames) << description;
    return most;
  }

 private:
  // This leaves gpuenc no encoder that it prefers to gpucudaenc.
  const HiddenElements hidden_{[](std::string_view name) {
    return name == "gpunvenc" || name == "gpuvkenc" || name == "gpud3d12enc" ||
           (name.ends_with("enc") && (name.starts_with("nv") || name.starts_with("va")));
  }};
};

TEST_P(CudaDelay, IsAutomaticByDefault) {
  const EncoderRun run(subject());
  const auto values = [&] {
    std::pair<guint, guint> both;
    g_object_get(run.encoder(), "b-frames", &both.first, "lookahead", &both.second, nullptr);
    return both;
  };
  EXPECT_EQ(values(), std::pair(G_MAXUINT, G_MAXUINT));
  run.set("b-frames", "2");
  run.set("lookahead", "5");
  EXPECT_EQ(values(), std::pair(2U, 5U));
  run.set("b-frames", "-1");
  run.set("lookahead", "-1");
  EXPECT_EQ(values(), std::pair(G_MAXUINT, G_MAXUINT));
}

TEST_P(CudaDelay, NeedsNoMoreInputThanItsLatencySays) {
  for (const auto& [properties, is_live, expected] : {std::tuple{"", false, 20U},
                                                      {"", true, 0U},
                                                      {"b-frames=0", false, 0U},
                                                      {"tune=low-latency", false, 0U},
                                                      {"b-frames=3", true, 3U},
                                                      {"b-frames=0 lookahead=4", true, 4U}}) {
    SCOPED_TRACE(properties + std::string(is_live ? ", live" : ""));
    EncoderRun run(subject(properties));
    run.set_live(is_live);
    ASSERT_TRUE(run.start(kSmall + std::string("30/1")));
    ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
    // A bin passes a latency on only if the input is live. The encoder does not ask again.
    run.set_live(true);
    const size_t delay = reported_delay(run);
    EXPECT_EQ(delay, expected);
    for (size_t frames = 1; frames < 32; ++frames) {
      ASSERT_TRUE(run.wait_for_outputs(frames - std::min(frames, delay))) << frames;
      ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
    }
    ASSERT_EQ(run.finish(), "");
    EXPECT_EQ(run.warnings(), "");
    EXPECT_TRUE(decodable_in_time(run));
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 32), 25));
  }
}

TEST_P(CudaDelay, FindsALiveSourceBehindOtherElements) {
  for (const std::string between : {"queue", "compositor ! video/x-raw,format=NV12",
                                    "x264enc tune=zerolatency ! rtph264pay ! rtpjitterbuffer "
                                    "latency=20 ! rtph264depay ! decodebin"}) {
    const std::string rest = " ! " + between + " ! " + subject() + " ! fakesink";
    EXPECT_EQ(reordering_in(source(5, 30, "is-live=true") + rest, 5), 0) << between;
  }
  EXPECT_GT(reordering_in(source(9, 30) + " ! compositor ! video/x-raw,format=NV12 ! " + subject() +
                              " ! fakesink",
                          9),
            0);
}

// One thread feeds both tracks, as a demuxer's does, so a full audio queue stops the video too.
TEST_P(CudaDelay, DoesNotStallAMuxerWithAudio) {
  if (!ObjectRef<GstElementFactory>(gst_element_factory_find("avenc_aac")))
    GTEST_SKIP() << "needs gst-libav";
  for (const int fps : {5, 8, 12, 24, 30}) {
    const TemporaryFile file;
    const int frames = 3 * fps;
    ASSERT_EQ(
        Pipeline(
            source(frames, fps) +
            " ! videoconvert ! video/x-raw,format=I420 ! queue ! matroskamux name=mux ! filesink " +
            location(file.path) +
            " audiotestsrc num-buffers=130 ! audioconvert ! avenc_aac ! queue ! mux.")
            .run(),
        "");
    for (const std::string muxer : {"mp4mux", "matroskamux", "mpegtsmux"}) {
      const GstClockTimeDiff reordering =
          reordering_in("filesrc " + location(file.path) + " ! matroskademux name=in " + muxer +
                            " name=mux ! fakesink in.video_0 ! queue ! " + subject() +
                            " ! mux. in.audio_0 ! queue ! aacparse ! mux.",
                        frames);
      EXPECT_EQ(reordering > 0, fps > 12) << fps;
    }
  }
}

// The input's B-frames make the demuxer and the decoder hold video back too.
TEST_P(CudaDelay, DoesNotStallATranscodeWithAudio) {
  if (!ObjectRef<GstElementFactory>(gst_element_factory_find("avenc_aac")))
    GTEST_SKIP() << "needs gst-libav";
  for (const std::string maker : {"x264enc b-adapt=false bframes=3", "gpucudaenc preset=p1"}) {
    for (const int fps : {12, 24, 25, 30, 60}) {
      const TemporaryFile file;
      const int frames = 5 * fps / 2;
      ASSERT_EQ(Pipeline(source(frames, fps) + " ! " + maker + " ! mp4mux name=mux ! filesink " +
                         location(file.path) +
                         " audiotestsrc num-buffers=110 ! audioconvert ! avenc_aac ! mux.")
                    .run(),
                "");
      for (const auto& [decoder, muxer] : {std::pair{"gpunvdec", "mp4mux"},
                                           {"gpunvdec", "mpegtsmux"},
                                           {"avdec_h264 max-threads=6", "mp4mux"}}) {
        // That decoder's threads alone take half of the queue at this rate.
        if (fps == 12 && decoder[0] == 'a') continue;
        const GstClockTimeDiff reordering =
            reordering_in("filesrc " + location(file.path) + " ! qtdemux name=in " + muxer +
                              " name=mux ! fakesink in.video_0 ! queue ! h264parse ! " + decoder +
                              " ! " + subject() + " ! mux. in.audio_0 ! queue ! aacparse ! mux.",
                          frames);
        EXPECT_TRUE(reordering > 0 || fps == 12) << maker << " " << decoder << " " << fps;
      }
    }
  }
}

// The queue before the other sink is full after 4 frames of 1080p, or 2 if they are RGBA. gpuenc
// also makes the source renegotiate, which blocks the tee after one.
TEST_P(CudaDelay, LetsAnotherBranchOfATeePreroll) {
  for (const std::string input :
       {"format=NV12,width=1920,height=1080", "format=RGBA,width=1920,height=1080",
        "format=NV12,width=64,height=48"}) {
    reordering_in("videotestsrc pattern=black num-buffers=40 ! video/x-raw,framerate=30/1," +
                      input +
                      " ! tee name=tee ! queue ! fakesink tee. ! queue ! videoconvertscale "
                      "method=nearest-neighbour ! video/x-raw," +
                      kSmall + "30/1 ! " + subject() + " ! mp4mux ! fakesink",
                  40);
  }
}

TEST_P(CudaDelay, HoldsNoFrameForASecondWhenFramesAreSparse) {
  EncoderRun run(subject());
  run.set_live(false);
  ASSERT_TRUE(run.start(kSmall + std::string("30/1")));
  for (size_t frames = 1; frames <= 12; ++frames) {
    BufferRef frame = run.next_frame();
    frame->pts = frames * GST_SECOND / 4;
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
    ASSERT_TRUE(run.wait_for_outputs(frames - std::min<size_t>(frames, 3))) << frames;
  }
  BufferRef last = run.next_frame();
  last->pts = 4 * GST_SECOND;
  ASSERT_EQ(run.push(std::move(last)), GST_FLOW_OK);
  run.send(gst_event_new_gap(5 * GST_SECOND, GST_SECOND));
  ASSERT_TRUE(run.wait_for_outputs(13));
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(decodable_in_time(run));
  EXPECT_EQ(run.statistic("key-frames"), 1);
}

TEST_P(CudaDelay, KeepsTheTimesOfAFileAfterATee) {
  for (const std::string muxer : {"mp4mux", "matroskamux"}) {
    const TemporaryFile file;
    reordering_in(source(30, 25) + " ! tee name=tee ! queue ! fakesink tee. ! queue ! " +
                      subject() + " ! " + muxer + " ! filesink " + location(file.path),
                  30);
    const Played played = play_file(file.path);
    ASSERT_EQ(played.frames.size(), 30U);
    for (int64_t number = 0; const auto& frame : played.frames)
      EXPECT_EQ(frame->pts, number++ * 40 * GST_MSECOND) << muxer;
  }
}

TEST_P(CudaDelay, PrerollsAgainAfterASeek) {
  Pipeline pipeline(
      "videotestsrc pattern=black ! video/x-raw,format=NV12,width=1920,height=1080,framerate=30/1"
      " ! tee name=tee ! queue ! fakesink tee. ! queue ! videoscale method=nearest-neighbour"
      " ! video/x-raw,width=64,height=48 ! " +
      subject() + " ! fakesink");
  share_context(pipeline.get());
  const auto prerolls = [&] {
    return gst_element_get_state(pipeline.get(), nullptr, nullptr, 15 * GST_SECOND) ==
           GST_STATE_CHANGE_SUCCESS;
  };
  gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  ASSERT_TRUE(prerolls());
  ASSERT_TRUE(
      gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SECOND));
  EXPECT_TRUE(prerolls());
}

TEST_P(CudaDelay, KeepsTheOrderOfReversePlayback) {
  EncoderRun run(subject());
  run.set_live(false);
  ASSERT_TRUE(run.start(kSmall + std::string("30/1")));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.rate = -1;
  segment.stop = GST_SECOND;
  run.send(gst_event_new_segment(&segment));
  for (int number = 29; number >= 0; --number) {
    BufferRef frame = run.next_frame();
    frame->pts = number * GST_SECOND / 30;
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(run.warnings(), "");
  EXPECT_TRUE(decodable_in_time(run));
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 30), 25));
}

INSTANTIATE_TEST_SUITE_P(, CudaDelay, testing::Values("gpucudaenc", "gpuenc"),
                         [](const auto& test) { return test.param; });

TEST(GpuEncDelay, LeavesNvencItsDefaultsAndPassesALookaheadOn) {
  if (!on_full_simulated_nvenc()) GTEST_SKIP() << "needs the simulated NVENC";
  for (const auto& [properties, expected] : {std::pair{"", 0U}, {"lookahead=4", 4U}}) {
    EncoderRun run(std::string("gpuenc name=encoder ") + properties);
    run.set_live(false);
    ASSERT_EQ(run.encode(8), "");
    EXPECT_EQ(std::ranges::count(run.factories(), "gpunvenc"), 1);
    EXPECT_EQ(run.warnings(), "");
    EXPECT_EQ(play(run.output()).types(), "KPPPPPPP");
    run.set_live(true);
    EXPECT_EQ(reported_delay(run), expected);
  }
}

}  // namespace
}  // namespace gstgpu::test
