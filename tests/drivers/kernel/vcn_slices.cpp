// VCN's slices of H.264 and H.265. The driver gives a template of the header, and instructions that
// say where the firmware inserts its own fields.
#include "coded_bits.h"
#include "gst/gpu/headers/units.h"
#include "kernel.h"
#include "vcn.h"

namespace stand_in {
namespace {

enum SliceInstruction : uint32_t {
  kEndOfSliceHeader = 0,
  kCopyFromTemplate = 1,
  kH265EndOfDependentHeader = 0x10000,
  kH265FirstSlice,
  kH265SliceSegment,
  kH265QpDelta,
  kH265Sao,
  kH265FilterAcrossSlices,
  kH265SegmentAddress,
  kH265DependentSegment,
  kH264FirstMb = 0x20000,
  kH264QpDelta,
};

// Returns the address of each slice's first block.
std::vector<uint32_t> slice_addresses(const VcnSession& session) {
  const bool h264 = session.standard() == VcnSession::kH264;
  const auto control =
      session[h264 ? VcnSession::kH264SliceControl : VcnSession::kH265SliceControl];
  constexpr uint32_t kListedSizes = 2;
  const auto size_of = [&](size_t slice) {
    if (control[0] != kListedSizes) return control[1];
    if (h264) return session[VcnSession::kH264SliceSizes][1 + slice];
    return session[vcn_version().major < 5 ? VcnSession::kH265SliceSizesOfVcn4
                                           : VcnSession::kH265SliceSizesOfVcn5][1 + 2 * slice];
  };
  std::vector<uint32_t> addresses;
  for (uint32_t address = 0; address < session.columns() * session.rows();) {
    const uint32_t size = size_of(addresses.size());
    if (size == 0) fault("a slice has no blocks");
    addresses.push_back(address);
    address += size;
  }
  return addresses;
}

void write_own_field(const VcnSession& session, uint32_t instruction, uint32_t address,
                     gstgpu::BitWriter& out) {
  const auto address_bits =
      static_cast<int>(std::bit_width(session.columns() * session.rows() - 1));
  switch (instruction) {
    case kH264FirstMb: return out.ue(address);
    case kH264QpDelta:
    case kH265QpDelta: return out.se(session.qp() - 26);
    case kH265FirstSlice: return out.flag(address == 0);
    // The zero before the address is dependent_slice_segment_flag.
    case kH265SliceSegment: return out.bits(address, address > 0 ? 1 + address_bits : 0);
    case kH265DependentSegment: return out.bits(0, address > 0 ? 1 : 0);
    case kH265SegmentAddress: return out.bits(address, address > 0 ? address_bits : 0);
    case kH265EndOfDependentHeader: return;
    case kH265Sao: return out.bits(0b11, 2);
    case kH265FilterAcrossSlices: return out.flag(session[VcnSession::kH265Deblocking][0] != 0);
    default: fault("a slice header has the instruction " + std::to_string(instruction));
  }
}

gstgpu::Bytes code_slice(const VcnSession& session, uint32_t address) {
  constexpr size_t kTemplateWords = 16;
  auto header = session[VcnSession::kSliceHeader];
  gstgpu::BitWriter out;
  // Each instruction comes with a number of bits, and each run of bits starts in a new word.
  for (auto next = header.subspan(kTemplateWords); next[0] != kEndOfSliceHeader;
       next = next.subspan(2)) {
    if (next[0] == kCopyFromTemplate) {
      copy_bits(header, next[1], out);
      header = header.subspan((next[1] + 31) / 32);
    } else {
      write_own_field(session, next[0], address, out);
    }
  }
  if (session.standard() == VcnSession::kH265) out.trailing_bits();
  write_filler(out);
  return out.bytes();
}

}  // namespace

gstgpu::Bytes code_slices(const VcnSession& session) {
  gstgpu::Bytes units;
  for (const uint32_t address : slice_addresses(session)) {
    units.insert(units.end(), {0, 0, 0, 1});
    gstgpu::append_with_emulation_prevention(units, code_slice(session, address));
  }
  return units;
}

}  // namespace stand_in
