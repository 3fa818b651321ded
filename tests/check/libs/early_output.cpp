#include "ext/nvcodec/nvdec/early_output.h"

#include <gtest/gtest.h>

namespace gstgpu::test {
namespace {

// For H.264 pictures with these order counts: Now, Wait or too Late.
std::string verdicts(std::initializer_list<int> orders, const SequenceFacts& sequence, bool live) {
  nvdec::EarlyOutput early;
  std::string letters;
  for (const int order : orders) {
    CodedFrame frame;
    frame.role = order == 0 ? Role::Cut : Role::Dependent;
    frame.sequence = sequence;
    CUVIDPICPARAMS picture{};
    std::ranges::fill(picture.CodecSpecific.h264.CurrFieldOrderCnt, order);
    const bool others_wait = letters.find('W') != std::string::npos;
    letters += "WNL"[static_cast<int>(early.judge(Codec::H264, frame, picture, live, others_wait))];
  }
  return letters;
}

TEST(EarlyOutput, FollowsWhatAStreamDeclares) {
  SequenceFacts sequence;
  sequence.reorder_depth = 0;
  EXPECT_EQ(verdicts({0, 2, 8}, sequence, false), "NNN");
  sequence.reorder_depth = 1;
  EXPECT_EQ(verdicts({0, 2, 4}, sequence, true), "WWW");
}

TEST(EarlyOutput, GuessesOnlyForLiveStreams) {
  EXPECT_EQ(verdicts({0, 2, 4}, {}, false), "WWW");
  EXPECT_EQ(verdicts({0, 2, 4, 0, 2}, {}, true), "NNNNN");
  EXPECT_EQ(verdicts({0, 6, 2, 4}, {}, true), "NWWW");
}

TEST(EarlyOutput, KeepsABaselineCameraPromptThroughLoss) {
  SequenceFacts baseline;
  baseline.reordering_unlikely = true;
  EXPECT_EQ(verdicts({0, 2, 10, 12}, baseline, true), "NNNN");
}

TEST(EarlyOutput, StopsGuessingOnceItWasWrong) {
  EXPECT_EQ(verdicts({0, 2, 1, 4, 3}, {}, true), "NNLWW");
}

}  // namespace
}  // namespace gstgpu::test
