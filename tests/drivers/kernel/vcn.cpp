#include "vcn.h"

#include <algorithm>

#include "kernel.h"
#include "memory.h"

namespace stand_in {
namespace {

constexpr uint32_t kSelectSession = 0x1;
constexpr uint32_t kEncode = 0x0100'0003;
constexpr uint32_t kWriteMemory = 0x3300'0001;

auto& sessions = *new std::map<uint64_t, VcnSession>;

uint64_t address_of(uint32_t high, uint32_t low) {
  return uint64_t{high} << 32 | low;
}

void check_intra_refresh(const VcnSession& session) {
  constexpr uint32_t kByRows = 1;
  if (!session.has(VcnSession::kIntraRefresh)) return;
  const auto refresh = session[VcnSession::kIntraRefresh];
  if (refresh[0] != kByRows) return;
  const uint32_t first_row = refresh[1];
  if (first_row >= session.rows()) {
    fault("intra refresh starts at row " + std::to_string(first_row) + " of " +
          std::to_string(session.rows()));
  }
}

void encode(const VcnSession& session) {
  check_intra_refresh(session);
  const gstgpu::Bytes coded =
      session.standard() == VcnSession::kAv1 ? code_av1_frame(session) : code_slices(session);
  // Both buffers' packets start with a mode and an address. The bitstream's has a size and an
  // offset.
  const auto bitstream = session[VcnSession::kBitstreamBuffer];
  write_at(address_of(bitstream[1], bitstream[2]) + bitstream[4], coded);

  const auto buffer = session[VcnSession::kFeedbackBuffer];
  const auto feedback = words_at(address_of(buffer[1], buffer[2])).first(10);
  constexpr int kHasBitstream = 1;
  constexpr int kBitstreamSize = 6;
  std::ranges::fill(feedback, 0);
  feedback[kHasBitstream] = 1;
  feedback[kBitstreamSize] = coded.size();
}

}  // namespace

VcnVersion vcn_version() {
  VcnVersion version{};
  char dot = 0;
  std::istringstream(options().text("vcn")) >> version.major >> dot >> version.minor >> dot >>
      version.revision;
  return version;
}

std::span<const uint32_t> VcnSession::operator[](Packet type) const {
  if (!has(type)) fault("VCN has had no packet of type " + std::to_string(type));
  return packets_.at(type);
}

int VcnSession::qp() const {
  const bool is_extended = vcn_version().major < 5 && has(kPictureRateControlBeforeVcn5);
  return static_cast<int>(
      (*this)[is_extended ? kPictureRateControlBeforeVcn5 : kPictureRateControl][0]);
}

void run_on_vcn(std::span<const uint32_t> commands) {
  VcnSession* session = nullptr;
  // A packet starts with its size in bytes and its type. Zeros pad the buffer.
  for (; commands.size() >= 2 && commands[0] != 0; commands = commands.subspan(commands[0] / 4)) {
    if (commands[0] < 8 || commands[0] / 4 > commands.size()) fault("a VCN packet has a bad size");
    const uint32_t type = commands[1];
    const auto words = commands.subspan(2, commands[0] / 4 - 2);
    if (type == kSelectSession) {
      session = &sessions[address_of(words[1], words[2])];
    } else if (type == kWriteMemory) {
      write_word_at(address_of(words[1], words[0]), words[2]);
    } else if (session && type == kEncode) {
      encode(*session);
    } else if (session) {
      session->set(type, words);
    }
  }
}

}  // namespace stand_in
