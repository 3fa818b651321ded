// The audio track, and its synchronisation with the frames.
#include <limits>
#include <numbers>

#include "writing.h"

namespace gstgpu::test {
namespace {

// One second of silence, with a short pulse in the middle and at the very start.
std::vector<float> clicks(int rate) {
  std::vector<float> samples(rate);
  for (int index = -8; index <= 8; ++index) {
    const float value = 0.9F * std::exp(static_cast<float>(-index * index) / 8);
    samples[rate / 2 + index] = samples[8 + index] = value;
  }
  return samples;
}

// One second at 10 frames a second, with a white frame at the time of the second click.
Array flash(Size size = {32, 32}) {
  return {10, size, [](int frame, int, int, int) { return frame == 5 ? 1.0F : 0.0F; }};
}

class WrittenAudio : public WriterTest {
 protected:
  void SetUp() override {
    if (!has_factory("avenc_aac")) GTEST_SKIP() << "needs avenc_aac";
    WriterTest::SetUp();
  }

  // Returns the seconds from the flash to the click, by the timestamps that FFmpeg gives them.
  double click_after_flash(const std::string& file) const {
    const std::vector<float> samples = decode_audio(file);
    const double rate = std::stod(probe(file, "stream=sample_rate", "a"));
    const auto click = std::max_element(samples.begin() + std::ssize(samples) / 4, samples.end());
    const double audio_start = std::stod(probe(file, "frame=pts_time", "a"));
    const Bytes greys = decode(file, "-an -fps_mode passthrough -s 2x2 -pix_fmt gray -f rawvideo");
    std::istringstream times(probe(file, "frame=pts_time"));
    double flash_time = 0;
    for (auto frame = (std::ranges::max_element(greys) - greys.begin()) / 4; frame >= 0; --frame)
      times >> flash_time;
    return audio_start + static_cast<double>(click - samples.begin()) / rate - flash_time;
  }
};

TEST_F(WrittenAudio, AClickComesWithItsFlashInEachContainer) {
  for (const auto& [name, rate] : {std::pair{"a.mp4", 48000},
                                   {"b.mp4", 16000},
                                   {"resampled.mp4", 37800},
                                   {"a.mov", 44100},
                                   {"a.mkv", 44100},
                                   {"a.ts", 48000}}) {
    SCOPED_TRACE(name);
    const TestWriter writer(path(name), {10, 1});
    ASSERT_EQ(writer.write_from_host(flash()), "");
    ASSERT_EQ(writer.write(clicks(rate), 1, rate), "");
    ASSERT_EQ(writer.finish(), "");
    EXPECT_EQ(probe(path(name), "stream=codec_name", "a"), "aac");
    // Matroska counts in milliseconds. The priming lasts 21 or more.
    EXPECT_NEAR(click_after_flash(path(name)), 0, 0.0015);
  }
}

TEST_F(WrittenAudio, WebmHasAv1AndOpus) {
  const TestWriter writer(path("out.webm"), {10, 1});
  const std::string error = writer.write_from_host(flash({192, 128}));
  if (says(error, "no encoder here makes AV1")) GTEST_SKIP() << "needs an AV1 encoder";
  ASSERT_EQ(error, "");
  ASSERT_EQ(writer.write(clicks(44100), 1, 44100), "");
  ASSERT_EQ(writer.finish(), "");
  EXPECT_EQ(probe(path("out.webm"), "stream=codec_name"), "av1");
  EXPECT_EQ(probe(path("out.webm"), "stream=codec_name", "a"), "opus");
  EXPECT_NEAR(click_after_flash(path("out.webm")), 0, 0.0015);
}

TEST_F(WrittenAudio, Mp4StartsWithTheFirstSampleAndLastsAsLongAsItsInput) {
  const TestWriter writer(path("out.mp4"), {10, 1});
  // B-frames give the video an edit list of its own.
  ASSERT_EQ(writer.set("b-frames", "2"), "");
  ASSERT_EQ(writer.write(clicks(48000)), "");
  ASSERT_EQ(writer.write_from_host(flash()), "");
  ASSERT_EQ(writer.finish(), "");
  for (const char* streams : {"a", "v"}) {
    EXPECT_EQ(probe(path("out.mp4"), "stream=start_time,duration:format=duration", streams),
              "0.000000,1.000000 1.000000");
  }
  const std::vector<float> samples = decode_audio(path("out.mp4"));
  ASSERT_GE(samples.size(), 48000U);
  EXPECT_NEAR(samples[8], 0.9, 0.1);
  EXPECT_NEAR(samples[24000], 0.9, 0.1);
  EXPECT_NEAR(click_after_flash(path("out.mp4")), 0, 1e-5);
}

TEST_F(WrittenAudio, PiecesBetweenFramesGiveTheSameSound) {
  const std::vector<float> samples = clicks(48000);
  const TestWriter whole(path("whole.mp4"), {10, 1});
  const TestWriter pieces(path("pieces.mp4"), {10, 1});
  ASSERT_EQ(whole.write_from_host(flash()) + whole.write(samples), "");
  size_t done = 0;
  for (const size_t count : {0, 1, 1023, 30000, 0, 16976}) {
    ASSERT_EQ(pieces.write_from_host(Array(1, {32, 32}, gradient)), "");
    ASSERT_EQ(pieces.write(std::span(samples).subspan(done, count)), "");
    done += count;
  }
  ASSERT_EQ(whole.finish() + pieces.finish(), "");
  EXPECT_EQ(decode_audio(path("pieces.mp4")), decode_audio(path("whole.mp4")));
}

TEST_F(WrittenAudio, EitherTrackMayBeFarLonger) {
  for (const std::string name : {"out.mp4", "out.mkv", "out.ts"}) {
    for (const size_t count : {1, 30 * 8000}) {
      SCOPED_TRACE(name + " " + std::to_string(count));
      const TestWriter writer(path(name), count == 1 ? Ratio{1, 1} : Ratio{24, 1});
      ASSERT_EQ(writer.write(std::vector<float>(count), 1, 8000), "");
      ASSERT_EQ(writer.write_from_host(flash()), "");
      ASSERT_EQ(writer.finish(), "");
      EXPECT_EQ(probe(path(name), "stream=nb_read_frames"), "10");
      const Owned<GstGpuReader, g_object_unref> reader(gst_gpu_reader_new(path(name).c_str()));
      GstGpuVideoInfo info;
      EXPECT_EQ(error_of([&](GError** error) {
                  return gst_gpu_reader_get_info(reader.get(), &info, error);
                }),
                "");
      EXPECT_EQ(info.n_frames, 10U);
      if (count > 1) {
        EXPECT_NEAR(decode_audio(path(name)).size(), count, 2048);
      }
    }
  }
}

TEST_F(WrittenAudio, EachChannelKeepsItsPlace) {
  constexpr int kTurn = 4800;
  for (int channels = 1; channels <= 8; ++channels) {
    SCOPED_TRACE(channels);
    // The channels take turns with a tone that is low enough for a subwoofer.
    const int count = kTurn * channels;
    std::vector<float> samples(size_t{1} * count * channels);
    for (int index = 0; index < count; ++index)
      samples[index / kTurn * count + index] =
          static_cast<float>(std::sin(2 * std::numbers::pi * index / 800) / 2);
    const TestWriter writer(path("out.mp4"));
    ASSERT_EQ(writer.write(samples, channels), "");
    ASSERT_EQ(writer.write_from_host(Array(1, {32, 32}, gradient)), "");
    ASSERT_EQ(writer.finish(), "");
    const std::vector<float> decoded = decode_audio(path("out.mp4"));
    ASSERT_GE(decoded.size(), samples.size());
    for (int turn = 0; turn < channels; ++turn) {
      for (int channel = 0; channel < channels; ++channel)
        EXPECT_NEAR(decoded[(turn * kTurn + 2600) * channels + channel], channel == turn ? 0.5 : 0,
                    0.1);
    }
  }
}

TEST_F(WrittenAudio, BadSamplesAreMendedAndBadShapesRefused) {
  using Limits = std::numeric_limits<float>;
  const TestWriter writer(path("out.mp4"));
  std::vector<float> samples(9000, Limits::quiet_NaN());
  std::fill_n(samples.begin() + 4500, 4500, Limits::infinity());
  EXPECT_TRUE(says(writer.write(samples, 9), "1 to 8 channels"));
  EXPECT_TRUE(says(writer.write(samples, 1, 0), "1 channel at 0 Hz"));
  ASSERT_EQ(writer.write(samples), "");
  EXPECT_TRUE(says(writer.write(samples, 2), "Expected audio with 1 channel at 48000 Hz"));
  EXPECT_TRUE(says(writer.write(samples, 1, 44100), "got 1 channel at 44100 Hz"));
  ASSERT_EQ(writer.write_from_host(flash()), "");
  ASSERT_EQ(writer.finish(), "");
  const std::vector<float> decoded = decode_audio(path("out.mp4"));
  EXPECT_NEAR(decoded.at(2000), 0, 0.1);
  EXPECT_NEAR(decoded.at(7000), 1, 0.1);
}

}  // namespace
}  // namespace gstgpu::test
