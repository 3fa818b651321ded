// The automatic choice of B-frames and lookahead, on a device like gpucudaenc's.
#include <gtest/gtest.h>

#include "gst/gpu/core/error.h"
#include "gst/gpu/encoder/negotiation.h"
#include "gst/gpu/encoder/properties.h"
#include "gst/gpu/encoder/sequence_choice.h"

namespace gstgpu::encoder {
namespace {

// A request for a stream, with the properties at their defaults.
struct DelayRequest {
  Settings settings = automatic_properties().defaults();
  std::string input = "width=1920,height=1080,framerate=30/1";
  std::string output = "video/x-h264";
  InputTiming timing{};
  Warnings warnings{};

  Configuration negotiated() {
    CodecCapabilities device = planned_capabilities().front();
    device.rate_controls.add(RateControl::ConstantQuality);
    device.max_lookahead = 64;
    device.pyramid_levels = 2;
    const Offer offer{{{GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY, {GST_VIDEO_FORMAT_NV12}}}, {device}};
    const CapsRef raw(gst_caps_from_string(("video/x-raw,format=NV12," + input).c_str()));
    const CapsRef coded(gst_caps_from_string(output.c_str()));
    warnings.clear();
    return negotiate(offer, settings, raw.get(), coded.get(), {}, warnings, timing);
  }

  // Returns the B-frames and the lookahead as in "7+13", followed by any warnings.
  std::string delay() {
    const Settings chosen = negotiated().plan.settings;
    std::string text = std::to_string(chosen.b_frames) + "+" + std::to_string(chosen.lookahead);
    for (const std::string& warning : warnings) text += " " + warning;
    return text;
  }
};

TEST(AutomaticDelay, FollowsTheFrameRate) {
  for (const auto& [rate, expected] : {std::pair{"120/1", "7+16"},
                                       {"30/1", "7+13"},
                                       {"24000/1001", "7+8"},
                                       {"15/1", "3+5"},
                                       {"10/1", "1+4"},
                                       {"5/1", "0+2"},
                                       {"4/1", "0+0"},
                                       {"2/1", "0+0"},
                                       {"1/10", "0+0"},
                                       {"0/1", "7+13"}}) {
    DelayRequest request{.input = std::string("width=640,height=360,framerate=") + rate};
    EXPECT_EQ(request.delay(), expected) << rate;
  }
}

TEST(AutomaticDelay, LeavesRoomInAShortQueue) {
  for (const auto& [rate, time_used, expected] : {std::tuple{"60/1", 50, "7+16"},
                                                  {"30/1", 66, "7+8"},
                                                  {"24/1", 83, "7+2"},
                                                  {"24/1", 300, "3+1"},
                                                  {"30/1", 1000, "0+0"}}) {
    DelayRequest request{.input = std::string("width=640,height=360,framerate=") + rate,
                         .timing = {.queue_time_used = time_used}};
    EXPECT_EQ(request.delay(), expected) << rate << " " << time_used;
  }
}

TEST(AutomaticDelay, UsesAGuessedFrameRateOnlyIfTheCapsHaveNone) {
  DelayRequest request{.timing = {.guessed_frame_rate = Ratio{5, 1}}};
  EXPECT_EQ(request.delay(), "7+13");
  request.input = "width=640,height=360,framerate=0/1";
  EXPECT_EQ(request.delay(), "0+2");
}

TEST(AutomaticDelay, FollowsTheOtherSettingsWithoutAWarning) {
  const auto with = [](auto member, auto value) {
    DelayRequest request;
    request.settings.*member = value;
    return request.delay();
  };
  EXPECT_EQ(with(&Settings::tune, Tune::LowLatency), "0+0");
  EXPECT_EQ(with(&Settings::intra_refresh, true), "0+0");
  EXPECT_EQ(with(&Settings::gop_size, 0), "0+0");
  EXPECT_EQ(with(&Settings::gop_size, 1), "0+0");
  EXPECT_EQ(with(&Settings::gop_size, 5), "3+17");
  EXPECT_EQ(with(&Settings::gop_size, kInfiniteGop), "7+13");
  EXPECT_EQ(with(&Settings::b_frames, 0U), "0+0");
  EXPECT_EQ(with(&Settings::b_frames, 2U), "2+18");
  EXPECT_EQ(with(&Settings::lookahead, 0U), "7+0");
  EXPECT_EQ(with(&Settings::lookahead, 40U), "7+40");
  EXPECT_EQ(DelayRequest{.output = "video/x-h264,profile=constrained-baseline"}.delay(), "0+20");
}

TEST(AutomaticDelay, IsNoneForLiveInputUnlessTheUserAsks) {
  DelayRequest request{.timing = {.is_live = true, .guessed_frame_rate = {}}};
  EXPECT_EQ(request.delay(), "0+0");
  request.settings.b_frames = 3;
  EXPECT_EQ(request.delay(), "3+0");
  request.settings.lookahead = 100;
  EXPECT_EQ(request.delay(), "3+64 lookahead=100 becomes 64: the device allows no more for H.264.");
  request.settings.tune = Tune::LowLatency;
  EXPECT_EQ(request.delay(),
            "0+0 b-frames=3 becomes 0: tune is low-latency. "
            "lookahead=100 becomes 0: tune is low-latency.");
}

// Table A-1 gives level 4.1 a DPB of 32,768 macroblocks, which is four frames of 1080p.
TEST(AutomaticDelay, Keeps1080pAtLevel41) {
  const Configuration chosen = DelayRequest().negotiated();
  Warnings warnings;
  const Sequence sequence =
      choose_sequence(chosen.plan, chosen.device, {.references = 3}, warnings);
  EXPECT_EQ(sequence.level, 41);
  EXPECT_EQ(sequence.gop.pyramid_levels, 2);
  EXPECT_EQ(sequence.gop.max_num_ref_frames(), 4);
}

TEST(AutomaticDelay, GivesUpBFramesForALevelThatDownstreamNames) {
  // Level 1.1 holds 900 macroblocks, which is two frames of CIF.
  DelayRequest request{.input = "width=352,height=288,framerate=0/1",
                       .output = "video/x-h264,profile=high,level=(string)1.1"};
  EXPECT_EQ(request.delay(), "1+19");
  request.settings.ref_frames = 2;
  EXPECT_EQ(request.delay(), "0+20");
  request.settings.b_frames = 1;
  EXPECT_THROW(request.delay(), Error);
}

TEST(AutomaticDelay, LeavesDownstreamItsChoiceOfProfile) {
  DelayRequest request{.output = "video/x-h264,profile=baseline; video/x-h264,profile=high"};
  EXPECT_EQ(request.negotiated().plan.profile, Profile::H264Baseline);
}

}  // namespace
}  // namespace gstgpu::encoder
