// What gpucudaconvert negotiates, and what becomes of metas.
#include <gst/base/gstbasetransform.h>

#include "convert_harness.h"

namespace gstgpu::test {
namespace {

using Negotiates = GpuTest;

const std::string kRaw = "video/x-raw,framerate=30/1,";

TEST_F(Negotiates, TheOutputThatChangesLeast) {
  struct Case {
    std::string from, downstream, properties, expected;
  };
  const std::string wide = "format=NV12,width=192,height=108,pixel-aspect-ratio=1/1";
  const std::string pal = "format=NV12,width=90,height=72,pixel-aspect-ratio=16/15";
  const std::string hdr =
      "format=P010_10LE,width=64,height=48,colorimetry=bt2100-pq,content-light-level=(string)900:"
      "100";
  for (const auto& [from, downstream, properties, expected] : std::vector<Case>{
           {wide, "width=96", "", "format=NV12,height=54,pixel-aspect-ratio=1/1"},
           {wide, "width=50", "", "height=28,pixel-aspect-ratio=1/1"},
           {wide, "height=216", "", "width=384"},
           {wide, "width=[2,64],height=[2,64]", "", "width=64,height=36"},
           {wide, "width=64,height=64", "", "pixel-aspect-ratio=16/9"},
           {wide, "format=RGBA", "video-direction=90r", "width=108,height=192"},
           {wide, "width=192", "video-direction=90r", "height=342,pixel-aspect-ratio=1/1"},
           {wide, "format=NV12", "crop-left=2 crop-bottom=8", "width=190,height=100"},
           {pal, "pixel-aspect-ratio=1/1", "", "width=96,height=72"},
           {"format=NV12,width=64,height=48", "pixel-aspect-ratio=[1/100,100/1]", "",
            "pixel-aspect-ratio=1/1"},
           {"format=NV12,width=64,height=48", "pixel-aspect-ratio=2/1", "", "width=32,height=48"},
           {wide + ",interlace-mode=interleaved", "format=NV12", "video-direction=90r",
            "interlace-mode=progressive"},
           {hdr, "colorimetry=sRGB", "", "format=RGBA"},
           {pal, "width=180", "", "height=144,pixel-aspect-ratio=16/15"},
           {pal, "format=NV12", "video-direction=90l",
            "width=72,height=90,pixel-aspect-ratio=15/16"},
           {wide + ",colorimetry=bt601", "width=1920", "", "colorimetry=bt601"},
           {wide + ",interlace-mode=interleaved,field-order=top-field-first", "format=NV12",
            "video-direction=vert", "field-order=bottom-field-first"},
           {hdr, "format={RGBA,NV12}", "",
            "format=NV12,colorimetry=bt2100-pq,content-light-level=(string)900:100"},
           {hdr, "format={I420_10LE,Y444,I420}", "", "format=I420"},
           {"format=RGBA,width=64,height=48", "format={Y444,I420,NV12}", "", "format=NV12"},
           {"format=Y444_10LE,width=64,height=48", "format={NV12,GRAY8,Y444_16LE}", "",
            "format=Y444_16LE"},
           {"format=I420_10LE,width=64,height=48", "format={NV12,P010_10LE}", "",
            "format=P010_10LE"}}) {
    const ConvertHarness harness(caps_of(kRaw + from), caps_of(kRaw + downstream), properties);
    harness.convert(any_frame(caps_of(kRaw + from)));
    EXPECT_TRUE(gst_caps_is_subset(harness.output_caps().get(), caps_of(kRaw + expected).get()))
        << from << " for " << downstream << " gives " << to_string(harness.output_caps().get());
  }
}

TEST_F(Negotiates, ACommonFormatWithASourceThatHasAll) {
  const auto frames =
      record("videotestsrc num-buffers=1 ! gpucudaconvert ! video/x-raw,format={Y444,I420}");
  EXPECT_STREQ(GST_VIDEO_INFO_NAME(&frames.at(0).info), "I420");
}

TEST_F(Negotiates, TheInputsMemoryWithASinkThatTakesAnything) {
  EXPECT_FALSE(
      record("videotestsrc num-buffers=1 ! video/x-raw ! gpucudaconvert video-direction=90r")
          .at(0)
          .in_cuda_memory);
}

TEST_F(Negotiates, AgainBeforeItPassesFramesOnButNeverPassesItsCropMetas) {
  if (!has_element("videocrop")) GTEST_SKIP() << "needs videocrop";
  for (const int left : {0, 16}) {
    Recording recording(
        "videotestsrc num-buffers=8 ! video/x-raw,format=I420,width=64,height=48 ! videocrop "
        "left=" +
        std::to_string(left) + " ! gpucudaconvert name=it video-direction=90r ! video/x-raw");
    const ElementRef element = recording.element("it");
    recording.on_buffer("sink", "sink", [&](GstPad*, GstBuffer* buffer) {
      EXPECT_EQ(gst_buffer_get_video_crop_meta(buffer), nullptr);
      g_object_set(element.get(), "video-direction", GST_VIDEO_ORIENTATION_IDENTITY, nullptr);
    });
    ASSERT_EQ(recording.run(), "");
    EXPECT_EQ(gst_base_transform_is_passthrough(GST_BASE_TRANSFORM(element.get())) != FALSE,
              left == 0);
  }
}

TEST_F(Negotiates, ACropThatSuitsOnlyTheNextCaps) {
  const CapsRef small = caps_of(kRaw + "format=RGB,width=16,height=16");
  const CapsRef large = caps_of(kRaw + "format=RGB,width=64,height=16");
  const ConvertHarness harness(small, caps_of("video/x-raw"));
  harness.convert(any_frame(small));
  harness.set("crop-left", "40");
  gst_harness_set_src_caps(harness.get(), large.copy());
  harness.convert(any_frame(large));
  EXPECT_EQ(info_of(harness.output_caps()).width, 24);
}

TEST_F(Negotiates, SdrByTheMetadataAndThenWithoutIt) {
  // This PQ code is 400 cd/m².
  const std::vector<uint16_t> grey(4, 42766);
  const auto level_with = [&](const std::string& peak, const std::string& properties) {
    const ConvertHarness harness(caps_of(kRaw +
                                         "format=RGBA64_LE,width=1,height=1,colorimetry=(string)1:"
                                         "1:14:7,content-light-level=(string)" +
                                         peak + ":100"),
                                 caps_of(kRaw + "format=RGB,colorimetry=sRGB"),
                                 "dither=false " + properties);
    const BufferRef output = harness.convert(BufferRef(gst_buffer_new_memdup(grey.data(), 8)));
    EXPECT_FALSE(gst_structure_has_field(gst_caps_get_structure(harness.output_caps().get(), 0),
                                         "content-light-level"));
    return MappedBuffer(output.get()).bytes()[0];
  };
  EXPECT_EQ(level_with("400", ""), 255);
  EXPECT_LT(level_with("4000", ""), 240);
  EXPECT_EQ(level_with("4000", "peak-luminance=400"), 255);
}

TEST_F(Negotiates, TensorsOfTheDisplayedShapeAndOrdinaryVideoFromThem) {
  const CapsRef pal = caps_of(kRaw + "format=NV12,width=90,height=72,pixel-aspect-ratio=16/15");
  const ConvertHarness there(pal, caps_of("other/tensors,types=float16"));
  const BufferRef tensor = there.convert(any_frame(pal));
  EXPECT_STREQ(
      gst_structure_get_string(gst_caps_get_structure(there.output_caps().get(), 0), "dimensions"),
      "96:72:3:1");
  EXPECT_EQ(gst_buffer_get_size(tensor.get()), 96U * 72 * 3 * 2);
  const ConvertHarness back(there.output_caps(),
                            caps_of("video/x-raw,format={Y444_10LE,P010_10LE,I420}"));
  back.convert(tensor);
  EXPECT_TRUE(gst_caps_is_subset(back.output_caps().get(),
                                 caps_of(kRaw + "format=I420,width=96,height=72").get()));
}

TEST_F(Negotiates, AndMovesRegionsWithThePicture) {
  const CapsRef from = caps_of(kRaw + "format=GRAY8,width=100,height=60");
  const CapsRef to = caps_of(kRaw + "width=200,height=200,pixel-aspect-ratio=1/1");
  for (int direction = 0; direction < 8; ++direction) {
    Bytes pixels(size_t{100} * 60);
    for (ptrdiff_t y = 10; y < 25; ++y) std::fill_n(pixels.begin() + 100 * y + 70, 30, 255);
    const BufferRef input(gst_buffer_new_memdup(pixels.data(), pixels.size()));
    gst_buffer_add_video_region_of_interest_meta(input.get(), "cropped", 0, 0, 100, 10);
    GstVideoRegionOfInterestMeta* face =
        gst_buffer_add_video_region_of_interest_meta(input.get(), "face", 70, 5, 30, 20);
    gst_video_region_of_interest_meta_add_param(face, gst_structure_new_empty("roi/test"));
    gst_buffer_add_reference_timestamp_meta(input.get(), caps_of("timestamp/x-test").get(), 1, 2);
    const ConvertHarness harness(
        from, to, "method=nearest crop-top=10 video-direction=" + std::to_string(direction));
    const BufferRef output = harness.convert(input);
    EXPECT_NE(gst_buffer_get_reference_timestamp_meta(output.get(), nullptr), nullptr);
    ASSERT_EQ(gst_buffer_get_n_meta(output.get(), GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 1U);
    GstVideoRegionOfInterestMeta* moved =
        gst_buffer_get_video_region_of_interest_meta(output.get());
    EXPECT_NE(gst_video_region_of_interest_meta_get_param(moved, "roi/test"), nullptr);
    const Picture picture(info_of(harness.output_caps()), output.get());
    for (int at = 0; at < 200 * 200; ++at) {
      const bool inside = at % 200 - moved->x < moved->w && at / 200 - moved->y < moved->h;
      ASSERT_EQ(picture.code(0, at % 200, at / 200), inside ? 255 : 0) << "direction " << direction;
    }
  }
}

#if GST_CHECK_VERSION(1, 28, 0)
TEST_F(Negotiates, AndTellsOtherMetasTheGeometry) {
  static GstVideoRectangle seen;
  static const gchar* tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR, nullptr};
  const auto transform = [](GstBuffer*, GstCustomMeta*, GstBuffer*, GQuark type, gpointer data,
                            gpointer) -> gboolean {
    seen = {10, 20, 30, 5};
    return GST_VIDEO_META_TRANSFORM_IS_MATRIX(type) &&
           gst_video_meta_transform_matrix_rectangle(
               static_cast<GstVideoMetaTransformMatrix*>(data), &seen);
  };
  gst_meta_register_custom("GstGpuTestBox", tags, transform, nullptr, nullptr);
  const CapsRef from = caps_of(kRaw + "format=GRAY8,width=100,height=60");
  const BufferRef input = any_frame(from);
  gst_buffer_add_custom_meta(input.get(), "GstGpuTestBox");
  ConvertHarness(from, caps_of(kRaw + "width=120"), "video-direction=90r").convert(input);
  EXPECT_EQ((Rect{seen.x, seen.y, seen.w, seen.h}), (Rect{70, 20, 10, 60}));
}
#endif

}  // namespace
}  // namespace gstgpu::test
