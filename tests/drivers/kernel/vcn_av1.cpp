// VCN's frames of AV1. The driver gives the header as a list of instructions, each of which either
// holds bits or names a part that the firmware writes. The syntax is that of AV1 5.9.
#include <utility>

#include "coded_bits.h"
#include "gst/gpu/headers/units.h"
#include "kernel.h"
#include "vcn.h"

namespace stand_in {
namespace {

enum Av1Instruction : uint32_t {
  kEndOfFrame,
  kCopyBits,
  kObuStart,
  kObuSize,
  kObuEnd,
  kAllowHighPrecisionMv,
  kDeltaLfParams,
  kInterpolationFilter,
  kLoopFilterParams,
  // VCN 5 writes only context_update_tile_id and base_q_idx for these two.
  kTileInfo,
  kQuantizationParams,
  kDeltaQParams,
  kCdefParams,
  kTxMode,
  kTileGroup,
};

// This is tile_log2() of 5.9.15.
int tile_log2(uint32_t size, uint32_t target) {
  int log2 = 0;
  while (size << log2 < target) ++log2;
  return log2;
}

class FrameCoder {
 public:
  explicit FrameCoder(const VcnSession& session) : session_(session) {}

  gstgpu::Bytes code() {
    // An instruction starts with its size in bytes and its type.
    for (auto next =
             session_[is_vcn5_ ? VcnSession::kAv1HeaderOfVcn5 : VcnSession::kAv1HeaderOfVcn4];
         next[1] != kEndOfFrame; next = next.subspan(next[0] / 4)) {
      follow(next[1], next.subspan(2));
    }
    return units_;
  }

 private:
  void follow(uint32_t instruction, std::span<const uint32_t> operands) {
    switch (instruction) {
      case kCopyBits: return copy_bits(operands.subspan(1), operands[0], out_);
      case kObuSize: obu_header_ = std::exchange(out_, {}).bytes(); return;
      case kObuEnd: return end_obu();
      case kObuStart:
      case kDeltaLfParams: return;
      case kAllowHighPrecisionMv:
      case kDeltaQParams: return out_.flag(false);
      case kInterpolationFilter:
      case kTxMode: return out_.flag(true);
      // Both levels and the sharpness are zero, and there are no deltas.
      case kLoopFilterParams: return out_.bits(0, 6 + 6 + 3 + 1);
      // There is one filter, without strength, if the sequence enables CDEF.
      case kCdefParams: return out_.bits(0, session_[VcnSession::kAv1Tools][2] != 0 ? 16 : 0);
      case kTileInfo: return is_vcn5_ ? write_context_tile() : write_tile_info();
      case kQuantizationParams:
        out_.bits(std::max(session_.qp(), 1), 8);
        // There are no deltas for the three other coefficients, and no matrices.
        return out_.bits(0, is_vcn5_ ? 0 : 4);
      case kTileGroup:
        out_.align();
        // The first byte holds tile_start_and_end_present_flag, if there are several tiles.
        out_.bits(0, 8);
        return write_filler(out_);
      default: fault("an AV1 header has the instruction " + std::to_string(instruction));
    }
  }

  void end_obu() {
    if (obu_header_.empty()) fault("an OBU has no size");
    const int type = obu_header_[0] >> 3 & 15;
    constexpr int kFrameHeader = 3;
    if (type == kFrameHeader) out_.trailing_bits();
    gstgpu::append(units_, gstgpu::av1_obu(type, std::exchange(out_, {}).bytes()));
  }

  void write_context_tile() {
    const auto tiles = session_[VcnSession::kAv1TilesOfVcn5];
    out_.bits(0, tile_log2(1, tiles[0]) + tile_log2(1, tiles[1]));
  }

  // VCN 4 is told only the number of tiles. This takes the fewest columns, and uniform rows.
  void write_tile_info() {
    const uint32_t columns = session_.columns();
    const uint32_t rows = session_.rows();
    const int columns_log2 = tile_log2(64, columns);
    const int max_rows_log2 = tile_log2(1, std::min(rows, 64U));
    const int wanted_log2 = tile_log2(1, session_[VcnSession::kAv1Tools][5]) - columns_log2;
    int rows_log2 = std::max(tile_log2(64 * 36, columns * rows) - columns_log2, 0);
    out_.flag(true);  // uniform_tile_spacing_flag
    if (columns_log2 < tile_log2(1, std::min(columns, 64U))) out_.flag(false);
    for (; rows_log2 < std::min(wanted_log2, max_rows_log2); ++rows_log2) out_.flag(true);
    if (rows_log2 < max_rows_log2) out_.flag(false);
    // These are context_update_tile_id and tile_size_bytes_minus_1.
    if (columns_log2 + rows_log2 > 0) out_.bits(3, columns_log2 + rows_log2 + 2);
  }

  const VcnSession& session_;
  const bool is_vcn5_ = vcn_version().major >= 5;
  gstgpu::Bytes units_;
  gstgpu::Bytes obu_header_;
  gstgpu::BitWriter out_;
};

}  // namespace

gstgpu::Bytes code_av1_frame(const VcnSession& session) {
  return FrameCoder(session).code();
}

}  // namespace stand_in
