// Plans the least decoding that gives some frames of a file.
#pragma once

#include <set>

#include "gst/gpu/reader/index.h"

namespace gstgpu::reader {

// Samples that a decoder can take from a fresh start.
struct Run {
  uint32_t begin = 0;
  uint32_t end = 0;
  // For the rank of each wanted picture, its places in the batch.
  std::map<uint32_t, std::vector<size_t>> slots;
  // The ranks of the pictures beside those, which deinterlacing needs.
  std::set<uint32_t> neighbours{};
  // The packets, if the index has no offsets.
  std::vector<BufferRef> packets{};
};

// The frame `numbers[i]` goes to the slot `first_slot + i`. The runs come in the order of the file.
std::vector<Run> plan_runs(const Index& index, container::File& file,
                           std::span<const uint64_t> numbers, size_t first_slot,
                           bool with_neighbours);

}  // namespace gstgpu::reader
