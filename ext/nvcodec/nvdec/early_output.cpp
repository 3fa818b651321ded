#include "early_output.h"

#include <algorithm>
#include <utility>

namespace gstgpu::nvdec {

EarlyOutput::Verdict EarlyOutput::judge(Codec codec, const CodedFrame& frame,
                                        const CUVIDPICPARAMS& picture, bool live,
                                        bool others_wait) {
  const SequenceFacts& sequence = frame.sequence;
  if (sequence.reorder_depth) {
    return sequence.reorder_depth == 0 && !others_wait ? Verdict::Now : Verdict::Wait;
  }
  if (!live) return Verdict::Wait;

  if (codec == Codec::Mpeg4) {
    constexpr int kBidirectional = 2;
    if (picture.CodecSpecific.mpeg4.vop_coding_type == kBidirectional &&
        !std::exchange(reorders_, true) && sequence.reordering_unlikely) {
      return Verdict::TooLate;
    }
    return sequence.reordering_unlikely && !reorders_ && !others_wait ? Verdict::Now
                                                                      : Verdict::Wait;
  }
  if (codec != Codec::H264) return Verdict::Wait;

  const int order = std::ranges::min(picture.CodecSpecific.h264.CurrFieldOrderCnt);
  if (frame.role != Role::Dependent) restart();
  if (last_shown_order_ && order < *last_shown_order_) {
    // In a profile without B frames this is loss or a reset of the counts.
    reorders_ = !sequence.reordering_unlikely;
    if (reorders_) return Verdict::TooLate;
  }
  // A frame counts two, so a larger step leaves room for one that is still to come.
  const bool follows = !last_shown_order_ || order <= *last_shown_order_ + 2;
  if (reorders_ || others_wait || !(follows || sequence.reordering_unlikely)) return Verdict::Wait;
  last_shown_order_ = order;
  return Verdict::Now;
}

}  // namespace gstgpu::nvdec
