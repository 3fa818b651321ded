#include "memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "kernel.h"

namespace stand_in {
namespace {

// All buffers lie in one sparse file. They start at an offset that no other mapping has.
constexpr uint64_t kFirstOffset = uint64_t{1} << 46;

struct BufferObject {
  uint64_t offset = 0;
  uint64_t size = 0;
  // This is the engine's own mapping, which is made when it is first needed.
  uint8_t* data = nullptr;
};

struct Binding {
  uint32_t handle;
  uint64_t offset;
};

// Drivers free their buffers as the process ends, so these are never destroyed.
auto& buffers = *new std::map<uint32_t, BufferObject>;
auto& bindings = *new std::map<uint64_t, Binding>;

int memory_file() {
  static const int file = memfd_create("gpu-memory", MFD_CLOEXEC);
  return file;
}

// Drivers extend the sign of an address, which has 48 bits.
uint64_t without_sign(uint64_t address) {
  return address & ((uint64_t{1} << 48) - 1);
}

std::span<uint8_t> bytes_at(uint64_t address) {
  address = without_sign(address);
  if (auto after = bindings.upper_bound(address); after != bindings.begin()) {
    const auto& [start, binding] = *--after;
    BufferObject& buffer = buffers.at(binding.handle);
    if (const uint64_t offset = binding.offset + address - start; offset < buffer.size) {
      if (!buffer.data) buffer.data = static_cast<uint8_t*>(map_buffer(binding.handle));
      return {buffer.data + offset, buffer.size - offset};
    }
  }
  fault("no buffer is at address " + std::to_string(address));
}

}  // namespace

uint32_t create_buffer(uint64_t size) {
  static uint32_t handle = 0;
  static uint64_t end = kFirstOffset;
  constexpr uint64_t kPage = 4096;
  buffers[++handle] = {end, size};
  end += (size + kPage - 1) / kPage * kPage;
  if (ftruncate(memory_file(), static_cast<off_t>(end)) != 0) fault("there is no memory");
  return handle;
}

void close_buffer(uint32_t handle) {
  const auto closed = buffers.extract(handle);
  if (!closed) return;
  const auto [offset, size, data] = closed.mapped();
  if (data) munmap(data, size);
  std::erase_if(bindings, [&](const auto& binding) { return binding.second.handle == handle; });
  fallocate(memory_file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

uint64_t mmap_offset_of(uint32_t handle) {
  return buffers.at(handle).offset;
}

int file_to_map(int file, uint64_t offset) {
  return offset >= kFirstOffset ? memory_file() : file;
}

void* map_buffer(uint32_t handle) {
  const BufferObject& buffer = buffers.at(handle);
  void* data = mmap(nullptr, buffer.size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file(),
                    static_cast<off_t>(buffer.offset));
  if (data == MAP_FAILED) fault("a buffer cannot be mapped");
  return data;
}

void bind_buffer(uint32_t handle, uint64_t address, uint64_t offset) {
  if (buffers.contains(handle)) bindings[without_sign(address)] = {handle, offset};
}

void unbind_buffer_at(uint64_t address) {
  bindings.erase(without_sign(address));
}

std::span<uint32_t> words_at(uint64_t address) {
  const std::span<uint8_t> bytes = bytes_at(address);
  return {reinterpret_cast<uint32_t*>(bytes.data()), bytes.size() / 4};
}

void write_at(uint64_t address, gstgpu::ByteSpan bytes) {
  const std::span<uint8_t> room = bytes_at(address);
  if (bytes.size() > room.size()) fault("the engine writes past the end of a buffer");
  std::ranges::copy(bytes, room.begin());
}

void write_word_at(uint64_t address, uint32_t word) {
  write_at(address, {reinterpret_cast<const uint8_t*>(&word), sizeof(word)});
}

}  // namespace stand_in
