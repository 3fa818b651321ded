// What gpunvenc sends to the driver, and what it does when the driver fails.
#include "nvenc.h"

namespace gstgpu::test {
namespace {

TEST_F(Nvenc, CountsItsLookaheadIntoTheLatency) {
  EncoderRun run("gpunvenc name=encoder lookahead=6 b-frames=2");
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
  if (says(run.warnings(), "device")) GTEST_SKIP() << run.warnings();
  GstClockTime latency = 0;
  gst_video_encoder_get_latency(GST_VIDEO_ENCODER(run.encoder()), &latency, nullptr);
  EXPECT_EQ(latency / (GST_SECOND / 30), 8U);
  for (size_t frames = 1; frames < 20; ++frames) {
    ASSERT_TRUE(run.wait_for_outputs(frames - std::min<size_t>(frames, 8)));
    ASSERT_EQ(run.push_frames(1), GST_FLOW_OK);
  }
  gst_pad_peer_query(run.feeder(), QueryRef(gst_query_new_drain()).get());
  ASSERT_EQ(run.push_frames(10), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 30)));
  EXPECT_TRUE(decodable_in_time(run));
}

TEST_F(Nvenc, NamesEachOfItsOwnSettingsThatItChanges) {
  const std::pair<const char*, const char*> cases[] = {
      {"lookahead=4 tune=low-latency", "lookahead=4 becomes 0: tune is low-latency"},
      {"lookahead=31 b-frames=2", "lookahead=31 becomes"},
      {"aq-strength=5", "aq-strength=5 becomes 0"},
      {"quality=0", "quality=0 becomes 1"},
      {"split-frame=two ! video/x-h264",
       "split-frame=two becomes auto: NVENC does not split H.264"}};
  for (const auto& [properties, warning] : cases) {
    EncoderRun run(std::string("gpunvenc name=encoder ") + properties);
    ASSERT_EQ(run.encode(2), "") << properties;
    EXPECT_TRUE(says(run.warnings(), warning));
  }
}

TEST_F(Nvenc, IsGpuencsFirstChoiceAndGetsItsProperties) {
  for (const std::string caps : {"video/x-h265", "video/x-h264,alignment=au"}) {
    EncoderRun run("gpuenc name=encoder gop-size=3 ! " + caps);
    ASSERT_TRUE(run.start());
    ASSERT_EQ(run.push_frames(5), GST_FLOW_OK);
    run.set("gop-size", "2");
    ASSERT_EQ(run.push_frames(3), GST_FLOW_OK);
    ASSERT_EQ(run.finish(), "");
    EXPECT_EQ(std::ranges::count(run.factories(), "gpunvenc"), 1);
    const Played played = play(run.output());
    EXPECT_TRUE(played.show(run.pattern, frames_from(0, 8)));
    EXPECT_EQ(played.types(), "KPPKPKPK");
    EXPECT_EQ(run.statistic("sessions"), 2);
  }
  EXPECT_GT(
      collect("videotestsrc num-buffers=2 ! gpuenc ! video/x-h264,alignment=nal").buffers.size(),
      2U);
}

TEST_F(SimulatedNvenc, GivesGpuencTheProfileThatPlaysMostWidely) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"format=GBR", "", "High"},
      {"format=Y444", "", "High"},
      {"format=P010_10LE", "", "Main 10"},
      {"format=NV12,colorimetry=bt2100-hlg", "", "Main 10"},
      {"format=Y444", " ! video/x-h264,profile=high-4:4:4", "High 4:4:4 Predictive"}};
  for (const auto& [fields, downstream, profile] : cases) {
    EncoderRun run(std::string("gpuenc name=encoder") + downstream);
    ASSERT_EQ(run.encode(2, fields + std::string(",width=256,height=144,framerate=30/1")), "");
    EXPECT_EQ(std::ranges::count(run.factories(), "gpunvenc"), 1) << fields;
    EXPECT_EQ(play(run.output()).profile, profile) << fields;
  }
}

TEST_F(SimulatedNvenc, GivesWayInGpuencWhenItCannotFinishTheFirstFrame) {
  simulate("fail=nvEncLockBitstream:1");
  EncoderRun run("gpuenc name=encoder ! video/x-h264");
  ASSERT_EQ(run.encode(3), "");
  EXPECT_EQ(std::ranges::count(run.factories(), "gpunvenc"), 0);
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 3)));
}

// The numbers are those of nvEncodeAPI.h.
TEST_F(SimulatedNvenc, GetsTheSettings) {
  const std::pair<const char*, Call> cases[] = {
      {"preset=p7 lookahead=10 spatial-aq=true aq-strength=9 temporal-aq=true multipass=full",
       {{"preset", "7"},
        {"tuningInfo", "1"},
        {"lookaheadDepth", "10"},
        {"enableAQ", "1"},
        {"aqStrength", "9"},
        {"enableTemporalAQ", "1"},
        {"multiPass", "2"},
        {"targetQuality", "23"},
        {"averageBitRate", "0"}}},
      {"tune=low-latency bitrate=2000",
       {{"tuningInfo", "2"},
        {"rateControlMode", "2"},
        {"averageBitRate", "2000000"},
        {"vbvBufferSize", "500000"},
        {"multiPass", "1"},
        {"gopLength", "250"},
        {"zeroReorderDelay", "1"}}},
      {"bitrate=9000 ! video/x-h264,level=(string)3.1",
       {{"maxBitRate", "16800000"}, {"level", "31"}}},
      {"! video/x-h264", {{"maxBitRate", "12000000"}, {"level", "30"}}},
      {"bitrate=32000 ! video/x-h265", {{"level", "150"}}},
      {"intra-refresh=true gop-size=30",
       {{"gopLength", "4294967295"},
        {"intraRefreshPeriod", "30"},
        {"singleSliceIntraRefresh", "1"}}},
      {"quality=51 slices=2 ! video/x-av1", {{"targetQuality", "63"}, {"numTileRows", "2"}}},
  };
  for (const auto& [properties, expected] : cases) {
    simulate("");
    EncoderRun run(std::string("gpunvenc name=encoder ") + properties);
    ASSERT_EQ(run.encode(1), "");
    EXPECT_EQ(run.warnings(), "");
    for (const auto& [name, value] : expected)
      EXPECT_EQ(traced("initialize").at(0).at(name), value) << name;
  }
}

TEST_F(SimulatedNvenc, SplitsFramesAmongTheEnginesThatItHas) {
  EncoderRun two("gpunvenc name=encoder split-frame=two ! video/x-h265");
  ASSERT_EQ(two.encode(1), "");
  if (says(two.warnings(), "headers") || !traced("initialize").at(0).contains("splitEncodeMode")) {
    GTEST_SKIP() << "needs newer nv-codec-headers";
  }
  EXPECT_EQ(traced("initialize").at(0).at("splitEncodeMode"), "2");
  EncoderRun three("gpunvenc name=encoder split-frame=three ! video/x-h265");
  ASSERT_EQ(three.encode(1), "");
  EXPECT_TRUE(says(three.warnings(), "the number of encoding engines is 2"));
}

TEST_F(SimulatedNvenc, ThatIsBusyOrLateLosesNoFrame) {
  simulate("busy=3,late=2");
  EncoderRun run("gpunvenc name=encoder b-frames=2");
  ASSERT_EQ(run.encode(20), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 20)));
}

TEST_F(SimulatedNvenc, ThatIsBusyUntilItsOutputIsCollectedLosesNoFrame) {
  simulate("busy=3,until-idle,late=2");
  EncoderRun run("gpunvenc name=encoder b-frames=2");
  ASSERT_EQ(run.encode(20), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 20)));
}

TEST_F(SimulatedNvenc, KeepsAConstantRateOnStillPictures) {
  for (const std::string codec : {"h264", "h265", "av1"}) {
    EncoderRun run("gpunvenc name=encoder rate-control=cbr bitrate=3000 ! video/x-" + codec);
    ASSERT_TRUE(run.start());
    const BufferRef still = run.next_frame();
    for (int i = 0; i < 60; ++i) {
      BufferRef again(gst_buffer_copy(still.get()));
      again->pts = i * GST_SECOND / 30;
      ASSERT_EQ(run.push(std::move(again)), GST_FLOW_OK);
    }
    ASSERT_EQ(run.finish(), "");
    EXPECT_NEAR(kbits_per_second(run.output(), 30, 60), 3000, 150) << codec;
    EXPECT_TRUE(play(run.output()).show(run.pattern, std::vector<int>(60, 0))) << codec;
  }
}

TEST_F(SimulatedNvenc, KeepsTheQualityOfAv1UnderAnyPeak) {
  std::vector<double> rates;
  for (const std::string peak : {"100000", "2000000"}) {
    EncoderRun run("gpunvenc name=encoder quality=30 max-bitrate=" + peak + " ! video/x-av1");
    ASSERT_EQ(run.encode(4), "");
    rates.push_back(kbits_per_second(run.output(), 0, 4));
  }
  EXPECT_NEAR(rates[1], rates[0], rates[0] / 20);
}

TEST_F(SimulatedNvenc, AvoidsSlowPresetsWithLongRunsOfPlainBFrames) {
  for (const auto& [properties, preset] : {std::pair{"b-frames=3 b-pyramid=false", "4"},
                                           {"b-frames=2 b-pyramid=false", "7"},
                                           {"b-frames=3", "7"}}) {
    simulate("");
    EncoderRun run(std::string("gpunvenc name=encoder preset=p7 ") + properties);
    ASSERT_EQ(run.encode(9), "");
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 9))) << properties;
    EXPECT_EQ(traced("initialize").at(0).at("preset"), preset);
    EXPECT_EQ(run.warnings().find("preset=p7 becomes p4") != std::string::npos, preset[0] == '4');
  }
}

TEST_F(SimulatedNvenc, ThatRefreshesInThreeSlicesSaysSo) {
  simulate("no-single-slice");
  EncoderRun run("gpunvenc name=encoder intra-refresh=true gop-size=4");
  ASSERT_EQ(run.encode(6), "");
  EXPECT_TRUE(says(run.warnings(), "slices=1 becomes 3"));
  EXPECT_EQ(traced("initialize").at(0).at("singleSliceIntraRefresh"), "0");
}

TEST_F(SimulatedNvenc, ThatRefusesOurLevelChoosesItsOwn) {
  simulate("fail=nvEncInitializeEncoder:1,status=8,sessions=1");
  EncoderRun run("gpunvenc name=encoder ! video/x-h265");
  ASSERT_EQ(run.encode(3), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 3)));
  EXPECT_TRUE(says(run.warnings(), "so the driver chooses the level"));
  EXPECT_EQ(traced("initialize").back().at("level"), "0");
  EXPECT_EQ(traced("initialize").back().at("maxBitRate"), "0");
}

TEST_F(SimulatedNvenc, ThatRefusesTheLevelOfTheCapsEndsTheStream) {
  simulate("fail=nvEncInitializeEncoder:all,status=8");
  EXPECT_TRUE(says(EncoderRun("gpunvenc name=encoder ! video/x-h265,level=(string)4").encode(1),
                   "NVENC cannot start with these settings"));
  EXPECT_EQ(traced("failed").size(), 1U);
}

TEST_F(SimulatedNvenc, KeepsTheVbvOfSlowFramesWithinTheLevel) {
  EncoderRun run("gpunvenc name=encoder bitrate=4000 ! video/x-h264,level=(string)3");
  ASSERT_TRUE(run.start());
  for (int i = 0; i < 12; ++i) {
    BufferRef frame = run.next_frame();
    frame->pts = 10 * GST_SECOND * i;
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  // By table A-1 of H.264, level 3 has a CPB of 12.5 Mbit in the high profile. We use 96% of it.
  EXPECT_EQ(traced("reconfigure").back().at("vbvBufferSize"), "12000000");
}

TEST_F(SimulatedNvenc, ThatRefusesANewRateGetsANewSession) {
  simulate("fail=nvEncReconfigureEncoder:1,status=8,sessions=1");
  EncoderRun run("gpunvenc name=encoder bitrate=500");
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
  run.set("bitrate", "900");
  ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(play(run.output()).types(), "KPKP");
  EXPECT_EQ(traced("initialize").at(1).at("averageBitRate"), "900000");
  EXPECT_TRUE(says(run.warnings(), "only with a key frame"));
}

TEST_F(SimulatedNvenc, AtItsSessionLimit) {
  for (const std::string status : {"10", "21"}) {
    simulate("sessions=1,stillborn,status=" + status);
    EncoderRun first("gpunvenc name=encoder");
    ASSERT_EQ(first.encode(1), "");
    EXPECT_TRUE(
        says(EncoderRun("gpunvenc name=encoder").encode(1), "The NVENC session limit is reached"));
    // Upstream's elements, which gpuenc tries next, do not destroy the handle of a failed attempt.
    simulate("sessions=1,status=" + status);
    EncoderRun fallback("gpuenc name=encoder");
    EXPECT_EQ(fallback.encode(1), "");
    EXPECT_EQ(std::ranges::count(fallback.factories(), "gpucudaenc"), 1);
  }
}

// The simulator aborts on a leaked buffer. It allows only one session here, so a leaked session
// would show too.
TEST_F(SimulatedNvenc, FailingEachCallInTurn) {
  const std::pair<const char*, bool> calls[] = {
      {"nvEncOpenEncodeSessionEx", true},
      {"nvEncGetEncodeCaps", true},
      {"nvEncGetEncodePresetConfigEx", true},
      {"nvEncInitializeEncoder", true},
      {"nvEncSetIOCudaStreams", true},
      {"nvEncCreateBitstreamBuffer", true},
      {"nvEncRegisterResource", true},
      {"nvEncMapInputResource", true},
      {"nvEncEncodePicture", true},
      {"nvEncLockBitstream", true},
      {"nvEncUnlockBitstream", true},
      {"nvEncUnmapInputResource", true},
      {"nvEncReconfigureEncoder", true},
      // These come when all frames are out, and nothing can be lost any more.
      {"nvEncUnregisterResource", false},
      {"nvEncDestroyBitstreamBuffer", false},
      {"nvEncDestroyEncoder", false}};
  for (const auto& [name, is_error] : calls) {
    for (int nth = 1;; ++nth) {
      const std::string failure = name + (":" + std::to_string(nth));
      SCOPED_TRACE(failure);
      simulate("sessions=1,stillborn,fail=" + failure);
      EncoderRun run("gpunvenc name=encoder b-frames=2 ref-frames=2 bitrate=500");
      ASSERT_TRUE(run.start());
      std::vector<BufferRef> frames;
      while (run.next_number < 6 &&
             run.push(frames.emplace_back(run.next_frame())) == GST_FLOW_OK) {
        if (run.next_number == 2) run.set("bitrate", "600");
      }
      const std::string error = run.finish();
      run.set_state(GST_STATE_NULL);
      for (const BufferRef& frame : frames)
        EXPECT_EQ(GST_MINI_OBJECT_REFCOUNT_VALUE(frame.get()), 1);
      const bool reached = !traced("failed").empty();
      if (reached && is_error) {
        EXPECT_TRUE(says(error, "NV_ENC_ERR_GENERIC"));
      } else {
        EXPECT_EQ(error, "");
        EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 6)));
      }
      if (reached) continue;
      EXPECT_GT(nth, 1);
      break;
    }
  }
}

}  // namespace
}  // namespace gstgpu::test
