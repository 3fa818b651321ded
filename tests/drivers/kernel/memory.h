// The GPU's buffer objects, and the one address space in which the video engine finds them.
#pragma once

#include "gst/gpu/core/bytes.h"

namespace stand_in {

// Returns the handle, which is valid on every open node.
uint32_t create_buffer(uint64_t size);
void close_buffer(uint32_t handle);
// Returns the offset at which mmap() finds the buffer in a node.
uint64_t mmap_offset_of(uint32_t handle);
// Returns the file that is behind `offset` of `file`: ours for a buffer, and otherwise `file`.
int file_to_map(int file, uint64_t offset);
// Returns a new mapping, which the caller owns.
void* map_buffer(uint32_t handle);

// Puts the buffer's byte at `offset` at `address`, and the rest of it after that.
void bind_buffer(uint32_t handle, uint64_t address, uint64_t offset = 0);
void unbind_buffer_at(uint64_t address);

// Returns the memory from `address` to the end of its buffer. An unbound address is a fault.
std::span<uint32_t> words_at(uint64_t address);
void write_at(uint64_t address, gstgpu::ByteSpan bytes);
void write_word_at(uint64_t address, uint32_t word);

}  // namespace stand_in
