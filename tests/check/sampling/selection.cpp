// gpunvdec's select properties, accurate seeks and trick modes, against a decode of every frame.
#include <random>
#include <set>

#include "check/elements/decoder_harness.h"
#include "reading.h"
#include "support/videos.h"

namespace gstgpu::test {
namespace {

struct Shown {
  std::string md5;
  // In stream time.
  GstClockTime time = 0;
};

struct Playback {
  struct Seek {
    double rate = 1;
    GstClockTime start = 0;
    int flags = 0;
  };

  Playback(const std::string& path, const std::string& properties,
           std::optional<Seek> seek = std::nullopt) {
    // A parser would act on trick modes itself.
    const std::string source =
        seek ? "filesrc " + location(path) + " ! qtdemux" : parsed_file(path);
    Recording recording(source + " ! gpunvdec name=decoder " + properties);
    std::vector<GstClockTime> times;
    recording.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* buffer) {
      const MiniRef<GstEvent> event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
      const GstSegment* segment = nullptr;
      gst_event_parse_segment(event.get(), &segment);
      times.push_back(gst_segment_to_stream_time(segment, GST_FORMAT_TIME, buffer->pts));
    });
    if (seek) {
      recording.set_state(GST_STATE_PAUSED);
      // The decoder reads ahead until the flush stops it.
      using Count = std::function<void()>;
      gst_pad_add_probe(
          PadRef(gst_element_get_static_pad(recording.element("sink").get(), "sink")).get(),
          GST_PAD_PROBE_TYPE_EVENT_FLUSH,
          [](GstPad*, GstPadProbeInfo*, gpointer count) {
            (*static_cast<Count*>(count))();
            return GST_PAD_PROBE_OK;
          },
          new Count(
              [&] { decoded = -static_cast<int64_t>(recording.statistic("decoded-frames")); }),
          [](gpointer count) { delete static_cast<Count*>(count); });
      EXPECT_TRUE(gst_element_seek(recording.get(), seek->rate, GST_FORMAT_TIME,
                                   static_cast<GstSeekFlags>(GST_SEEK_FLAG_FLUSH | seek->flags),
                                   GST_SEEK_TYPE_SET, seek->start, GST_SEEK_TYPE_NONE, 0));
    }
    EXPECT_EQ(recording.run(), "") << properties;
    recording.set_state(GST_STATE_NULL);
    decoded += static_cast<int64_t>(recording.statistic("decoded-frames"));
    // The first frame is that of the preroll before the seek.
    for (size_t index = seek ? 1 : 0; index < times.size(); ++index)
      frames.push_back({md5_of(recording.frames[index].bytes), times[index]});
    if (!recording.frames.empty()) info = recording.frames.back().info;
  }

  std::vector<std::string> md5s() const {
    std::vector<std::string> sums;
    sums.reserve(frames.size());
    for (const Shown& frame : frames) sums.push_back(frame.md5);
    return sums;
  }

  std::vector<Shown> frames;
  int64_t decoded = 0;
  GstVideoInfo info{};
};

std::vector<std::string> picked(const std::vector<std::string>& all, auto is_picked) {
  std::vector<std::string> some;
  for (size_t index = 0; index < all.size(); ++index) {
    if (is_picked(index)) some.push_back(all[index]);
  }
  return some;
}

class RandomSelection : public GpuTest, public testing::WithParamInterface<std::string> {};

TEST_P(RandomSelection, HasTheFramesOfAWholeDecode) {
  if (!gpunvdec_takes(GetParam())) GTEST_SKIP() << "gpunvdec does not take the codec on this GPU";
  if (lacks_software_for(GetParam())) GTEST_SKIP() << "needs gst-libav for what this GPU lacks";
  const Playback whole(GetParam(), "");
  const std::vector<std::string> all = whole.md5s();
  ASSERT_FALSE(all.empty());
  std::mt19937 random(19 + all.size());
  const auto engines = [&] { return " engines=" + std::to_string(random() % 4); };

  const size_t step = 2 + random() % std::min<size_t>(all.size(), 40);
  EXPECT_TRUE(
      same_frames(Playback(GetParam(), "select-every=" + std::to_string(step) + engines()).md5s(),
                  picked(all, [&](size_t index) { return index % step == 0; })))
      << "every " << step;

  // GStreamer guesses the same time for two frames of some files that lack times.
  if (std::ranges::adjacent_find(whole.frames, {}, &Shown::time) != whole.frames.end()) return;
  // Each time lies between those of a frame and the next.
  std::set<size_t> wanted;
  std::string times;
  for (int count = 0; count < 5; ++count) {
    const size_t index = random() % all.size();
    if (index + 1 == all.size()) continue;
    const GstClockTime start = whole.frames[index].time;
    const GstClockTime end = whole.frames[index + 1].time;
    if (!GST_CLOCK_TIME_IS_VALID(end) || end <= start) continue;
    wanted.insert(index);
    times +=
        (times.empty() ? "" : ",") + std::to_string(static_cast<double>(2 * start + end) / 3e9);
  }
  if (wanted.empty()) return;
  EXPECT_TRUE(same_frames(Playback(GetParam(), "select-times=<" + times + ">" + engines()).md5s(),
                          picked(all, [&](size_t index) { return wanted.contains(index); })))
      << times;
}

INSTANTIATE_TEST_SUITE_P(EveryVideo, RandomSelection, testing::ValuesIn(every_video_and_case()),
                         video_name);

class Selecting : public GpuTest {};

TEST_F(Selecting, ARateGivesTheFramesAtItsTicksAndSaysSoInTheCaps) {
  for (const char* clip : {"h264.mp4", "h265_open_gop.mp4", "vp9.webm", "av1.mkv", "vp8.webm"}) {
    if (!gpunvdec_takes(clip_path(clip))) continue;
    const Playback some(clip_path(clip), "select-rate=3/2");
    EXPECT_TRUE(same_frames(
        some.md5s(), picked(reference_md5s(clip), [](size_t index) { return index % 20 == 0; })))
        << clip;
    EXPECT_EQ(std::pair(some.info.fps_n, some.info.fps_d), std::pair(3, 2));
  }
  EXPECT_EQ(Playback(clip_path("h264.mp4"), "select-rate=60").md5s(), reference_md5s("h264.mp4"));
}

TEST_F(Selecting, TimesInDecodingOrderAreSortedFirst) {
  const std::vector<std::string> all = reference_md5s("h264_open_gop.mkv");
  EXPECT_TRUE(same_frames(Playback(clip_path("wrapped/untimed.mp4"), "select-rate=6").md5s(),
                          picked(all, [](size_t index) { return index % 5 == 0; })));
}

TEST_F(Selecting, KeyFramesDecodesNothingElse) {
  for (const char* clip : {"h264.mp4", "h264_open_gop.mkv", "h265_open_gop.mp4", "vp9.webm"}) {
    const Playback keys(clip_path(clip), "select-keyframes=true");
    EXPECT_TRUE(same_frames(
        keys.md5s(), picked(reference_md5s(clip), [](size_t index) { return index % 30 == 0; })))
        << clip;
    EXPECT_EQ(keys.decoded, keys.frames.size());
  }
}

TEST_F(Selecting, KeyFramesKeepTheirTimesAndPicturesInAnyStream) {
  for (const auto& [clip, gop] :
       {std::pair{"wrapped/open_gop.h264", 30}, {"wrapped/intra_refresh.mp4", 15}}) {
    const Playback whole(clip_path(clip), "");
    const Playback keys(clip_path(clip), "select-keyframes=true");
    ASSERT_GE(keys.frames.size(), 3) << clip;
    const auto same = std::ranges::find(whole.frames, keys.frames[2].md5, &Shown::md5);
    ASSERT_NE(same, whole.frames.end()) << clip;
    EXPECT_GE(same - whole.frames.begin(), 2 * gop);
    EXPECT_NEAR(keys.frames[2].time / 1e6, same->time / 1e6, 1) << clip;
  }
}

TEST_F(Selecting, EachRuleTakesTheNextFrameThatIsLeft) {
  const std::vector<std::string> all = reference_md5s("h264.mp4");
  EXPECT_EQ(Playback(clip_path("h264.mp4"), "select-keyframes=true select-times=<0.5,3.1>").md5s(),
            (std::vector{all[30], all[120]}));
  EXPECT_EQ(Playback(clip_path("h264.mp4"), "select-times=<0.51,0.71,2.51> select-rate=1").md5s(),
            (std::vector{all[15], all[75]}));
  // A transport stream's first frame comes later than 0.
  for (const char* clip : {"h264.ts", "mpeg2.ts"})
    EXPECT_EQ(Playback(clip_path(clip), "select-times=<0>").frames.size(), 1) << clip;
}

// The demuxer stops when the audio queue has a second, until the video sink has had a frame.
TEST_F(Selecting, GivesAFrameAtOnceBesideAnAudioBranch) {
  for (const auto& [properties, frames] : {std::pair{"select-keyframes=true", 10},
                                           {"select-times=<0,20>", 2},
                                           {"select-times=<0.2>", 1},
                                           {"select-rate=1/10", 3}}) {
    Recording recording("filesrc " + location(clip_path("h264_audio.mp4")) +
                        " ! qtdemux name=demuxer demuxer.audio_0 ! queue ! fakesink "
                        "demuxer.video_0 ! queue ! gpunvdec " +
                        properties);
    ASSERT_EQ(recording.run(20 * GST_SECOND), "") << properties;
    EXPECT_EQ(recording.frames.size(), frames) << properties;
  }
}

TEST_F(Selecting, ASeekPastTheLastTimeEndsWithoutAnError) {
  EXPECT_TRUE(Playback(clip_path("h264.mp4"), "select-times=<0.5>",
                       {{.start = 5 * GST_SECOND, .flags = GST_SEEK_FLAG_ACCURATE}})
                  .frames.empty());
}

TEST_F(Selecting, SkipsGopsTheirEndsAndUnreferencedPictures) {
  for (const char* clip : {"h264.mp4", "h265_open_gop.mp4"}) {
    // Frame 165 is the 16th of its GOP.
    const Playback one(clip_path(clip), "select-times=<5.5>");
    EXPECT_EQ(one.md5s(), std::vector{reference_md5s(clip).at(165)});
    EXPECT_LE(one.decoded, 10) << clip;
  }
  EXPECT_EQ(Playback(clip_path("vp9.webm"), "select-times=<2.1>").decoded, 4);
  EXPECT_TRUE(Playback(clip_path("h264.mp4"), "select-times=<60>").frames.empty());
}

TEST_F(Selecting, FlagsWhatDependsOnAHiddenDamagedFrameAndNothingElse) {
  int noticed = 0;
  for (size_t place = 11; place < 20; ++place) {
    CodedStream stream = collect(parsed_clip("h264_in_order.mp4"));
    GstBuffer* damaged = stream.buffers.at(place).get();
    gst_buffer_set_size(damaged, static_cast<gssize>(gst_buffer_get_size(damaged) / 2));
    const auto flags_with = [&](const char* description) {
      Harness harness(false, description);
      harness.push_all(stream);
      gst_harness_push_event(harness.get(), gst_event_new_eos());
      std::string flags;
      while (const BufferRef buffer{gst_harness_try_pull(harness.get())})
        flags += GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_CORRUPTED) ? 'x' : '.';
      return flags;
    };
    // Half a frame can pass for a whole one.
    if (flags_with("gpunvdec engines=1").at(place) != 'x') continue;
    ++noticed;
    EXPECT_EQ(flags_with("gpunvdec engines=1 select-every=10"), "..x...") << place;
  }
  EXPECT_GT(noticed, 0);
}

TEST_F(Selecting, AnAccurateSeekSkipsWhatItsTargetDoesNotNeed) {
  const Playback rest(clip_path("h264.mp4"), "engines=1",
                      {{.start = 9980 * GST_MSECOND, .flags = GST_SEEK_FLAG_ACCURATE}});
  EXPECT_EQ(rest.md5s(), std::vector{reference_md5s("h264.mp4").back()});
  // The GOP has 30 frames, and about half are references.
  EXPECT_LE(rest.decoded, 20);
}

TEST_F(Selecting, TrickModesLeaveOutBFrames) {
  const std::vector<std::string> all = reference_md5s("h265_open_gop.mp4");
  const Playback forward(clip_path("h265_open_gop.mp4"), "",
                         {{.rate = 4, .flags = GST_SEEK_FLAG_TRICKMODE_FORWARD_PREDICTED}});
  // x265 starts its pattern of three B-frames afresh in each GOP.
  EXPECT_TRUE(same_frames(forward.md5s(), picked(all, [](size_t index) {
                            return index % 30 % 4 == 0 || index == 299;
                          })));
}

}  // namespace
}  // namespace gstgpu::test
