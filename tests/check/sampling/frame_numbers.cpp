// The reader's frame N is FFmpeg's frame N, and has the bits of a decode of the whole file.
#include <numeric>
#include <random>

#include "gst/gpu/reader/untagged_colours.h"
#include "reading.h"
#include "support/ffmpeg_player.h"
#include "support/videos.h"

namespace gstgpu::test {
namespace {

std::string decoding_of(const std::string& path) {
  // decodebin would take avdec, whose chroma site depends on its version, and which does not crop
  // at the left.
  if (path.ends_with("_tiny.h265") || path.ends_with("_cropped_10.h264"))
    return parsed_file(path) + " ! gpunvdec";
  // The other JPEG decoders reduce the chroma.
  if (path.ends_with("444.mjpeg")) return parsed_file(path) + " ! avdec_mjpeg";
  return "filesrc " + location(path) + " ! decodebin";
}

// FFmpeg's frames of a file, in the form of a default TestBatch.
struct Expected {
  explicit Expected(const std::string& path) {
    for (const char* word : {"jpeg", "jfields", "mono_"})
      is_approximate = is_approximate || path.find(word) != std::string::npos;
    for_each_ffmpeg_frame(path, [&](const AVFrame& frame) {
      if (frames.empty()) decode_whole(path, frame.colorspace);
      frames.push_back(converted_like(planar_bytes(frame)));
      times.push_back(frame.pts);
      is_interlaced = is_interlaced || (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
      if (frames.size() == 1) size = {frame.width, frame.height};
    });
    // FFmpeg gives the size of the first frame, and the reader that of the encoder's input.
    if (path.ends_with("av1_scaled.ivf")) size = {352, 288};
  }

  // One is empty where GStreamer's demuxer leaves the frame out of a whole decode.
  std::vector<Bytes> frames;
  // The whole decode may have had another decoder, or another format for grey.
  bool is_approximate = false;
  bool is_interlaced = false;
  // Some frame of the whole decode is only close to FFmpeg's.
  bool is_rounded = false;
  std::vector<int64_t> times;
  Size size;

 private:
  // The MPEG and JPEG decoders round differently, so their frames are matched by distance. Only
  // small pictures are kept for that.
  static constexpr size_t kLargestKept = 1 << 21;

  // The reader guesses the colours of untagged video as FFmpeg does, which the tests of the Python
  // package compare with FFmpeg's RGB.
  static GstPadProbeReturn guess_colours(GstPad* /*pad*/, GstPadProbeInfo* probe, gpointer data) {
    if (GST_EVENT_TYPE(probe->data) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
    const auto& self = *static_cast<Expected*>(data);
    const MiniRef<GstEvent> event(GST_PAD_PROBE_INFO_EVENT(probe));
    GstCaps* given = nullptr;
    gst_event_parse_caps(event.get(), &given);
    const CapsRef caps(gst_caps_copy(given));
    reader::assume_ffmpegs_colours(caps.get(), self.coded_.get(), !self.is_bt601_);
    probe->data = gst_event_new_caps(caps.get());
    return GST_PAD_PROBE_OK;
  }

  void decode_whole(const std::string& path, AVColorSpace matrix) {
    coded_ = CapsRef(gst_gpu_reader_get_caps(reader_of(path).get(), nullptr));
    is_bt601_ = matrix == AVCOL_SPC_UNSPECIFIED || matrix == AVCOL_SPC_BT470BG;
    Pipeline whole(decoding_of(path) + " ! " + kAsBatch + " ! fakesink name=sink");
    give_context(whole.get());
    const PadRef input(gst_element_get_static_pad(whole.element("converter").get(), "sink"));
    gst_pad_add_probe(input.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, guess_colours, this,
                      nullptr);
    whole.on_buffer("converter", "sink", [&](GstPad* pad, GstBuffer* buffer) {
      Bytes bytes = raw_frame(pad, buffer).bytes;
      places_.emplace(md5_of(bytes), raw_.size());
      raw_.push_back(bytes.size() <= kLargestKept ? std::move(bytes) : Bytes());
    });
    whole.on_buffer("sink", "sink", [&](GstPad* /*pad*/, GstBuffer* buffer) {
      append(converted_.emplace_back(), MappedBuffer(buffer).bytes());
    });
    EXPECT_EQ(whole.run(), "");
  }

  Bytes converted_like(const Bytes& bytes) {
    if (const auto same = places_.find(md5_of(bytes)); same != places_.end())
      return converted_.at(same->second);
    const size_t number = frames.size();
    if (number >= raw_.size()) return {};
    is_rounded = true;
    // A grey picture of ours may come with neutral chroma.
    const ByteSpan ours = ByteSpan(raw_[number]).first(std::min(raw_[number].size(), bytes.size()));
    return is_approximate || psnr(ours, bytes) >= 40 ? converted_.at(number) : Bytes();
  }

  CapsRef coded_;
  bool is_bt601_ = false;
  std::vector<Bytes> raw_;
  std::multimap<std::string, size_t> places_;
  std::vector<Bytes> converted_;
};

float largest_difference(const Bytes& actual, const Bytes& expected) {
  const auto* first = reinterpret_cast<const _Float16*>(actual.data());
  const auto* second = reinterpret_cast<const _Float16*>(expected.data());
  float largest = 0;
  for (size_t at = 0; at < actual.size() / 2; ++at) {
    const float difference =
        std::abs(static_cast<float>(first[at]) - static_cast<float>(second[at]));
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

class Numbering : public GpuTest, public testing::WithParamInterface<std::string> {};

TEST_P(Numbering, IsFfmpegs) {
  const bool has_software = software_takes(GetParam());
  if (!has_software && !gpunvdec_takes(GetParam()))
    GTEST_SKIP() << "neither this GPU nor an installed decoder takes the codec";
  if (lacks_software_for(GetParam())) GTEST_SKIP() << "needs gst-libav for what this GPU lacks";
  const Expected expected(GetParam());
  ASSERT_FALSE(expected.frames.empty());
  const ReaderPtr reader = reader_of(GetParam());
  const GstGpuVideoInfo info = info_of(reader);
  ASSERT_EQ(info.n_frames, expected.frames.size());
  EXPECT_EQ(to_string(info.rotation % 180 == 0 ? Size{info.width, info.height}
                                               : Size{info.height, info.width}),
            to_string(expected.size));
  EXPECT_LE(std::ranges::count(expected.frames, Bytes()), 2);

  // FFmpeg has no times for some files, and times out of order for others.
  if (std::ranges::adjacent_find(expected.times, std::greater_equal()) == expected.times.end() &&
      expected.times[0] != AV_NOPTS_VALUE) {
    for (guint64 number = 0; number < info.n_frames; ++number) {
      ASSERT_NEAR(gst_gpu_reader_get_frame_time(reader.get(), number, nullptr) / 1e9,
                  (expected.times[number] - expected.times[0]) / 1e9, 0.0011)
          << "frame " << number;
    }
  }

  std::mt19937 random(19);
  std::vector<Numbers> selections = {Numbers(std::min<guint64>(info.n_frames, 70)),
                                     {info.n_frames - 1}};
  std::iota(selections[0].begin(), selections[0].end(), 0);
  for (const size_t count : {1, 1, 3, 12}) {
    std::ranges::generate(selections.emplace_back(count), [&] { return random() % info.n_frames; });
  }
  const auto check = [&](TestBatch batch, const Numbers& numbers, float tolerance) {
    batch.set("deinterlace", "false");
    batch.add(reader, numbers);
    ASSERT_EQ(batch.read(), "") << testing::PrintToString(numbers);
    for (size_t slot = 0; const Bytes& frame : batch.frames) {
      const guint64 number = numbers[slot++];
      if (expected.frames[number].empty()) continue;
      ASSERT_LE(largest_difference(frame, expected.frames[number]), tolerance)
          << "frame " << number << " of " << numbers.size() << " is like frame "
          << std::ranges::find(expected.frames, frame) - expected.frames.begin();
    }
  };
  for (const Numbers& numbers : selections)
    check(TestBatch(), numbers, expected.is_approximate ? 0.1F : 0);
  if (expected.is_interlaced) {
    // A deinterlaced frame must not depend on what else is read.
    TestBatch whole;
    Numbers all(info.n_frames);
    std::iota(all.begin(), all.end(), 0);
    whole.add(reader, all);
    ASSERT_EQ(whole.read(), "");
    for (const Numbers& numbers : selections) {
      TestBatch some;
      some.add(reader, numbers);
      ASSERT_EQ(some.read(), "");
      for (size_t slot = 0; slot < numbers.size(); ++slot)
        EXPECT_TRUE(some.frames[slot] == whole.frames[numbers[slot]]) << "frame " << numbers[slot];
    }
  }
  if (!has_software) return;
  SCOPED_TRACE("on the host");
  // NVDEC rounds the MPEG codecs differently, and a GPU its arithmetic.
  const float rounding = simulated() ? 0 : expected.is_rounded ? 0.1F : 0.002F;
  Numbers numbers = selections.at(4);
  numbers.insert(numbers.end(), {std::min<guint64>(1, info.n_frames - 1), info.n_frames - 1});
  check(TestBatch::on_host(), numbers, expected.is_approximate ? 0.1F : rounding);
}

INSTANTIATE_TEST_SUITE_P(EveryVideo, Numbering, testing::ValuesIn(every_video_and_case()),
                         video_name);

}  // namespace
}  // namespace gstgpu::test
