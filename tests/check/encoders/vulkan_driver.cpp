// What the driver is told, and what the element makes of its answers.
#include "gst/gpu/gstgpuencodemeta.h"
#include "vulkan.h"

namespace gstgpu::test {
namespace {

using VulkanDriver = SimulatedVulkan;

TEST_F(VulkanDriver, GetsEachRateControlAsVulkanSpellsItOnNvidia) {
  GST_GPU_NEEDS_MODEL("nvidia");
  // The modes are 1 for none, 2 for CBR and 4 for VBR.
  const std::pair<const char*, Call> cases[] = {
      {"rate-control=cbr bitrate=600 max-bitrate=900 vbv-buffer-size=300",
       {{"mode", "2"},
        {"average", "600000"},
        {"max", "600000"},
        {"buffer", "500"},
        {"fps", "30/1"},
        {"qp", "0-51"}}},
      {"tune=low-latency bitrate=800",
       {{"mode", "2"},
        {"average", "800000"},
        {"max", "800000"},
        {"buffer", "250"},
        {"fps", "30/1"},
        {"qp", "0-51"}}},
      {"bitrate=1200 qp-min=10 qp-max=40",
       {{"mode", "4"},
        {"average", "1200000"},
        {"max", "2400000"},
        {"buffer", "2000"},
        {"fps", "30/1"},
        {"qp", "10-40"}}},
      {"quality=20 max-bitrate=500",
       {{"mode", "4"},
        {"average", "500000"},
        {"max", "500000"},
        {"buffer", "1000"},
        {"fps", "30/1"},
        {"qp", "20-51"}}},
      {"rate-control=cqp", {{"mode", "1"}}}};
  for (const Codec codec : {Codec::H264, Codec::H265}) {
    for (const auto& [properties, expected] : cases) {
      simulate("");
      ASSERT_EQ(EncoderRun(encoder(properties, codec)).encode(3), "");
      EXPECT_EQ(traced("rate"), std::vector{expected}) << properties;
    }
  }
}

TEST_F(VulkanDriver, GetsANewRateInPlaceUntilTheLevelRunsOutOnNvidia) {
  GST_GPU_NEEDS_MODEL("nvidia");
  EncoderRun run(encoder("rate-control=cbr bitrate=300"));
  ASSERT_TRUE(run.start());
  for (const char* bitrate : {"9000", "30000", "30000"}) {
    ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
    run.set("bitrate", bitrate);
  }
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(column(traced("rate"), "max"), (Words{"300000", "9000000", "30000000"}));
  EXPECT_EQ(play(run.output()).types(), "KPPPKP");
  EXPECT_EQ(run.output_field("level"), "4.1");
  EXPECT_TRUE(says(run.warnings(), "only with a key frame"));
}

TEST_F(VulkanDriver, GivesConstantQualityAQpForEachTypeOnNvidia) {
  GST_GPU_NEEDS_MODEL("nvidia");
  EncoderRun run(encoder("quality=30 b-frames=3"));
  ASSERT_EQ(run.encode(5), "");
  EXPECT_EQ(column(traced("encode"), "qp"), (Words{"27", "30", "31", "32", "32"}));
  EXPECT_EQ(gst_buffer_get_gpu_encode_meta(run.output().buffers.at(2).get())->qp, 31);
}

TEST_F(VulkanDriver, WarnsOfAClampedBitrateOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  simulate("max-bitrate=2000000");
  EncoderRun run(encoder("rate-control=cbr bitrate=5000"));
  ASSERT_EQ(run.encode(1), "");
  EXPECT_EQ(run.warnings(), "bitrate=5000 becomes 2000: the device allows no more for H.264.\n");
  ASSERT_EQ(EncoderRun(encoder("bitrate=1500")).encode(1), "");
  EXPECT_EQ(column(traced("rate"), "max"), (Words{"2000000", "2000000"}));
}

// The validation layer takes a max bit rate of zero literally, so this test runs without it.
TEST_F(VulkanDriver, TakesAHighestBitrateOfZeroForNoLimitOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  if (ran_without_validation()) return;
  simulate("max-bitrate=0");
  EncoderRun run(encoder("rate-control=cbr bitrate=5000"));
  ASSERT_EQ(run.encode(1), "");
  EXPECT_EQ(run.warnings(), "");
  EXPECT_EQ(column(traced("rate"), "max"), Words{"5000000"});
}

TEST_F(VulkanDriver, NamesWhatADriverWithoutRateControlLacksOnAnv) {
  GST_GPU_NEEDS_MODEL("anv");
  EXPECT_TRUE(says(EncoderRun(encoder("rate-control=cbr")).encode(1),
                   "rate-control=cbr: the device lacks it"));
  EncoderRun run(encoder("quality=4 max-bitrate=500"));
  ASSERT_EQ(run.encode(1), "");
  EXPECT_TRUE(says(run.warnings(), "max-bitrate=500 becomes 0"));
  EXPECT_TRUE(says(run.warnings(), "quality=4 becomes 10"));
}

TEST_F(VulkanDriver, IsResetAtEachAv1KeyFrameUnderRateControlOnNvidia) {
  GST_GPU_NEEDS_MODEL("nvidia");
  for (const auto& [properties, resets] : {std::pair{"bitrate=900", 3U}, {"quality=20", 1U}}) {
    simulate("");
    EncoderRun run(encoder(properties + std::string(" gop-size=4 b-frames=1"), Codec::Av1));
    ASSERT_EQ(run.encode(10), "");
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 10), 30));
    EXPECT_EQ(traced("quality").size(), resets);
  }
}

TEST_F(VulkanDriver, GetsNoMoreReferencesThanItProgramsOnAnv) {
  GST_GPU_NEEDS_MODEL("anv");
  EncoderRun run(encoder("ref-frames=3 b-frames=1", Codec::H265));
  ASSERT_EQ(run.encode(4), "");
  EXPECT_EQ(column(traced("encode"), "references"), (Words{"0", "1", "1", "1"}));
  EXPECT_TRUE(says(run.warnings(), "ref-frames=3 becomes 1"));
}

TEST_F(VulkanDriver, NumbersIdrPicturesInARowApartAcrossSessions) {
  EncoderRun run(encoder());
  ASSERT_TRUE(run.start());
  for (const char* slices : {"2", "1", "2"}) {
    ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
    run.set("slices", slices);
  }
  ASSERT_EQ(run.finish(), "");
  const Words numbers = column(traced("idr"), "id");
  EXPECT_EQ(numbers.size(), 3U);
  EXPECT_EQ(std::ranges::adjacent_find(numbers), numbers.end());
}

TEST_F(VulkanDriver, IsToldWhatIsLeftOfTheGopOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  ASSERT_EQ(EncoderRun(encoder("bitrate=500 gop-size=5 b-frames=1")).encode(6), "");
  EXPECT_EQ(column(traced("encode"), "left"),
            (Words{"1/2/2", "0/2/2", "0/1/2", "0/1/1", "0/0/1", "1/2/2"}));
}

TEST_F(VulkanDriver, GetsPresetsAsQualityLevels) {
  for (const char* preset : {"p1", "p4", "p7"}) {
    ASSERT_EQ(EncoderRun(encoder(std::string("preset=") + preset)).encode(1), "");
  }
  const std::map<std::string, Words> expected = {
      {"nvidia", {"0", "3", "6"}}, {"radv", {"0", "0", "1"}}, {"anv", {"0", "0", "0"}}};
  EXPECT_EQ(column(traced("quality"), "level"), expected.at(gpu()));
}

TEST_F(VulkanDriver, GetsRegionsOfInterestInItsOwnTexelsOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  const std::pair<Codec, const char*> cases[] = {
      {Codec::H265, "0,0,0,0;0,0,0,0;0,0,-6,-6;0,0,-6,-6;"},
      {Codec::Av1, "0,0,0,0;0,0,0,0;0,0,-30,-30;0,0,-30,-30;"}};
  for (const auto& [codec, map] : cases) {
    simulate("");
    EncoderRun run(encoder("", codec));
    ASSERT_TRUE(run.start("format=NV12,width=128,height=128,framerate=30/1"));
    BufferRef frame = run.next_frame();
    gst_buffer_add_video_region_of_interest_meta(frame.get(), "face", 70, 70, 10, 10);
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
    ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    EXPECT_EQ(column(traced("encode"), "map"), (Words{map, ""}));
  }
}

TEST_F(VulkanDriver, RefreshesOncePerPeriodAsFastAsItHasToOnRadv) {
  GST_GPU_NEEDS_MODEL("radv");
  EncoderRun run(encoder("intra-refresh=true gop-size=7 slices=2"));
  run.encode(16);
  if (says(run.warnings(), "intra-refresh=true becomes false"))
    GTEST_SKIP() << "the Vulkan headers lack intra refresh";
  EXPECT_EQ(
      column(traced("encode"), "refresh"),
      (Words{"", "", "", "", "", "", "", "0/5", "1/5", "2/5", "3/5", "4/5", "", "", "0/5", "1/5"}));
  EXPECT_TRUE(says(run.warnings(), "slices=2 becomes 1"));
  // A decoder that joins there shows pictures from the end of the cycle on.
  CodedStream late = run.output();
  late.caps.erase(late.caps.begin(), late.caps.begin() + 7);
  late.buffers.erase(late.buffers.begin(), late.buffers.begin() + 7);
  EXPECT_TRUE(play(late).show(run.pattern, frames_from(11, 16)));
}

TEST_F(VulkanDriver, CodesKeyFramesAloneIfItHasNoReferences) {
  simulate("no-references");
  for (const Codec codec : codecs()) {
    EncoderRun run(encoder("", codec));
    ASSERT_EQ(run.encode(3), "");
    EXPECT_TRUE(says(run.warnings(), "gop-size=250 becomes 1"));
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 3)));
  }
}

TEST_F(VulkanDriver, KeepsToItsDefaultModeWhereLowLatencyLacksASettingOnNvidia) {
  GST_GPU_NEEDS_MODEL("nvidia");
  // The tuning modes are 0 for the default and 2 for low latency.
  for (const auto& [mode, tuning] : {std::pair{"cbr", "2"}, {"cqp", "0"}}) {
    simulate("low-latency-cbr");
    EncoderRun run(encoder(std::string("tune=low-latency rate-control=") + mode));
    ASSERT_EQ(run.encode(2), "");
    EXPECT_EQ(column(traced("session"), "tuning"), Words{tuning});
    EXPECT_EQ(bool{says(run.warnings(), "runs in its default mode")}, mode == std::string("cqp"));
  }
}

TEST_F(VulkanDriver, EndsWithAnErrorIfAPictureNeverFitsOrFails) {
  simulate("overflow=all");
  EXPECT_TRUE(says(EncoderRun(encoder()).encode(9), "does not fit"));
  simulate("error=3");
  EncoderRun run(encoder());
  EXPECT_TRUE(says(run.encode(9), "could not encode a picture"));
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 2)));
}

// The validation layer would wait for work whose submission failed, so this test and the next run
// without it.
TEST_F(VulkanDriver, SurvivesEachSubmissionFailing) {
  if (ran_without_validation()) return;
  for (int occurrence = 1; occurrence <= 12; ++occurrence) {
    simulate("fail=vkQueueSubmit2:" + std::to_string(occurrence));
    EXPECT_TRUE(says(EncoderRun(encoder("b-frames=2")).encode(6), "Cannot give work to the GPU"));
  }
}

TEST_F(VulkanDriver, ReportsALostDeviceAndStartsAgainOnANewOne) {
  if (ran_without_validation()) return;
  // This second encoder keeps the lost device open.
  EncoderRun bystander(encoder());
  ASSERT_EQ(bystander.encode(1), "");
  for (const int picture : {1, 2, 6}) {
    simulate("lose=" + std::to_string(picture));
    EncoderRun run(encoder("b-frames=2"));
    EXPECT_TRUE(says(run.encode(20), "the Vulkan device was lost"));
    run.set_state(GST_STATE_NULL);
    simulate("");
    EXPECT_EQ(EncoderRun(encoder()).encode(2), "");
    EXPECT_EQ(traced("device").size(), 1U);
  }
}

// The validation layer reports any object that is left when a device is destroyed.
TEST_F(VulkanDriver, SurvivesEachCallFailingAtEachOccurrenceOnNvidia) {
  GST_GPU_NEEDS_MODEL("nvidia");
  for (const std::string call : {"vkAllocateCommandBuffers",
                                 "vkAllocateDescriptorSets",
                                 "vkAllocateMemory",
                                 "vkBeginCommandBuffer",
                                 "vkBindBufferMemory",
                                 "vkBindImageMemory",
                                 "vkBindVideoSessionMemoryKHR",
                                 "vkCreateBuffer",
                                 "vkCreateCommandPool",
                                 "vkCreateComputePipelines",
                                 "vkCreateDescriptorPool",
                                 "vkCreateDescriptorSetLayout",
                                 "vkCreateDevice",
                                 "vkCreateImage",
                                 "vkCreateImageView",
                                 "vkCreatePipelineLayout",
                                 "vkCreateQueryPool",
                                 "vkCreateSemaphore",
                                 "vkCreateShaderModule",
                                 "vkCreateVideoSessionKHR",
                                 "vkCreateVideoSessionParametersKHR",
                                 "vkEndCommandBuffer",
                                 "vkGetEncodedVideoSessionParametersKHR",
                                 "vkGetPhysicalDeviceVideoEncodeQualityLevelPropertiesKHR",
                                 "vkGetQueryPoolResults",
                                 "vkGetVideoSessionMemoryRequirementsKHR",
                                 "vkMapMemory",

                                 "vkResetCommandPool"}) {
    // The validation layer itself makes the first two calls of this function.
    const int first = call == "vkGetVideoSessionMemoryRequirementsKHR" ? 3 : 1;
    for (int occurrence = first;; ++occurrence) {
      SCOPED_TRACE(call + ":" + std::to_string(occurrence));
      simulate("fail=" + call + ":" + std::to_string(occurrence));
      const std::string error = EncoderRun(encoder("b-frames=1 ref-frames=1"))
                                    .encode(3, "format=I420,width=144,height=64,framerate=30/1");
      if (traced("due").empty()) {
        EXPECT_GT(occurrence, first);
        EXPECT_EQ(error, "");
        break;
      }
      ASSERT_TRUE(says(error, "VK_ERROR_OUT_OF_HOST_MEMORY"));
    }
  }
  simulate("fail=vkAllocateMemory:4,result=-2");
  EXPECT_TRUE(says(EncoderRun(encoder()).encode(1), "the GPU is out of memory"));
}

TEST_F(VulkanDriver, NamesTheDeviceTheExtensionAndTheCureWithoutAnEncodeQueue) {
  simulate("no-encoder");
  const TemporaryFile registry;
  const std::string own_registry = "GST_REGISTRY_1_0=" + registry.path;
  const std::string output = run_shell(own_registry + " gst-launch-1.0 gpuvkenc; " + own_registry +
                                       " gst-inspect-1.0 gpuvkenc")
                                 .second;
  const std::map<std::string, Words> expected = {
      {"nvidia", {"Simulated NVIDIA", "driver 550"}},
      {"radv", {"Simulated RADV", "RADV_EXPERIMENTAL=video_encode"}},
      {"anv", {"Simulated ANV", "ANV_DEBUG=video-encode"}}};
  EXPECT_TRUE(says(
      output, expected.at(gpu())[0] + " has no encode queue: it lacks VK_KHR_video_encode_queue."));
  EXPECT_TRUE(says(output, expected.at(gpu())[1]));
  EXPECT_TRUE(says(output, "none (0)"));
}

TEST_F(VulkanDriver, NamesTheDevicesThatThereAre) {
  EXPECT_TRUE(says(EncoderRun(encoder("device=7")).encode(1),
                   "There is no Vulkan device 7. Set device=0 for Simulated"));
  EXPECT_EQ(EncoderRun(encoder("device=0")).encode(1), "");
  EXPECT_TRUE(
      says(run_shell("VK_DRIVER_FILES=/nonexistent GST_REGISTRY_UPDATE=no gst-launch-1.0 gpuvkenc")
               .second,
           "There is no Vulkan driver"));
}

TEST_F(VulkanDriver, IsWhatGpuencTakes) {
  EncoderRun run("gpuenc name=encoder gop-size=2 ! video/x-h265");
  ASSERT_EQ(run.encode(3), "");
  EXPECT_EQ(std::ranges::count(run.factories(), "gpuvkenc"), 1);
  EXPECT_EQ(column(traced("encode"), "type").back(), "K");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 3)));
}

}  // namespace
}  // namespace gstgpu::test
