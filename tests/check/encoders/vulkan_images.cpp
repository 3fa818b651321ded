// Frames from upstream's Vulkan elements.
#include "vulkan.h"

namespace gstgpu::test {
namespace {

class VulkanImages : public SimulatedVulkan {
 protected:
  void SetUp() override {
    SimulatedVulkan::SetUp();
    if (IsSkipped()) return;
    const ObjectRef<GstElementFactory> ours(gst_element_factory_find("gpuvkenc"));
    if (!ObjectRef<GstElementFactory>(gst_element_factory_find("vulkanupload")) ||
        !gst_element_factory_can_sink_any_caps(ours.get(),
                                               CapsRef(gst_caps_from_string(kImages)).get())) {
      GTEST_SKIP() << "needs gstreamer-vulkan and its plugin";
    }
  }

  static constexpr const char* kImages = "video/x-raw(memory:VulkanImage)";
  static std::string uploaded(const std::string& rest) {
    return "vulkanupload name=encoder ! " + std::string(kImages) + " ! " + rest;
  }
};

TEST_F(VulkanImages, GiveWhatSystemMemoryGives) {
  for (const std::string format : {"NV12", "I420", "P010_10LE", "RGBA", "BGRA", "RGBx", "BGRx"}) {
    for (const std::string size : {"width=256,height=144", "width=250,height=130"}) {
      const std::string input = "framerate=30/1,format=" + format + "," + size;
      SCOPED_TRACE(input);
      EncoderRun direct(encoder("", Codec::H265));
      ASSERT_EQ(direct.encode(6, input), "");
      EncoderRun run(uploaded("gpuvkenc ! video/x-h265"));
      ASSERT_EQ(run.encode(6, input), "");
      const Played expected = play(direct.output());
      const Played played = play(run.output());
      ASSERT_EQ(played.frames.size(), 6U);
      for (int index = 0; index < 18; ++index) {
        EXPECT_TRUE(samples_of(*played.frames[index / 3], index % 3) ==
                    samples_of(*expected.frames[index / 3], index % 3));
      }
    }
  }
}

TEST_F(VulkanImages, AreEncodedOnTheOneDeviceThatThePipelineHas) {
  simulate("late=1");
  EncoderRun run(uploaded("queue ! gpuvkenc b-frames=1 ! video/x-h264"));
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(40), GST_FLOW_OK);
  run.send(gst_event_new_eos());
  ASSERT_EQ(run.run(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 40), INFINITY));
  EXPECT_EQ(traced("device").size(), 1U);
}

TEST_F(VulkanImages, ServeTwoEncodersAndAConverter) {
  EncoderRun run(
      uploaded("tee name=both ! gpuvkenc ! video/x-h265 ! fakesink async=false both. ! "
               "vulkancolorconvert ! " +
               std::string(kImages) + ",format=RGBA ! gpuvkenc ! video/x-h264,colorimetry=bt709"));
  ASSERT_EQ(run.encode(8, kUsualInput + std::string(",colorimetry=bt709")), "");
  const Played played = play(run.output());
  ASSERT_EQ(played.frames.size(), 8U);
  // The pattern has colours that RGB lacks.
  for (int number = 0; number < 8; ++number)
    EXPECT_GT(psnr(*played.frames[number], run.pattern, number, 0), 25);
  EXPECT_EQ(traced("encode").size(), 16U);
}

}  // namespace
}  // namespace gstgpu::test
