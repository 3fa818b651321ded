// What RADV and ANV need beyond their capabilities. The simulator aborts where they would fail.
#include "vulkan.h"

namespace gstgpu::test {
namespace {

class VulkanMesa : public TracedVulkan {
 protected:
  // Returns what the element says when it starts, with `variables` in its environment.
  static std::string hint_with(const std::string& variables) {
    return run_shell("GST_REGISTRY_UPDATE=no " + variables + " gst-launch-1.0 gpuvkenc").second;
  }
};

TEST_F(VulkanMesa, PadsAv1ToItsUnitAndSaysSoOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  for (const auto& [given, coded] :
       {std::pair{Size{1920, 1080}, Size{1920, 1088}}, {{187, 138}, {192, 144}}}) {
    const std::string width = std::to_string(given.width);
    const std::string height = std::to_string(given.height);
    EncoderRun run(encoder("quality=10", Codec::Av1));
    ASSERT_EQ(run.encode(1, "format=NV12,framerate=30/1,width=" + width + ",height=" + height), "");
    EXPECT_TRUE(says(run.warnings(), to_string(given) + " becomes " + to_string(coded)));
    EXPECT_TRUE(says(run.warnings(), "in units of 64x16"));
    const auto frame = play(run.output()).frames.at(0);
    EXPECT_EQ((Size{frame->width, frame->height}), coded);
    EXPECT_GT(psnr(*frame, run.pattern, 0, 0, {0, 0, given.width, given.height}), 34);
    EXPECT_EQ(values_of("render_width_minus_1", run), std::set{std::to_string(given.width - 1)});
    EXPECT_EQ(values_of("render_height_minus_1", run), std::set{std::to_string(given.height - 1)});
  }
}

TEST_F(VulkanMesa, TakesTheGreatestNumberOfTileRowsOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  EncoderRun run(encoder("slices=4", Codec::Av1));
  ASSERT_EQ(run.encode(2, "format=NV12,width=256,height=256,framerate=30/1"), "");
  EXPECT_EQ(column(traced("encode"), "slices"), (Words{"4", "4"}));
}

// The picture has 3 rows of blocks, and the driver allows a cycle of 5 pictures.
TEST_F(VulkanMesa, EndsARefreshAtTheLastRowOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  EncoderRun run(encoder("intra-refresh=true gop-size=5", Codec::H265));
  ASSERT_EQ(run.encode(11), "");
  if (says(run.warnings(), "intra-refresh=true becomes false"))
    GTEST_SKIP() << "the Vulkan headers lack intra refresh";
  EXPECT_EQ(column(traced("encode"), "refresh"),
            (Words{"", "", "", "", "", "0/3", "1/3", "2/3", "", "", "0/3"}));
}

// The simulated RADV has no transform skip, like VCN 2.
TEST_F(VulkanMesa, SignalsQpDeltasOnlyWhereTheFirmwareCodesThemOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  for (const auto& [mesa, properties, flag] : {std::tuple{"25.0", "quality=20", "0"},
                                               {"25.0", "bitrate=500", "1"},
                                               {"26.2", "quality=20", "1"}}) {
    simulate(std::string("mesa=") + mesa);
    EncoderRun run(encoder(properties, Codec::H265));
    ASSERT_EQ(run.encode(2), "");
    EXPECT_EQ(values_of("cu_qp_delta_enabled_flag", run), std::set<std::string>{flag});
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 2)));
  }
}

TEST_F(VulkanMesa, StartsAnewWhenRateControlChangesThePpsOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  simulate("mesa=25.0");
  EncoderRun run(encoder("quality=20", Codec::H265));
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
  run.set("max-bitrate", "500");
  ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(play(run.output()).types(), "KPKP");
  EXPECT_EQ(values_of("cu_qp_delta_enabled_flag", run), (std::set<std::string>{"0", "1"}));
}

TEST_F(VulkanMesa, GetsOnlyWhatAnOldReleaseCodesRightlyOnAnv) {
  GST_GPU_NEEDS_MODEL("anv");
  simulate("mesa=25.0");
  EncoderRun h264(encoder("preset=p1"));
  ASSERT_EQ(h264.encode(2), "");
  EXPECT_EQ(values_of("entropy_coding_mode_flag", h264), std::set<std::string>{"1"});
  EXPECT_TRUE(says(EncoderRun(encoder("", Codec::H264, ",profile=constrained-baseline")).encode(1),
                   "cannot encode"));
  EncoderRun h265(encoder("", Codec::H265));
  ASSERT_EQ(h265.encode(3, "format=P010_10LE,width=256,height=144,framerate=30/1"), "");
  EXPECT_TRUE(says(h265.warnings(), "Input of 10 bits is coded with 8"));
  EXPECT_EQ(play(h265.output()).types(), "KPP");
}

TEST_F(VulkanMesa, NamesTheSwitchOfTheInstalledReleaseOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  simulate("no-encoder,mesa=25.0");
  EXPECT_TRUE(says(hint_with(""), "With Mesa 25.0, set RADV_PERFTEST=video_encode."));
  EXPECT_TRUE(says(hint_with("RADV_PERFTEST=sam,video_encode"), "Encoding is switched on"));
  simulate("no-encoder,mesa=26.1");
  EXPECT_TRUE(says(hint_with("RADV_PERFTEST=video_encode"), "set RADV_EXPERIMENTAL=video_encode."));
  EXPECT_TRUE(says(hint_with("RADV_DEBUG=novideo"), "Remove novideo from RADV_DEBUG."));
}

TEST_F(VulkanMesa, NamesTheSwitchOfTheInstalledReleaseOnAnv) {
  GST_GPU_NEEDS_MODEL("anv");
  simulate("no-encoder,mesa=25.0");
  EXPECT_TRUE(says(hint_with("ANV_DEBUG=video-encode"), "set ANV_VIDEO_ENCODE=1."));
  simulate("no-encoder,mesa=26.1");
  EXPECT_TRUE(says(hint_with("ANV_VIDEO_ENCODE=1"), "set ANV_DEBUG=video-encode."));
  EXPECT_TRUE(says(hint_with("ANV_DEBUG=video-encode"), "Encoding is switched on"));
  for (const char* options : {"arc,mesa=25.0", "arc,no-encoder,mesa=26.1"}) {
    simulate(options);
    EXPECT_TRUE(says(hint_with(""), "takes Mesa 26.2 or newer"));
  }
}

TEST_F(VulkanMesa, IsLookedAtAgainWhenASwitchChangesOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  const TemporaryFile registry;
  const auto rank_with = [&](const std::string& variables) {
    return run_shell("GST_REGISTRY_1_0=" + registry.path + " " + variables +
                     " gst-inspect-1.0 gpuvkenc | grep Rank")
        .second;
  };
  simulate("no-encoder");
  EXPECT_TRUE(says(rank_with(""), "none (0)"));
  simulate("");
  EXPECT_TRUE(says(rank_with("RADV_EXPERIMENTAL=video_encode"), "primary"));
}

}  // namespace
}  // namespace gstgpu::test
