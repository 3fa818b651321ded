// Tests timestamps, events and changes while playing, for every encoder.
#include <future>
#include <random>

#include "conformance.h"

namespace gstgpu::test {
namespace {

constexpr GstClockTime kFrame = GST_SECOND / 30;

std::pair<GstClockTime, GstClockTime> latency_of(const EncoderRun& run) {
  gst_pad_set_query_function(run.feeder(), [](GstPad*, GstObject*, GstQuery* query) -> gboolean {
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return FALSE;
    gst_query_set_latency(query, TRUE, 0, 0);
    return TRUE;
  });
  const QueryRef query(gst_query_new_latency());
  EXPECT_TRUE(gst_element_query(run.encoder(), query.get()));
  GstClockTime min = 0;
  GstClockTime max = 0;
  gst_query_parse_latency(query.get(), nullptr, &min, &max);
  return {min, max};
}

std::vector<GstClockTimeDiff> shown_times(const EncoderRun& run) {
  std::vector<GstClockTimeDiff> times;
  for (const auto& [dts, pts] : run.dts_and_pts()) times.push_back(pts);
  std::ranges::sort(times);
  return times;
}

CodedStream from_buffer(CodedStream stream, size_t first) {
  stream.caps.erase(stream.caps.begin(), stream.caps.begin() + static_cast<ptrdiff_t>(first));
  stream.buffers.erase(stream.buffers.begin(),
                       stream.buffers.begin() + static_cast<ptrdiff_t>(first));
  return stream;
}

// Holds up the thread that pushes, until it is opened.
class Gate {
 public:
  explicit Gate(EncoderRun& run) {
    run.on_buffer("encoder", "src",
                  [opened = opened_.get_future().share()](GstPad*, GstBuffer*) { opened.wait(); });
  }
  void open() { opened_.set_value(); }

 private:
  std::promise<void> opened_;
};

// An encoder with an automatic delay uses it only for such input.
TEST_P(Conformance, EncodesInputThatIsNotLive) {
  EncoderRun run(encoder());
  run.set_live(false);
  ASSERT_EQ(run.encode(26), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 26)));
  EXPECT_TRUE(decodable_in_time(run));
}

TEST_P(Conformance, ChangesItsBitRateWithoutAKeyFrame) {
  EncoderRun run(encoder("rate-control=cbr bitrate=300"));
  run.pattern.grain = 16;
  const bool started = run.start();
  GST_GPU_SKIP_IF_LACKING(run)
  ASSERT_TRUE(started);
  ASSERT_EQ(run.push_frames(60), GST_FLOW_OK);
  run.set("bitrate", "900");
  ASSERT_EQ(run.push_frames(70), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  const Played played = play(run.output());
  EXPECT_TRUE(played.show(run.pattern, frames_from(0, 130), 25));
  if (compresses()) {
    EXPECT_NEAR(kbits_per_second(run.output(), 25, 60), 300, 75);
    EXPECT_NEAR(kbits_per_second(run.output(), 90, 130), 900, 225);
  }
  GST_GPU_SKIP_IF_LACKING(run)
  EXPECT_EQ(played.types(), "K" + std::string(129, 'P'));
}

TEST_P(Conformance, StartsAnewWhenAnotherSettingChanges) {
  EncoderRun run(encoder());
  ASSERT_TRUE(run.start());
  for (const char* b_frames : {"3", "0", "1"}) {
    ASSERT_EQ(run.push_frames(6), GST_FLOW_OK);
    run.set("b-frames", b_frames);
  }
  ASSERT_EQ(run.push_frames(6), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 24)));
  EXPECT_TRUE(decodable_in_time(run));
  GST_GPU_SKIP_IF_LACKING(run)
  EXPECT_EQ(run.statistic("key-frames"), 4);
}

TEST_P(Conformance, FollowsChangesOfSizeAndFormat) {
  for (const std::string& format : offered("stream-format")) {
    SCOPED_TRACE(format);
    EncoderRun unaligned(encoder());
    unaligned.encode(1, "format=NV12,width=200,height=130,framerate=30/1");
    GST_GPU_SKIP_IF_LACKING(unaligned)
    EncoderRun run(encoder("b-frames=2", "stream-format=" + format));
    ASSERT_TRUE(run.start());
    for (const char* next : {"format=NV12,width=320,height=180,framerate=30/1",
                             "format=P010_10LE,width=320,height=180,framerate=30/1",
                             "format=I420,width=200,height=130,framerate=30/1"}) {
      ASSERT_EQ(run.push_frames(5), GST_FLOW_OK);
      ASSERT_TRUE(run.set_input(next));
    }
    ASSERT_EQ(run.push_frames(5), GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    const CodedStream output = run.output();
    const Played played = play(output);
    ASSERT_TRUE(played.show(run.pattern, frames_from(0, 20)));
    EXPECT_TRUE(decodable_in_time(run));
    for (size_t i = 0; i < 20; ++i) {
      int width = 0;
      gst_structure_get_int(gst_caps_get_structure(output.caps[i].get(), 0), "width", &width);
      EXPECT_EQ(width, i < 5 ? 256 : i < 15 ? 320 : 200);
      EXPECT_EQ(played.frames[i]->width, width);
    }
  }
}

TEST_P(Conformance, FollowsDownstreamToOtherCaps) {
  EncoderRun run(encoder("", "level=(string)3.1"));
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(3), GST_FLOW_OK);
  ASSERT_TRUE(run.wait_for_outputs(3));
  gst_util_set_object_arg(G_OBJECT(run.element("filter").get()), "caps",
                          (media_type_of(codec()) + std::string(",level=(string)4.1")).c_str());
  ASSERT_EQ(run.push_frames(3), GST_FLOW_OK);
  // A request that leaves the caps as they are costs no key frame.
  gst_pad_push_event(PadRef(gst_element_get_static_pad(run.element("sink").get(), "sink")).get(),
                     gst_event_new_reconfigure());
  ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(play(run.output()).types(), "KPPKPPPP");
  EXPECT_EQ(run.output_field("level"), "4.1");
}

TEST_P(Conformance, ForcesKeyFramesFromEitherSide) {
  for (const std::string b_frames : {"0", "3"}) {
    EncoderRun run(encoder("repeat-headers=false b-frames=" + b_frames));
    ASSERT_TRUE(run.start());
    ASSERT_EQ(run.push_frames(6), GST_FLOW_OK);
    run.send(gst_video_event_new_downstream_force_key_unit(GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
                                                           GST_CLOCK_TIME_NONE, FALSE, 1));
    ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
    gst_element_send_event(run.element("sink").get(),
                           gst_video_event_new_upstream_force_key_unit(13 * kFrame, TRUE, 2));
    ASSERT_EQ(run.push_frames(10), GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    std::string types = play(run.output()).types();
    std::ranges::replace(types, 'B', 'P');
    EXPECT_EQ(types, "KPPPPPKPPPPPPKPPPP");
    EXPECT_EQ(has_parameter_sets(run.output(), 6), codec() == Codec::Av1);
    EXPECT_TRUE(play(from_buffer(run.output(), 13)).show(run.pattern, frames_from(13, 18)));
  }
}

TEST_P(Conformance, TimesForcedKeyFramesBeforeAnyFrameHasLeft) {
  for (const std::string b_frames : {"0", "3"}) {
    EncoderRun run(encoder("b-frames=" + b_frames));
    ASSERT_TRUE(run.start());
    constexpr int kSkipped = 100;
    run.start_segment(kSkipped * kFrame);
    for (const int frame : {1, 9}) {
      gst_element_send_event(run.element("sink").get(), gst_video_event_new_upstream_force_key_unit(
                                                            frame * kFrame, TRUE, frame));
    }
    for (int frame = 0; frame < 12; ++frame) {
      BufferRef buffer = run.next_frame();
      GST_BUFFER_PTS(buffer.get()) = (kSkipped + frame) * kFrame;
      ASSERT_EQ(run.push(std::move(buffer)), GST_FLOW_OK);
    }
    ASSERT_EQ(run.finish(), "");
    std::string types = play(run.output()).types();
    std::ranges::replace(types, 'B', 'P');
    EXPECT_EQ(types, "KKPPPPPPPKPP");
  }
}

TEST_P(Conformance, TimesForcedKeyFramesInALaterSegment) {
  for (const std::string b_frames : {"0", "3"}) {
    EncoderRun run(encoder("b-frames=" + b_frames));
    ASSERT_TRUE(run.start());
    const auto push_from = [&](int first, int count) {
      for (int frame = first; frame < first + count; ++frame) {
        BufferRef buffer = run.next_frame();
        GST_BUFFER_PTS(buffer.get()) = frame * kFrame;
        ASSERT_EQ(run.push(std::move(buffer)), GST_FLOW_OK);
      }
    };
    push_from(0, 6);
    // Timed by the first segment, the frames of this one would be past both requests.
    constexpr int kSkipped = 100;
    run.start_segment(kSkipped * kFrame, 6 * kFrame);
    for (const int frame : {7, 15}) {
      gst_element_send_event(run.element("sink").get(), gst_video_event_new_upstream_force_key_unit(
                                                            frame * kFrame, TRUE, frame));
    }
    push_from(kSkipped, 12);
    ASSERT_EQ(run.finish(), "");
    std::string types = play(run.output()).types();
    std::ranges::replace(types, 'B', 'P');
    EXPECT_EQ(types, "KPPPPPPKPPPPPPPKPP");
  }
}

TEST_P(Conformance, GivesBackAllOnADrainAndGoesOn) {
  EncoderRun run(encoder("b-frames=3"));
  ASSERT_TRUE(run.start());
  for (size_t frames = 7; frames <= 21; frames += 7) {
    ASSERT_EQ(run.push_frames(6), GST_FLOW_OK);
    const BufferRef last = run.next_frame();
    ASSERT_EQ(run.push(last), GST_FLOW_OK);
    gst_pad_peer_query(run.feeder(), QueryRef(gst_query_new_drain()).get());
    EXPECT_EQ(run.output().buffers.size(), frames);
    EXPECT_EQ(GST_MINI_OBJECT_REFCOUNT_VALUE(last.get()), 1);
  }
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 21)));
  EXPECT_TRUE(decodable_in_time(run));
}

TEST_P(Conformance, LosesNothingThatComesAfterAFlush) {
  EncoderRun run(encoder("b-frames=3 repeat-headers=false"));
  ASSERT_TRUE(run.start());
  for (const int target : {100, 0, 50}) {
    ASSERT_EQ(run.push_frames(7), GST_FLOW_OK);
    run.send(gst_event_new_flush_start());
    run.send(gst_event_new_flush_stop(TRUE));
    const size_t before = run.output().buffers.size();
    run.start_segment(target * GST_SECOND / 30);
    run.next_number = target;
    ASSERT_EQ(run.push_frames(6), GST_FLOW_OK);
    gst_pad_peer_query(run.feeder(), QueryRef(gst_query_new_drain()).get());
    EXPECT_TRUE(
        play(from_buffer(run.output(), before)).show(run.pattern, frames_from(target, target + 6)));
    const auto [dts, pts] = run.dts_and_pts().at(before);
    EXPECT_EQ(pts, 0);
    EXPECT_LE(dts, 0);
  }
  EXPECT_EQ(run.finish(), "");
}

TEST_P(Conformance, LosesNothingOverRestarts) {
  EncoderRun run(encoder("b-frames=2"));
  for (size_t round = 0;
       const GstState state : {GST_STATE_READY, GST_STATE_NULL, GST_STATE_READY}) {
    run.next_number = 0;
    ASSERT_EQ(run.encode(8), "");
    EXPECT_TRUE(play(from_buffer(run.output(), 8 * round++)).show(run.pattern, frames_from(0, 8)));
    EXPECT_EQ(run.statistic("frames"), 8);
    ASSERT_TRUE(run.set_state(state));
  }
}

TEST_P(Conformance, StopsWithFramesInFlight) {
  for (int frames = 0; frames <= 7; ++frames) {
    EncoderRun run(encoder("b-frames=3"));
    ASSERT_TRUE(run.start());
    std::vector<BufferRef> buffers;
    while (run.next_number < frames)
      ASSERT_EQ(run.push(buffers.emplace_back(run.next_frame())), GST_FLOW_OK);
    ASSERT_TRUE(run.set_state(GST_STATE_READY));
    EXPECT_EQ(run.error(), "");
    for (const BufferRef& buffer : buffers)
      EXPECT_EQ(GST_MINI_OBJECT_REFCOUNT_VALUE(buffer.get()), 1);
  }
}

TEST_P(Conformance, KeepsEachFrameInItsSegment) {
  EncoderRun run(encoder("b-frames=3"));
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(7), GST_FLOW_OK);
  run.start_segment(0, 7 * GST_SECOND / 30);
  run.next_number = 0;
  ASSERT_EQ(run.push_frames(7), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(decodable_in_time(run));
  const std::vector<GstClockTimeDiff> times = shown_times(run);
  ASSERT_EQ(times.size(), 14U);
  for (int i = 0; i < 14; ++i) EXPECT_NEAR(static_cast<double>(times[i]), i * 1e9 / 30, 2);
}

TEST_P(Conformance, HasRisingDtsAtAnyFrameRate) {
  for (const std::string rate : {"60000/1001", "0/1"}) {
    EncoderRun run(encoder("b-frames=4 gop-size=17"));
    ASSERT_TRUE(run.start("format=NV12,width=192,height=128,framerate=" + rate));
    std::mt19937 random(1);
    std::vector<GstClockTimeDiff> given;
    for (GstClockTime time = 0; run.next_number < 40;
         time += (1 + random() % 7 * (random() % 60)) * GST_MSECOND) {
      BufferRef frame = run.next_frame();
      if (rate == "0/1") GST_BUFFER_PTS(frame.get()) = time;
      given.push_back(static_cast<GstClockTimeDiff>(GST_BUFFER_PTS(frame.get())));
      ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
    }
    ASSERT_EQ(run.finish(), "");
    EXPECT_TRUE(decodable_in_time(run));
    EXPECT_EQ(shown_times(run), given);
    const Played played = play(run.output());
    EXPECT_TRUE(played.show(run.pattern, frames_from(0, 40)));
    // Each timestamp has stayed with its own picture.
    EXPECT_TRUE(std::ranges::is_sorted(played.frames, {}, &AVFrame::pts));
  }
}

TEST_P(Conformance, CorrectsMissingAndRepeatedTimes) {
  EncoderRun run(encoder("b-frames=2"));
  ASSERT_TRUE(run.start());
  for (int i = 0; i < 12; ++i) {
    BufferRef frame = run.next_frame();
    if (i < 3 || i == 5) GST_BUFFER_PTS(frame.get()) = GST_CLOCK_TIME_NONE;
    if (i == 8 || i == 9) GST_BUFFER_PTS(frame.get()) = 7 * GST_SECOND / 30;
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 12)));
  EXPECT_TRUE(decodable_in_time(run));
  EXPECT_EQ(shown_times(run)[5], 5 * GST_SECOND / 30);
  EXPECT_TRUE(says(run.warnings(), "timestamps"));
}

TEST_P(Conformance, NeedsNoMoreInputThanItsLatencySays) {
  for (const std::string properties : {"tune=low-latency", "", "b-frames=3"}) {
    SCOPED_TRACE(properties);
    EncoderRun run(encoder(properties));
    ASSERT_TRUE(run.start());
    ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
    const size_t delay = latency_of(run).first / kFrame;
    if (lack_in(run).empty()) {
      EXPECT_EQ(delay, properties == "b-frames=3" ? 3U : 0U);
    }
    for (size_t frames = 1; frames <= 12; ++frames) {
      ASSERT_TRUE(run.wait_for_outputs(frames - std::min(frames, delay))) << frames;
      ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
    }
    EXPECT_EQ(run.finish(), "");
  }
}

TEST_P(Conformance, TakesABoundedNumberOfFramesWhileDownstreamIsBusy) {
  EncoderRun run(encoder());
  Gate gate(run);
  ASSERT_TRUE(run.start());
  // These calls return although nothing can come out.
  EXPECT_EQ(run.push_frames(1), GST_FLOW_OK);
  const int capacity = static_cast<int>(latency_of(run).second / kFrame);
  EXPECT_GE(capacity, 2);
  EXPECT_EQ(run.push_frames(capacity - 1), GST_FLOW_OK);
  auto more = std::async(std::launch::async, [&] { return run.push_frames(10); });
  EXPECT_EQ(more.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  gate.open();
  EXPECT_EQ(more.get(), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(run.statistic("peak-frames-in-flight"), capacity);
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, capacity + 10)));
}

TEST_P(Conformance, PassesDownstreamsAnswerOn) {
  EncoderRun run(encoder() + " ! identity eos-after=3");
  ASSERT_TRUE(run.start());
  EXPECT_EQ(run.push_frames(100), GST_FLOW_EOS);
  EXPECT_EQ(run.error(), "");
}

TEST_P(Conformance, RefusesABufferThatIsTooSmall) {
  EncoderRun run(encoder());
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
  BufferRef frame = run.next_frame();
  gst_buffer_set_size(frame.get(), 100);
  EXPECT_EQ(run.push(std::move(frame)), GST_FLOW_ERROR);
  EXPECT_TRUE(says(run.error(), "does not hold the 256x144 NV12 frame"));
  // The frames before the bad buffer are not lost.
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 2)));
}

TEST_P(Conformance, RefusesStridesThatLeaveTheBuffer) {
  for (const int stride : {1 << 20, -(1 << 20)}) {
    EncoderRun run(encoder());
    ASSERT_TRUE(run.start());
    BufferRef frame(gst_buffer_new_allocate(nullptr, run.info.size, nullptr));
    gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_NV12,
                              run.info.width, run.info.height)
        ->stride[1] = stride;
    EXPECT_EQ(run.push(std::move(frame)), GST_FLOW_ERROR);
    EXPECT_TRUE(says(run.error(), "does not hold the 256x144 NV12 frame"));
  }
}

}  // namespace
}  // namespace gstgpu::test
