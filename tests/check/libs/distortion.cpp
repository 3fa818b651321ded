// The benchmarks' PSNR and SSIM, beside FFmpeg's.
#include "benchmarks/distortion.h"

#include <gtest/gtest.h>

#include "gst/gpu/core/handles.h"
#include "support/ffmpeg_filter.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

// The size is no multiple of SSIM's blocks. The frames differ in quality, so that a mean of their
// decibels would show.
constexpr const char* kSharpClip = "testsrc2=s=148x86:r=3:d=1,format=yuv420p";
constexpr const char* kBlurredClip =
    "testsrc2=s=148x86:r=3:d=1,format=yuv420p,noise=c0s=9:c1s=30,boxblur=2:enable=n";

BufferRef nv12_frame_of(const std::string& clip, int number) {
  const Bytes frame = ffmpeg_frame(
      "-f lavfi -i " + clip + " -vf trim=start_frame=" + std::to_string(number) + " -pix_fmt nv12");
  return BufferRef(gst_buffer_new_memdup(frame.data(), frame.size()));
}

double our_decibels(bench::Metric metric) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, 148, 86);
  bench::Distortion distortion(metric);
  for (int number = 0; number < 3; ++number) {
    distortion.add({info, nv12_frame_of(kSharpClip, number).get(), GST_MAP_READ},
                   {info, nv12_frame_of(kBlurredClip, number).get(), GST_MAP_READ});
  }
  return distortion.decibels();
}

// Returns the number after `label` in the summary that an FFmpeg filter prints.
double ffmpeg_figure(const std::string& filter, const std::string& label) {
  const auto [succeeds, output] =
      run_shell(std::string("ffmpeg -nostdin -hide_banner -f lavfi -i ") + kSharpClip +
                " -f lavfi -i " + kBlurredClip + " -lavfi " + filter + " -f null -");
  const size_t place = output.find(label, output.find("[Parsed_" + filter));
  if (!succeeds || place == std::string::npos) throw std::runtime_error(output);
  return std::stod(output.substr(place + label.size()));
}

TEST(Distortion, PsnrIsFfmpegs) {
  if (!has_ffmpeg()) GTEST_SKIP() << "needs the ffmpeg command";
  const auto psnr = [](const char* label) { return ffmpeg_figure("psnr", label); };
  EXPECT_NEAR(our_decibels(bench::Metric::Psnr), (6 * psnr(" y:") + psnr(" u:") + psnr(" v:")) / 8,
              0.001);
}

TEST(Distortion, SsimIsFfmpegs) {
  if (!has_ffmpeg()) GTEST_SKIP() << "needs the ffmpeg command";
  EXPECT_NEAR(our_decibels(bench::Metric::Ssim), ffmpeg_figure("ssim", " ("), 0.001);
}

}  // namespace
}  // namespace gstgpu::test
