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

  // vulkanupload 1.26 lets go of a frame before the GPU has read it, so none is used twice.
  static std::string upload(EncoderRun& run, int frames, const std::string& input = kUsualInput) {
    if (!run.start(input)) return "it does not start";
    const ObjectRef<GstBufferPool> pool = run.proposed_pool();
    gst_buffer_pool_set_active(pool.get(), TRUE);
    std::vector<BufferRef> held(frames);
    for (int number = 0; number < frames; ++number) {
      gst_buffer_pool_acquire_buffer(pool.get(), held[number].out(), nullptr);
      run.pattern.draw(run.info, held[number].get(), number);
      GST_BUFFER_PTS(held[number].get()) = number * GST_SECOND / 30;
      run.push(held[number]);
    }
    run.send(gst_event_new_eos());
    gst_buffer_pool_set_active(pool.get(), FALSE);
    return run.run();
  }
};

TEST_F(VulkanImages, GiveWhatSystemMemoryGives) {
  for (const std::string format : {"NV12", "RGBA", "BGRA", "RGBx", "BGRx"}) {
    // vulkanupload 1.26 takes rows to have no padding.
    for (const std::string size : {"width=256,height=144", "width=248,height=130"}) {
      const std::string input = "framerate=30/1,format=" + format + "," + size;
      SCOPED_TRACE(input);
      EncoderRun direct(encoder("", Codec::H265));
      ASSERT_EQ(direct.encode(6, input), "");
      EncoderRun run(uploaded("gpuvkenc ! video/x-h265"));
      ASSERT_EQ(upload(run, 6, input), "");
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
  ASSERT_EQ(upload(run, 40), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 40), INFINITY));
  EXPECT_EQ(traced("device").size(), 1U);
}

TEST_F(VulkanImages, ServeTwoEncodersAndAConverter) {
  // The validation layer finds fault with the converter's own barriers.
  if (ran_without_validation()) return;
  EncoderRun run(
      uploaded("tee name=both ! gpuvkenc ! video/x-h265 ! fakesink async=false both. ! "
               "vulkancolorconvert ! " +
               std::string(kImages) + ",format=RGBA ! gpuvkenc ! video/x-h264,colorimetry=bt709"));
  ASSERT_EQ(upload(run, 8, kUsualInput + std::string(",colorimetry=bt709")), "");
  const Played played = play(run.output());
  ASSERT_EQ(played.frames.size(), 8U);
  // The pattern has colours that RGB lacks.
  for (int number = 0; number < 8; ++number)
    EXPECT_GT(psnr(*played.frames[number], run.pattern, number, 0), 25);
  EXPECT_EQ(traced("encode").size(), 16U);
}

}  // namespace
}  // namespace gstgpu::test
