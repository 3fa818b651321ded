// The deinterlacers' pictures, times and metas.
#include <cmath>
#include <set>

#include "convert_harness.h"
#include "gst/gpu/convert/formats.h"
#include "gst/gpu/video/mapped_frame.h"
#include "support/ffmpeg_filter.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

using Deinterlacing = GpuTest;
using Buffers = std::vector<BufferRef>;

constexpr GstClockTime kFrameTime = 40 * GST_MSECOND;
constexpr unsigned kTopFirst = GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF;

CapsRef fields_caps(const std::string& mode, const std::string& format = "NV12",
                    Size size = {64, 48}) {
  return caps_of("video/x-raw,framerate=25/1,format=" + format +
                 ",width=" + std::to_string(size.width) + ",height=" + std::to_string(size.height) +
                 ",interlace-mode=" + mode);
}

BufferRef timed(const BufferRef& frame, size_t number, unsigned flags = kTopFirst) {
  BufferRef copy(gst_buffer_copy(frame.get()));
  copy->pts = number * kFrameTime;
  copy->duration = kFrameTime;
  GST_BUFFER_FLAG_SET(copy.get(), flags);
  return copy;
}

Buffers noise(const CapsRef& caps, size_t count, int padding = 0) {
  std::mt19937 random(1);
  Buffers frames;
  while (frames.size() < count)
    frames.push_back(timed(random_frame(info_of(caps), padding, random), frames.size()));
  return frames;
}

class Deinterlacer : public ConvertHarness {
 public:
  explicit Deinterlacer(const CapsRef& from, const std::string& properties = "",
                        const std::string& factory = "gpucudadeinterlace",
                        const char* to = "video/x-raw")
      : ConvertHarness(from, caps_of(to), properties, nullptr, factory) {}

  // Returns the frames that come out at once.
  Buffers push(const Buffers& frames) const {
    for (const BufferRef& frame : frames)
      EXPECT_EQ(gst_harness_push(get(), frame.copy()), GST_FLOW_OK);
    Buffers out;
    while (BufferRef frame{gst_harness_try_pull(get())}) out.push_back(frame);
    return out;
  }
  Buffers send(GstEvent* event) const {
    gst_harness_push_event(get(), event);
    return push({});
  }
  Buffers play(const Buffers& frames) const {
    Buffers out = push(frames);
    std::ranges::copy(send(gst_event_new_eos()), std::back_inserter(out));
    return out;
  }
};

void expect_same_pictures(const CapsRef& caps, const Buffers& a, const Buffers& b) {
  ASSERT_EQ(a.size(), b.size());
  for (size_t at = 0; at < a.size(); ++at) {
    ASSERT_EQ(distance({info_of(caps), a[at].get()}, {info_of(caps), b[at].get()}).worst, 0)
        << "frame " << at << " of " << to_string(caps.get());
  }
}

std::vector<GstClockTime> milliseconds_of(const Buffers& frames,
                                          GstClockTime GstBuffer::* member = &GstBuffer::pts) {
  std::vector<GstClockTime> times;
  for (const BufferRef& frame : frames) times.push_back(frame.get()->*member / GST_MSECOND);
  return times;
}
using Times = std::vector<GstClockTime>;

TEST_F(Deinterlacing, LeavesAStillPictureAsItIsInEveryFormat) {
  for (const GstVideoFormat format : convert::video_formats()) {
    for (const Size size : {Size{38, 22}, Size{7, 5}, Size{2, 1}}) {
      const CapsRef caps = fields_caps("progressive", gst_video_format_to_string(format), size);
      const BufferRef still = any_frame(caps);
      expect_same_pictures(
          caps, Deinterlacer(caps, "force=true").play({timed(still, 0), timed(still, 1)}),
          Buffers(4, still));
    }
  }
}

TEST_F(Deinterlacing, GivesTheSameInEitherMemoryAndOnTheHost) {
  for (const char* format :
       {"NV12", "I420", "UYVY", "P010_10LE", "I422_10LE", "Y444_16LE", "Y410"}) {
    const CapsRef caps = fields_caps("mixed", format, {302, 76});
    const Buffers frames = noise(caps, 4, 2);
    const Buffers on_host = Deinterlacer(caps, "", "gpuhostdeinterlace").play(frames);
    ASSERT_EQ(on_host.size(), 8U);
    expect_same_pictures(caps, Deinterlacer(caps).play(frames), on_host);
    Buffers uploaded;
    for (const BufferRef& frame : frames) uploaded.push_back(to_cuda(caps, frame));
    const Buffers on_gpu =
        Deinterlacer(cuda::in_cuda_memory(caps), "", "gpucudadeinterlace", kCuda).play(uploaded);
    EXPECT_TRUE(cuda::cuda_memory_of(on_gpu.at(0).get()));
    expect_same_pictures(caps, on_gpu, on_host);
  }
}

TEST_F(Deinterlacing, ComesAsCloseToTheOriginalAsBwdif) {
  if (!has_ffmpeg()) GTEST_SKIP() << "needs ffmpeg";
  constexpr int kFrames = 12;
  for (const auto& [format, pixels] :
       {std::pair{"I420", "yuv420p"}, {"I422_10LE", "yuv422p10le"}, {"Y444_16LE", "yuv444p16le"}}) {
    for (const auto& [order, scan] :
         {std::pair{"top-field-first", "tff"}, {"bottom-field-first", "bff"}}) {
      const CapsRef caps =
          fields_caps(std::string("interleaved,field-order=") + order, format, {160, 120});
      const GstVideoInfo info = info_of(caps);
      const auto through = [&](const std::string& filters, int count) {
        const Bytes all = ffmpeg_frames(
            "-f lavfi -i mandelbrot=size=320x240:end_pts=20:rate=50 -vf "
            "\"rotate=t/2,crop=160:120,format=" +
                (pixels + filters) + "\"",
            count);
        Buffers frames;
        for (size_t at = 0; at < all.size(); at += info.size)
          frames.push_back(
              timed(BufferRef(gst_buffer_new_memdup(&all[at], info.size)), frames.size(), 0));
        return frames;
      };
      const std::string interlacing = std::string(",interlace=lowpass=off:scan=") + scan;
      const Buffers original = through("", kFrames);
      const auto error_of = [&](const Buffers& frames) {
        double sum = 0;
        for (size_t at = 0; at < kFrames; ++at) {
          const Picture a(info, frames.at(at).get());
          const Picture b(info, original.at(at).get());
          for (int c = 0; c < 3; ++c) {
            for (int place = 0; place < a.width(c) * a.height(c); ++place) {
              const int x = place % a.width(c);
              sum +=
                  std::pow(a.code(c, x, place / a.width(c)) - b.code(c, x, place / a.width(c)), 2);
            }
          }
        }
        return 10 * std::log10(sum);
      };
      EXPECT_LT(error_of(Deinterlacer(caps).play(through(interlacing, kFrames))),
                error_of(through(interlacing + ",bwdif=send_field", kFrames)) + 0.3)
          << format << " " << scan;
    }
  }
}

TEST_F(Deinterlacing, TimesEachFieldAndReportsItsDelay) {
  const CapsRef caps = fields_caps("interleaved");
  const Buffers frames = noise(caps, 3);
  const Deinterlacer by_field(caps);
  EXPECT_TRUE(by_field.push({frames[0]}).empty());
  EXPECT_EQ(gst_harness_query_latency(by_field.get()), kFrameTime);
  const Buffers fields = by_field.play({frames[1], frames[2]});
  EXPECT_EQ(milliseconds_of(fields), (Times{0, 20, 40, 60, 80, 100}));
  EXPECT_EQ(milliseconds_of(fields, &GstBuffer::duration), Times(6, 20));
  EXPECT_EQ(GST_BUFFER_FLAGS(fields[2].get()) & kTopFirst, 0U);
  EXPECT_TRUE(says(to_string(by_field.output_caps().get()), "framerate=(fraction)50/1"));

  const Deinterlacer by_frame(caps, "rate=frame");
  const Buffers firsts = by_frame.play(frames);
  EXPECT_EQ(milliseconds_of(firsts), (Times{0, 40, 80}));
  EXPECT_EQ(milliseconds_of(firsts, &GstBuffer::duration), Times(3, 40));
  EXPECT_TRUE(says(to_string(by_frame.output_caps().get()), "framerate=(fraction)25/1"));
  expect_same_pictures(caps, firsts, {fields[0], fields[2], fields[4]});
}

TEST_F(Deinterlacing, LeavesOutTheFieldsThatASeekHasCutOff) {
  const CapsRef caps = fields_caps("interleaved");
  const Deinterlacer element(caps);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 20 * GST_MSECOND;
  segment.stop = 100 * GST_MSECOND;
  element.send(gst_event_new_segment(&segment));
  const Buffers frames = noise(caps, 3);
  frames[0]->pts = frames[0]->duration = frames[2]->duration = segment.start;
  const Buffers out = element.play(frames);
  EXPECT_EQ(milliseconds_of(out), (Times{20, 40, 60, 80}));
  const Buffers whole = Deinterlacer(caps).play(noise(caps, 3));
  expect_same_pictures(caps, out, {whole.begin() + 1, whole.end() - 1});
}

TEST_F(Deinterlacing, PassesProgressiveFramesUntouched) {
  const CapsRef caps = fields_caps("mixed");
  Buffers frames = noise(caps, 4);
  frames[1] = timed(any_frame(caps), 1, 0);
  const Deinterlacer mixed(caps);
  const Buffers early = mixed.push({frames[0], frames[1]});
  EXPECT_EQ(milliseconds_of(early), (Times{0, 20, 40}));
  EXPECT_EQ(early.at(2).get(), frames[1].get());
  EXPECT_EQ(milliseconds_of(mixed.play({frames[2], frames[3]})), (Times{80, 100, 120, 140}));

  const Deinterlacer progressive(fields_caps("progressive"));
  EXPECT_EQ(progressive.push({frames[1]}).at(0).get(), frames[1].get());
  EXPECT_EQ(gst_harness_query_latency(progressive.get()), 0U);
  const Buffers uploaded = Deinterlacer(caps, "", "gpucudadeinterlace", kCuda).push({frames[1]});
  EXPECT_TRUE(cuda::cuda_memory_of(uploaded.at(0).get()));
  expect_same_pictures(caps, uploaded, {frames[1]});
}

TEST_F(Deinterlacing, TakesTheFieldOrderFromThePropertyOrTheBuffer) {
  const CapsRef caps = fields_caps("mixed");
  const Buffers top = noise(caps, 3);
  Buffers bottom = noise(caps, 3);
  for (const BufferRef& frame : bottom)
    GST_BUFFER_FLAG_UNSET(frame.get(), GST_VIDEO_BUFFER_FLAG_TFF);
  const Buffers out = Deinterlacer(caps).play(bottom);
  expect_same_pictures(caps, Deinterlacer(caps, "field-order=bottom-first").play(top), out);
  for (int x = 0; x < 64; ++x)
    EXPECT_EQ(Picture(info_of(caps), out[0].get()).code(0, x, 9),
              Picture(info_of(caps), top[0].get()).code(0, x, 9));
}

TEST_F(Deinterlacing, TakesABufferForEachField) {
  const CapsRef caps = fields_caps("interleaved", "GRAY8");
  const Buffers frames = noise(caps, 3);
  Buffers fields;
  for (size_t number = 0; number < 6; ++number) {
    const MappedFrame frame(info_of(caps), frames[number / 2].get(), GST_MAP_READ);
    Bytes rows;
    for (int y = static_cast<int>(number % 2); y < 48; y += 2)
      rows.insert(rows.end(), frame.sample(0, 0, y), frame.sample(0, 64, y));
    GstBuffer* field = fields.emplace_back(gst_buffer_new_memdup(rows.data(), rows.size())).get();
    field->pts = number * kFrameTime / 2;
    gst_buffer_add_video_caption_meta(field, GST_VIDEO_CAPTION_TYPE_CEA608_RAW, rows.data(), 2);
    GST_BUFFER_FLAG_SET(field, number % 2 == 0 ? GST_VIDEO_BUFFER_FLAG_TOP_FIELD
                                               : GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD);
  }
  const CapsRef alternate = fields_caps("alternate", "GRAY8");
  gst_caps_set_features_simple(alternate.get(),
                               gst_caps_features_new_single(GST_CAPS_FEATURE_FORMAT_INTERLACED));
  for (const char* rate : {"rate=field", "rate=frame"}) {
    const Buffers out = Deinterlacer(alternate, rate).play(fields);
    const Buffers expected = Deinterlacer(caps, rate).play(frames);
    expect_same_pictures(caps, out, expected);
    for (const BufferRef& frame : out)
      EXPECT_EQ(gst_buffer_get_n_meta(frame.get(), GST_VIDEO_CAPTION_META_API_TYPE),
                6 / out.size());
    EXPECT_EQ(milliseconds_of(out), milliseconds_of(expected));
    EXPECT_EQ(milliseconds_of(out, &GstBuffer::duration),
              milliseconds_of(expected, &GstBuffer::duration));
  }
}

TEST_F(Deinterlacing, LosesNoFrameToNewCapsAndKeepsNoneOverAFlush) {
  const CapsRef caps = fields_caps("interleaved");
  const CapsRef other = fields_caps("interleaved", "I420", {32, 20});
  const Buffers frames = noise(caps, 2);
  const Deinterlacer element(caps);
  element.push({frames[0]});
  expect_same_pictures(caps, element.send(gst_event_new_caps(other.get())),
                       Deinterlacer(caps).play({frames[0]}));
  element.push(noise(other, 1));
  element.send(gst_event_new_flush_start());
  element.send(gst_event_new_flush_stop(TRUE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.rate = -1;
  segment.stop = 2 * kFrameTime;
  EXPECT_TRUE(element.send(gst_event_new_segment(&segment)).empty());
  // The method is the same in both directions of time.
  const Buffers forwards = noise(other, 2);
  Buffers backwards = element.play({forwards[1], forwards[0]});
  EXPECT_EQ(milliseconds_of(backwards), (Times{60, 40, 20, 0}));
  std::ranges::reverse(backwards);
  expect_same_pictures(other, backwards, Deinterlacer(other).play(forwards));
}

TEST_F(Deinterlacing, SendsEachCaptionOnce) {
  const CapsRef caps = fields_caps("interleaved");
  const BufferRef frame = noise(caps, 1)[0];
  const Bytes triplets = {0xFC, 1, 2, 0xFD, 3, 4, 0xFF, 5, 6, 0xFE, 7, 8, 0xFE, 9, 10, 0xFA, 0, 0};
  const Bytes pair = {11, 12};
  gst_buffer_add_video_caption_meta(frame.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW, triplets.data(),
                                    triplets.size());
  gst_buffer_add_video_caption_meta(frame.get(), GST_VIDEO_CAPTION_TYPE_CEA608_RAW, pair.data(),
                                    pair.size());
  gst_buffer_add_video_time_code_meta_full(frame.get(), 25, 1, nullptr,
                                           GST_VIDEO_TIME_CODE_FLAGS_INTERLACED, 1, 2, 3, 24, 1);
  const auto captions_of = [](const BufferRef& buffer) {
    std::set<Bytes> all;
    gpointer place = nullptr;
    while (auto* meta = reinterpret_cast<GstVideoCaptionMeta*>(gst_buffer_iterate_meta_filtered(
               buffer.get(), &place, GST_VIDEO_CAPTION_META_API_TYPE)))
      all.emplace(meta->data, meta->data + meta->size);
    return all;
  };
  const Buffers fields = Deinterlacer(caps).play({frame});
  EXPECT_EQ(captions_of(fields.at(0)),
            (std::set<Bytes>{pair, {0xFC, 1, 2, 0xFF, 5, 6, 0xFE, 7, 8}}));
  EXPECT_EQ(captions_of(fields.at(1)), (std::set<Bytes>{{0xFD, 3, 4, 0xFE, 9, 10, 0xFA, 0, 0}}));
  const GstVideoTimeCode& code = gst_buffer_get_video_time_code_meta(fields[1].get())->tc;
  EXPECT_EQ(take_string(gst_video_time_code_to_string(&code)), "01:02:03:49");
  EXPECT_TRUE(gst_video_time_code_is_valid(&code));
  EXPECT_EQ(captions_of(Deinterlacer(caps, "rate=frame").play({frame}).at(0)),
            (std::set{pair, triplets}));
}

}  // namespace
}  // namespace gstgpu::test
