// The parameter sets that the driver writes are checked, and repaired where that is possible.
#include "vulkan.h"

namespace gstgpu::test {
namespace {

using VulkanHeaders = TracedVulkan;

TEST_F(VulkanHeaders, GetBackTheCroppingThatTheDriverDrops) {
  simulate("uncropped");
  for (const Codec codec : {Codec::H264, Codec::H265}) {
    EncoderRun run(encoder("", codec));
    ASSERT_EQ(run.encode(2, "format=NV12,width=250,height=140,framerate=30/1"), "");
    const Played played = play(run.output());
    EXPECT_EQ((Size{played.frames.at(0)->width, played.frames.at(0)->height}), (Size{250, 140}));
    EXPECT_TRUE(played.show(run.pattern, frames_from(0, 2)));
  }
}

TEST_F(VulkanHeaders, AreRefusedIfTheyLosePartOfThePicture) {
  simulate("narrower");
  EXPECT_TRUE(says(EncoderRun(encoder()).encode(1), "would turn 256x144 into 240x144"));
  EXPECT_TRUE(says(EncoderRun(encoder("", Codec::H265)).encode(1), "would turn 256x144 into 192x"));
}

TEST_F(VulkanHeaders, AreRefusedIfTheyBreakTheProfile) {
  simulate("forced-8x8");
  const std::string error = EncoderRun(encoder("", Codec::H264, ",profile=main")).encode(1);
  EXPECT_TRUE(says(error, "The driver wrote H.264 parameter sets that cannot be used."));
  EXPECT_TRUE(says(error, "transform_8x8_mode_flag"));
}

// A length of zero would allow only vectors of less than a quarter of a sample (E.2.1).
TEST_F(VulkanHeaders, AllowLongMotionVectors) {
  EncoderRun run(encoder());
  ASSERT_EQ(run.encode(2), "");
  EXPECT_EQ(values_of("log2_max_mv_length_horizontal", run), std::set<std::string>{"15"});
  EXPECT_EQ(values_of("log2_max_mv_length_vertical", run), std::set<std::string>{"15"});
}

// general_level_idc is 30 times the level (A.4.1).
TEST_F(VulkanHeaders, HaveTheLevelThatMesa25Miswrites) {
  simulate("mesa=25.0");
  EncoderRun run(encoder("", Codec::H265, ",level=(string)4"));
  ASSERT_EQ(run.encode(3), "");
  EXPECT_EQ(values_of("general_level_idc", run), std::set<std::string>{"120"});
  EXPECT_EQ(run.output_field("level"), "4");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 3)));
}

}  // namespace
}  // namespace gstgpu::test
