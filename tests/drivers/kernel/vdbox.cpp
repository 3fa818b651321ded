#include "vdbox.h"

#include <utility>

#include "coded_bits.h"
#include "kernel.h"
#include "memory.h"

namespace stand_in {
namespace {

using Command = std::span<const uint32_t>;

// A command of the command streamer itself is known by the top 9 bits of its first word.
enum StreamerCommand : uint32_t {
  kBatchBufferEnd = 0x0a,
  kStoreDataImmediate = 0x20,
  kStoreRegister = 0x24,
  kBatchBufferStart = 0x31,
};

// A command of a codec's pipeline is known by the top 16 bits.
enum PipelineCommand : uint32_t {
  kMfxWait = 0x6800,
  kMfxObjectAddresses = 0x7003,
  kMfxInsertObject = 0x7048,
  kHcpObjectAddresses = 0x7383,
  kHcpInsertObject = 0x73a2,
};

bool is_for_streamer(uint32_t head) {
  return head >> 29 == 0;
}

size_t length_of(uint32_t head) {
  if (is_for_streamer(head)) return head >> 23 < 0x10 ? 1 : (head & 0x3f) + 2;
  return head >> 16 == kMfxWait ? 1 : (head & 0xfff) + 2;
}

uint64_t address_in(Command command, size_t word) {
  return uint64_t{command[word + 1]} << 32 | (command[word] & ~3U);
}

class Vdbox {
 public:
  void run(uint64_t address) {
    for (Command rest = words_at(address); !rest.empty() && rest[0] >> 23 != kBatchBufferEnd;) {
      if (length_of(rest[0]) > rest.size()) fault("a command runs past the end of its batch");
      const Command command = rest.first(length_of(rest[0]));
      rest = rest.subspan(command.size());
      if (command[0] >> 23 == kBatchBufferStart) {
        constexpr uint32_t kReturns = 1 << 22;
        run(address_in(command, 1));
        if ((command[0] & kReturns) == 0) return;
      } else {
        is_for_streamer(command[0]) ? store(command) : code(command);
      }
    }
  }

 private:
  void store(Command command) const {
    if (command[0] >> 23 == kStoreDataImmediate) {
      for (size_t word = 3; word < command.size(); ++word) {
        write_word_at(address_in(command, 1) + 4 * (word - 3), command[word]);
      }
    } else if (command[0] >> 23 == kStoreRegister) {
      // The only register that ANV reads counts the picture's bytes.
      write_word_at(address_in(command, 2), written_);
    }
  }

  void code(Command command) {
    switch (command[0] >> 16) {
      case kMfxObjectAddresses: return start_picture(address_in(command, 21));
      case kHcpObjectAddresses: return start_picture(address_in(command, 9));
      case kMfxInsertObject:
      case kHcpInsertObject: return insert(command);
      default: return;
    }
  }

  void start_picture(uint64_t bitstream) {
    bitstream_ = bitstream;
    written_ = 0;
  }

  void insert(Command command) {
    constexpr uint32_t kIsLastHeader = 1 << 2;
    const auto* bytes = reinterpret_cast<const uint8_t*>(&command[2]);
    const size_t bits = 32 * (command.size() - 3) + (command[1] >> 8 & 63);
    for (size_t bit = 0; bit < bits; ++bit) slice_.bits(bytes[bit / 8] >> (7 - bit % 8), 1);
    if ((command[1] & kIsLastHeader) == 0) return;

    write_filler(slice_);
    gstgpu::Bytes unit = std::exchange(slice_, {}).bytes();
    // In H.264 the engine writes first_mb_in_slice, after the start code and the NAL unit's header.
    if (command[0] >> 16 == kMfxInsertObject) unit.at(5) |= 0x80;
    write_at(bitstream_ + written_, unit);
    written_ += unit.size();
  }

  uint64_t bitstream_ = 0;
  uint32_t written_ = 0;
  gstgpu::BitWriter slice_;
};

}  // namespace

void run_on_vdbox(uint64_t address) {
  Vdbox().run(address);
}

}  // namespace stand_in
