// The device memory of entropy coding, and each slice's share of it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gstgpu::cudaenc {

// The room for each macroblock, in 32-bit words of output and in CABAC bins. The encoder keeps each
// macroblock within the standard's 3200 bits (A.3.1).
struct EntropyRoom {
  int words_per_mb;
  int bins_per_mb;
};
inline constexpr EntropyRoom kFullRoom{128, 6144};
// The pictures of a batch share the memory of one full room. A picture that needs more than its
// share is entropy coded again, alone.
inline constexpr EntropyRoom kSharedRoom{32, 1024};
// A picture may have this many bins for each macroblock, and four more for every three bits. Beyond
// that it needs cabac_zero_words (7.4.2.10).
inline constexpr int64_t kFreeBinsPerMb = 96;

inline constexpr int kContexts = 320;
// A chunk is a run of bins in stream order, and a segment is a run of the bins of one context. A
// warp works on one chunk or segment at a time.
inline constexpr int kChunkBins = 1024;
inline constexpr int kSegmentBins = 512;
inline constexpr int kChunksPerGroup = 32;
// The number of values of a context's state (pStateIdx and valMPS), and of codIRange.
inline constexpr int kStates = 128;
inline constexpr int kRanges = 256;

struct SliceSize {
  // Both are zero with CAVLC.
  uint32_t bins;
  uint32_t segments;
  // The length of slice_data(), without the stop bit. It is UINT32_MAX if the bins had no room.
  uint32_t bits;
};

// The segments that hold the bins of one context.
struct ContextSegments {
  uint32_t first_segment;
  uint32_t segments;
};

// Each slice has a fixed range of every array, which SliceStart gives.
struct EntropyBuffers {
  EntropyRoom room;
  SliceSize* slices;
  // The size of each part of each unit (see parts.h) and of each unit: in bits
  // with CAVLC, and in bins with CABAC.
  uint16_t* part_sizes;
  uint32_t* unit_sizes;
  // The bitstream in carry-save form. The low half of an entry is a 32-bit word of the stream, and
  // the high half is a carry that has yet to be added to the word before.
  unsigned long long* word_sums;

  // The rest is for CABAC only. These are the bins in stream order, and later their symbols.
  uint16_t* bins;
  // For each chunk and context, the number of bins, and later where they start in `sorted_bins`.
  uint32_t* context_offsets;
  ContextSegments* context_segments;
  // The values of the bins sorted by context, and later their symbols.
  uint8_t* sorted_bins;
  uint16_t* segment_lengths;
  // For each segment, the final state for every initial state, and the true initial state.
  uint8_t* state_maps;
  uint8_t* first_states;
  // For each chunk and each group of chunks, a packed CoderState for every initial range.
  uint32_t* chunk_maps;
  uint32_t* group_maps;
};

// Where a slice starts in each array of EntropyBuffers. That of the slice after the last gives the
// sizes of the arrays.
struct SliceStart {
  size_t macroblock;
  size_t slice;
  EntropyRoom room;

  constexpr size_t word() const { return macroblock * room.words_per_mb; }
  constexpr size_t bin() const { return macroblock * room.bins_per_mb; }
  constexpr size_t chunk() const { return bin() / kChunkBins; }
  constexpr size_t group() const { return chunk() / kChunksPerGroup + slice; }
  constexpr size_t segment() const { return bin() / kSegmentBins + slice * kContexts; }
};

}  // namespace gstgpu::cudaenc
