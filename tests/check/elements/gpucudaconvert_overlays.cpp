// Overlays and logos, compared with GStreamer's blending on the CPU.
#include <cmath>

#include "convert_harness.h"
#include "gst/gpu/convert/formats.h"
#include "gst/gpu/video/mapped_frame.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

using Overlays = GpuTest;
using Composition = MiniRef<GstVideoOverlayComposition>;
using Rectangle = MiniRef<GstVideoOverlayRectangle>;

CapsRef frame_caps(const std::string& format, const std::string& more = "") {
  const bool is_yuv = GST_VIDEO_FORMAT_INFO_IS_YUV(
      gst_video_format_get_info(gst_video_format_from_string(format.c_str())));
  return caps_of("video/x-raw,width=64,height=48,framerate=30/1,pixel-aspect-ratio=1/1,format=" +
                 format + (is_yuv && more.empty() ? ",colorimetry=bt709" : more));
}

Rectangle rectangle_of(const Bytes& pixels, Size size, Rect place, bool is_premultiplied = false,
                       GstVideoFormat format = GST_VIDEO_FORMAT_BGRA) {
  const BufferRef buffer(gst_buffer_new_memdup(pixels.data(), pixels.size()));
  gst_buffer_add_video_meta(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, format, size.width,
                            size.height);
  return Rectangle(gst_video_overlay_rectangle_new_raw(
      buffer.get(), place.x, place.y, place.width, place.height,
      is_premultiplied ? GST_VIDEO_OVERLAY_FORMAT_FLAG_PREMULTIPLIED_ALPHA
                       : GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE));
}

Rectangle noisy_rectangle(Size size, Rect place, bool is_premultiplied = false,
                          GstVideoFormat format = GST_VIDEO_FORMAT_BGRA) {
  std::mt19937 random(place.x + 100);
  Bytes pixels(size_t{4} * size.width * size.height);
  std::ranges::generate(pixels, [&] { return static_cast<uint8_t>(random()); });
  for (size_t at = 0; is_premultiplied && at < pixels.size(); ++at) {
    if (at % 4 != 3) pixels[at] = pixels[at] * pixels[at | 3] / 255;
  }
  return rectangle_of(pixels, size, place, is_premultiplied, format);
}

Composition composition_of(const std::vector<Rectangle>& rectangles) {
  Composition composition(gst_video_overlay_composition_new(nullptr));
  for (const Rectangle& one : rectangles)
    gst_video_overlay_composition_add_rectangle(composition.get(), one.get());
  return composition;
}

BufferRef carrying(const BufferRef& frame, const Composition& composition) {
  BufferRef copy(gst_buffer_copy(frame.get()));
  gst_buffer_add_video_overlay_composition_meta(copy.get(), composition.get());
  return copy;
}

BufferRef blended_on_cpu(const CapsRef& caps, const BufferRef& frame,
                         const Composition& composition) {
  BufferRef copy(gst_buffer_copy_deep(frame.get()));
  const MappedFrame mapped(info_of(caps), copy.get(), GST_MAP_READWRITE);
  gst_video_overlay_composition_blend(composition.get(), const_cast<GstVideoFrame*>(mapped.get()));
  return copy;
}

Distance frames_apart(const CapsRef& caps, const BufferRef& a, const BufferRef& b) {
  return distance({info_of(caps), a.get()}, {info_of(caps), b.get()});
}

TEST_F(Overlays, MatchGStreamersBlending) {
  const Rectangle faint = noisy_rectangle({9, 7}, {41, 3, 9, 7});
  gst_video_overlay_rectangle_set_global_alpha(faint.get(), 0.4F);
  const Composition composition = composition_of({noisy_rectangle({20, 10}, {-3, -5, 20, 10}),
                                                  noisy_rectangle({15, 9}, {4, 11, 15, 9}, true),
                                                  faint, noisy_rectangle({8, 8}, {50, 37, 21, 19}),
                                                  noisy_rectangle({4, 4}, {900, 900, 4, 4})});
  for (const std::string factory : {"gpucudaconvert", "gpuhostconvert"}) {
    for (const std::string format :
         {"NV12", "I420", "NV21", "Y42B", "UYVY", "Y444", "BGR", "RGB", "GBR"}) {
      const CapsRef caps = frame_caps(format);
      const BufferRef frame = any_frame(caps);
      const BufferRef before(gst_buffer_copy_deep(frame.get()));
      const BufferRef out =
          ConvertHarness(caps, caps, "", nullptr, factory).convert(carrying(frame, composition));
      EXPECT_LE(frames_apart(caps, out, blended_on_cpu(caps, frame, composition)).worst, 2)
          << factory << format;
      EXPECT_GT(frames_apart(caps, out, frame).worst, 100);
      EXPECT_EQ(frames_apart(caps, frame, before).worst, 0) << "The input was drawn on";
      EXPECT_FALSE(gst_buffer_get_video_overlay_composition_meta(out.get()));
    }
  }
}

TEST_F(Overlays, GoOverFramesWithAlpha) {
  const CapsRef caps = frame_caps("BGRA");
  const BufferRef frame(gst_buffer_new_allocate(nullptr, info_of(caps).size, nullptr));
  gst_buffer_memset(frame.get(), 0, 102, G_MAXSIZE);
  const Composition red = composition_of({rectangle_of({0, 0, 255, 51}, {1, 1}, {0, 0, 1, 1})});
  const Picture out(info_of(caps), ConvertHarness(caps, caps).convert(carrying(frame, red)).get());
  // This is Porter and Duff's formula, with alphas of 0.2 and 0.4.
  EXPECT_NEAR(out.code(3, 0, 0), 255 * (0.2 + 0.8 * 0.4), 0.5);
  EXPECT_NEAR(out.code(0, 0, 0), (0.2 * 255 + 0.8 * 0.4 * 102) / (0.2 + 0.8 * 0.4), 0.5);
}

TEST_F(Overlays, InYuvKeepTheirCodes) {
  const Composition composition =
      composition_of({noisy_rectangle({20, 10}, {6, 4, 20, 10}, false, GST_VIDEO_FORMAT_AYUV)});
  for (const char* colours : {",colorimetry=bt601", ",colorimetry=bt709"}) {
    const CapsRef caps = frame_caps("NV12", colours);
    const BufferRef frame = any_frame(caps);
    const BufferRef out = ConvertHarness(caps, caps).convert(carrying(frame, composition));
    EXPECT_LE(frames_apart(caps, out, blended_on_cpu(caps, frame, composition)).worst, 2);
  }
}

TEST_F(Overlays, CoverEveryFormatWithTheConvertersColour) {
  const Composition orange =
      composition_of({rectangle_of({20, 140, 240, 255}, {1, 1}, {0, 0, 64, 48})});
  const CapsRef rgb = frame_caps("BGRA", ",colorimetry=sRGB");
  const BufferRef plain = blended_on_cpu(rgb, any_frame(rgb), orange);
  std::vector<CapsRef> all = {frame_caps("NV12", ",colorimetry=bt601"),
                              frame_caps("P010_10LE", ",colorimetry=bt2100-pq"),
                              frame_caps("I420", ",colorimetry=bt709,interlace-mode=interleaved")};
  for (const GstVideoFormat format : convert::video_formats())
    all.push_back(frame_caps(gst_video_format_to_string(format)));
  for (const CapsRef& caps : all) {
    const CapsRef progressive(gst_caps_copy(caps.get()));
    gst_caps_set_simple(progressive.get(), "interlace-mode", G_TYPE_STRING, "progressive", nullptr);
    const ConvertHarness reference(rgb, progressive);
    const BufferRef expected = reference.convert(plain);
    const CapsRef full(gst_caps_copy(reference.output_caps().get()));
    gst_caps_set_simple(full.get(), "interlace-mode", G_TYPE_STRING,
                        gst_video_interlace_mode_to_string(info_of(caps).interlace_mode), nullptr);
    const BufferRef out = ConvertHarness(full, full).convert(carrying(any_frame(full), orange));
    EXPECT_LE(frames_apart(full, out, expected).worst, 1) << to_string(caps.get());
  }
}

TEST_F(Overlays, GoThroughTheConversionWithThePicture) {
  const CapsRef from = frame_caps("NV12");
  const CapsRef to =
      caps_of("video/x-raw,format=RGBA,width=30,height=30,framerate=30/1,pixel-aspect-ratio=1/1");
  const Composition composition = composition_of(
      {noisy_rectangle({30, 20}, {9, 5, 30, 20}), noisy_rectangle({30, 20}, {19, 15, 30, 20})});
  const BufferRef frame = carrying(to_cuda(from, any_frame(from)), composition);
  const CapsRef on_gpu = cuda::in_cuda_memory(from);
  const ConvertHarness turning(on_gpu, to, "video-direction=90r crop-left=12");
  const BufferRef drawn_first = ConvertHarness(on_gpu, on_gpu).convert(frame);
  EXPECT_GT(frames_apart(from, drawn_first, any_frame(from)).worst, 100);
  EXPECT_EQ(frames_apart(to, turning.convert(frame), turning.convert(drawn_first)).worst, 0);
}

TEST_F(Overlays, AreUploadedOnlyWhenTheyChange) {
  const CapsRef caps = frame_caps("BGRx");
  const ConvertHarness harness(caps, caps);
  const BufferRef frame = any_frame(caps);
  const Rectangle fixed = rectangle_of({0, 0, 255, 255}, {1, 1}, {0, 0, 1, 1});
  harness.convert(carrying(frame, composition_of({fixed})));
  // Writing behind the rectangle's back shows whether its pixels are read again.
  const uint8_t red = 7;
  const MappedBuffer pixels(gst_video_overlay_rectangle_get_pixels_unscaled_raw(
      fixed.get(), GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE));
  const_cast<uint8_t&>(pixels.bytes()[2]) = red;
  for (uint8_t number = 0; number < 100; ++number) {
    // Together these take many times the memory that holds them.
    const Rectangle changing = rectangle_of({0, 0, number, 255}, {1, 1}, {8, 8, 200 + number, 200});
    gst_video_overlay_rectangle_set_render_rectangle(fixed.get(), number % 8, 0, 1, 1);
    const Picture out(info_of(caps),
                      harness.convert(carrying(frame, composition_of({changing, fixed}))).get());
    ASSERT_EQ(out.code(0, number % 8, 0), 255);
    ASSERT_EQ(out.code(0, 20, 20), number);
  }
}

TEST_F(Overlays, AreDrawnInOrderHoweverManyThereAre) {
  std::mt19937 random(1);
  std::vector<Rectangle> boxes;
  while (boxes.size() < 300) {
    const auto any = [&](int limit) { return static_cast<int>(random() % limit); };
    boxes.push_back(rectangle_of({static_cast<uint8_t>(any(256)), 9, 9, 255}, {1, 1},
                                 {any(64), any(48), 1 + any(3), 1 + any(3)}));
  }
  boxes.push_back(rectangle_of({1, 2, 3, 255}, {1, 1}, {60, 40, 1000, 1000}));
  const CapsRef caps = frame_caps("RGB");
  const BufferRef frame = any_frame(caps);
  const ConvertHarness harness(caps, caps);
  EXPECT_EQ(frames_apart(caps, harness.convert(carrying(frame, composition_of(boxes))),
                         blended_on_cpu(caps, frame, composition_of(boxes)))
                .worst,
            0);
  const Composition huge =
      composition_of({rectangle_of({1, 2, 3, 255}, {1, 1}, {0, 0, 99999, 99999})});
  EXPECT_TRUE(says(harness.error_for(carrying(frame, huge)), "a side is at most 16384"));
}

TEST_F(Overlays, OfTextStayOnTheGpu) {
  if (!has_element("timeoverlay")) GTEST_SKIP() << "needs timeoverlay";
  const std::string source =
      "videotestsrc num-buffers=3 ! video/x-raw,format=NV12,width=320,height=96,colorimetry=bt709 "
      "! ";
  // The CPU's own rounding adds up where two overlays meet, so these lie apart.
  for (const std::string shaded : {"false", "true"}) {
    const std::string text =
        "timeoverlay name=clock auto-resize=false shaded-background=" + shaded +
        " ! queue ! textoverlay text=Hello auto-resize=false halignment=right ypad=0";
    bool gets_cuda_memory = false;
    Recording from_gpu(source + "gpucudaconvert ! " + kCuda + " ! gpucudaconvert ! " + text +
                       " ! gpucudaconvert ! video/x-raw");
    from_gpu.on_buffer("clock", "video_sink", [&](GstPad*, GstBuffer* buffer) {
      gets_cuda_memory = cuda::cuda_memory_of(buffer) != nullptr;
    });
    ASSERT_EQ(from_gpu.run(), "");
    EXPECT_EQ(gets_cuda_memory, shaded == "false");
    const auto expected = record(source + text + " ! video/x-raw");
    ASSERT_EQ(from_gpu.frames.size(), 3U);
    for (size_t index = 0; index < 3; ++index) {
      EXPECT_TRUE(std::ranges::equal(from_gpu.frames[index].bytes, expected[index].bytes,
                                     [](int a, int b) { return std::abs(a - b) <= 2; }));
    }
  }
}

TEST_F(Overlays, HaveTheReferenceWhiteOfHdrInSystemMemoryToo) {
  if (!has_element("textoverlay")) GTEST_SKIP() << "needs textoverlay";
  for (const std::string factory : {"gpucudaconvert", "gpuhostconvert"}) {
    const Bytes bytes = record(
                            "videotestsrc num-buffers=1 pattern=black ! "
                            "video/x-raw,format=I420_10LE,colorimetry=bt2100-pq"
                            " ! textoverlay text=H font-desc=90 ! " +
                            factory + " ! video/x-raw")
                            .at(0)
                            .bytes;
    const std::span luma(reinterpret_cast<const uint16_t*>(bytes.data()), bytes.size() / 3);
    // ITU-R BT.2408 puts it at 58% of the signal.
    EXPECT_NEAR(std::ranges::max(luma), 64 + 0.58 * 876, 2) << factory;
  }
}

TEST_F(Overlays, IncludeALogoAtTheOutputsSize) {
  if (!has_element("pngenc")) GTEST_SKIP() << "needs pngenc";
  const TemporaryFile png;
  ASSERT_EQ(Pipeline("videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xFFF08C14 ! "
                     "video/x-raw,format=RGBA,width=6,height=4 ! pngenc ! filesink " +
                     location(png.path))
                .run(),
            "");
  const CapsRef from = frame_caps("NV12");
  const BufferRef frame = any_frame(from);
  for (const CapsRef& to :
       {caps_of("video/x-raw,format=RGB,width=32,height=24,framerate=30/1"),
        caps_of("other/tensors,types=float32,dimensions=32:24:3:1,framerate=30/1")}) {
    const ConvertHarness harness(from, to,
                                 "logo-x=-2 logo-y=3 logo-alpha=0.75 mean=<0.5> deviation=<0.25>");
    const Picture plain(info_of(to), harness.convert(frame).get());
    harness.set("logo", png.path.c_str());
    const Picture marked(info_of(to), harness.convert(frame).get());
    const bool is_tensor = convert::is_tensor(*plain.info.finfo);
    const double red = is_tensor ? (240.0 / 255 - 0.5) / 0.25 : 240;
    for (int y = 0; y < 24; ++y) {
      for (int x = 0; x < 32; ++x) {
        const double alpha = x >= 24 && x < 30 && y >= 3 && y < 7 ? 0.75 : 0;
        ASSERT_NEAR(marked.code(0, x, y), std::lerp(plain.code(0, x, y), red, alpha),
                    is_tensor ? 1e-4 : 0.51);
      }
    }
  }
  // The logo ends pass-through.
  const ConvertHarness passing(from, from);
  EXPECT_EQ(passing.convert(frame).get(), frame.get());
  passing.set("logo", png.path.c_str());
  EXPECT_GT(frames_apart(from, passing.convert(frame), frame).worst, 0);

  const TemporaryFile empty;
  const TemporaryFile text;
  text.append(Bytes(100, 'x'));
  for (const std::string& path : {empty.path, text.path, png.path + ".absent"})
    EXPECT_TRUE(says(ConvertHarness(from, from, "logo=" + path).error_for(frame),
                     "Cannot read the logo '" + path));
}

}  // namespace
}  // namespace gstgpu::test
