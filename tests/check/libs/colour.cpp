// The kernels' arithmetic, run on the host.
#include <gtest/gtest.h>

#include "gst/gpu/core/mapped_frame.h"
#include "gst/gpu/cuda/convert_plan.h"
#include "support/clips.h"
#include "support/colour_reference.h"

namespace gstgpu::test {
namespace {

using namespace cuda;

void run_thread(const Launch& launch, int column, int row) {
  switch (launch.kernel) {
#define GST_GPU_CASE(name, Job, thread_work) \
  case Kernel::name: return thread_work(std::get<Job>(launch.job), column, row);
    GST_GPU_CONVERT_KERNELS(GST_GPU_CASE)
  }
}

void convert(const GstVideoInfo& from, GstBuffer* input, const GstVideoInfo& to,
             GstBuffer* output) {
  const MappedFrame in(from, input, GST_MAP_READ);
  const MappedFrame out(to, output, GST_MAP_WRITE);
  for (const Launch& launch :
       ConvertPlan(from, to).launches(FrameView::of(*in.get()), FrameView::of(*out.get()),
                                      GST_VIDEO_INFO_IS_INTERLACED(&from))) {
    // A launch is whole blocks, so some threads lie outside the picture.
    for (int row = 0; row < launch.rows + kBlockRows; ++row) {
      for (int column = 0; column < launch.columns + kBlockColumns; ++column) {
        run_thread(launch, column, row);
      }
    }
  }
}

TEST(Colour, IsWithinRoundingOfDoublePrecision) {
  std::mt19937 random(2);
  for (int round = 0; round < 1500; ++round) {
    const auto [from, to, padding] = random_conversion(random);
    const BufferRef input = random_frame(info_of(from), padding, random);
    const BufferRef output = random_frame(info_of(to), padding, random);
    convert(info_of(from), input.get(), info_of(to), output.get());
    ASSERT_LE(conversion_error(info_of(from), input.get(), info_of(to), output.get()), 0.51)
        << to_string(from.get()) << " to " << to_string(to.get());
  }
}

// The 100% colour bars, as ITU-R BT.601 and BT.709 give them.
TEST(Colour, GivesThePublishedColourBars) {
  struct Bar {
    const char* colorimetry;
    Bytes rgb;
    Bytes yuv;
  };
  for (const auto& [colorimetry, rgb, yuv] : {Bar{"bt601", {255, 0, 0}, {81, 90, 240}},
                                              {"bt601", {0, 255, 0}, {145, 54, 34}},
                                              {"bt601", {0, 0, 255}, {41, 240, 110}},
                                              {"bt709", {255, 0, 0}, {63, 102, 240}},
                                              {"bt709", {0, 255, 0}, {173, 42, 26}},
                                              {"bt709", {255, 255, 0}, {219, 16, 138}},
                                              {"bt709", {255, 255, 255}, {235, 128, 128}}}) {
    GstVideoInfo from;
    GstVideoInfo to;
    gst_video_info_set_format(&from, GST_VIDEO_FORMAT_BGRx, 1, 1);
    gst_video_info_set_format(&to, GST_VIDEO_FORMAT_NV12, 1, 1);
    gst_video_colorimetry_from_string(&to.colorimetry, colorimetry);
    const Bytes pixel = {rgb[2], rgb[1], rgb[0], 0};
    const BufferRef input(gst_buffer_new_memdup(pixel.data(), pixel.size()));
    const BufferRef output(gst_buffer_new_allocate(nullptr, to.size, nullptr));
    convert(from, input.get(), to, output.get());
    EXPECT_EQ(planar_bytes(to, output.get()), yuv) << colorimetry;
  }
}

}  // namespace
}  // namespace gstgpu::test
