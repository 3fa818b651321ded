// gpuhostconvert does what gpucudaconvert does, without a GPU.
#include <algorithm>

#include "support/gpu.h"

namespace gstgpu::test {
namespace {

std::vector<Bytes> converted_by(const std::string& before, const std::string& element,
                                const std::string& after) {
  Pipeline pipeline("videotestsrc num-buffers=2 ! video/x-raw,width=322,height=182," + before +
                    " ! " + element + " " + after + " ! fakesink name=sink");
  std::vector<Bytes> frames;
  pipeline.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* buffer) {
    frames.push_back(raw_frame(pad, buffer).bytes);
  });
  EXPECT_EQ(pipeline.run(), "") << element << " " << after;
  return frames;
}

class HostConvert : public GpuTest {};

TEST_F(HostConvert, GivesTheFramesOfGpucudaconvert) {
  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {"format=NV12", "! video/x-raw,format=NV12"},
           {"format=I420", "! video/x-raw,format=RGB"},
           {"format=I420", "crop-left=20 crop-top=6 video-direction=90r ! video/x-raw,format=RGBA"},
           {"format=BGRx", "method=lanczos ! video/x-raw,format=I420,width=101,height=99"},
           {"format=P010_10LE,colorimetry=bt2100-pq",
            "! video/x-raw,format=RGBP,colorimetry=sRGB"}}) {
    const auto ours = converted_by(before, "gpuhostconvert", after);
    const auto expected = converted_by(before, "gpucudaconvert", after);
    ASSERT_EQ(ours.size(), 2);
    // A GPU's logarithms and powers are approximate.
    EXPECT_TRUE(
        std::ranges::equal(ours[1], expected.at(1),
                           [](int a, int b) { return std::abs(a - b) <= (simulated() ? 0 : 1); }))
        << before << " " << after;
  }
}

}  // namespace
}  // namespace gstgpu::test
