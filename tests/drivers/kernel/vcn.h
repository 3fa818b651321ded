// Stands in for the firmware of VCN, AMD's video engine. It completes the picture headers that the
// driver has prepared, and puts filler in place of the coded blocks.
#pragma once

#include <map>

#include "gst/gpu/core/bytes.h"

namespace stand_in {

struct VcnVersion {
  uint32_t major;
  uint32_t minor;
  uint32_t revision;
};

VcnVersion vcn_version();

// Runs a command buffer of the ring for encoding.
void run_on_vcn(std::span<const uint32_t> commands);

// The latest parameters of a session. The driver sends each kind in a packet of its own.
class VcnSession {
 public:
  // These are the packet types of VCN 2 and newer.
  enum Packet : uint32_t {
    kSessionInit = 0x3,
    kPictureRateControl = 0x8,
    kSliceHeader = 0xb,
    kIntraRefresh = 0x10,
    kBitstreamBuffer = 0x12,
    kFeedbackBuffer = 0x15,
    kPictureRateControlBeforeVcn5 = 0x1d,
    kH265SliceControl = 0x100001,
    kH265Deblocking = 0x100003,
    kH265SliceSizesOfVcn4 = 0x100004,
    kH265SliceSizesOfVcn5 = 0x100005,
    kH264SliceControl = 0x200001,
    kH264SliceSizes = 0x200005,
    kAv1Tools = 0x300001,
    kAv1HeaderOfVcn4 = 0x300002,
    kAv1TilesOfVcn5 = 0x300002,
    kAv1HeaderOfVcn5 = 0x300003,
  };
  enum Standard : uint32_t { kH265, kH264, kAv1 };

  void set(uint32_t type, std::span<const uint32_t> words) {
    packets_[type].assign(words.begin(), words.end());
  }
  bool has(Packet type) const { return packets_.contains(type); }
  // A packet that the driver has not sent is a fault.
  std::span<const uint32_t> operator[](Packet type) const;

  Standard standard() const { return static_cast<Standard>((*this)[kSessionInit][0]); }
  // These two count macroblocks, coding tree blocks or superblocks.
  uint32_t columns() const { return blocks_in((*this)[kSessionInit][1]); }
  uint32_t rows() const { return blocks_in((*this)[kSessionInit][2]); }
  int qp() const;

 private:
  uint32_t blocks_in(uint32_t samples) const {
    const uint32_t side = standard() == kH264 ? 16 : 64;
    return (samples + side - 1) / side;
  }

  std::map<uint32_t, std::vector<uint32_t>> packets_;
};

// These two return the coded picture: NAL units of H.264 or H.265, and OBUs of AV1.
gstgpu::Bytes code_slices(const VcnSession& session);
gstgpu::Bytes code_av1_frame(const VcnSession& session);

}  // namespace stand_in
