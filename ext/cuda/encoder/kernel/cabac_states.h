// The second step of CABAC: finds the context state that each bin is coded with, for a whole slice
// at once. Contexts do not affect each other, so the bins are sorted by context and divided into
// segments. Each segment is run from all 128 states, which gives a map from initial to final state.
// A short serial scan through those maps then gives each segment's true initial state.
#pragma once

#include "../h265/contexts.h"
#include "cabac_tables.h"
#include "slice_work.h"

namespace gstgpu::cudaenc {

GST_GPU_DEVICE uint16_t* bins_of(const Job& job, const SliceWork& work, uint32_t chunk) {
  return job.entropy.bins + (work.start.chunk() + chunk) * kChunkBins;
}
GST_GPU_DEVICE uint32_t* offsets_of(const Job& job, const SliceWork& work, uint32_t chunk) {
  return job.entropy.context_offsets + (work.start.chunk() + chunk) * kContexts;
}
GST_GPU_DEVICE uint8_t* sorted_bins_of(const Job& job, const SliceWork& work) {
  return job.entropy.sorted_bins + work.start.segment() * kSegmentBins;
}
GST_GPU_DEVICE bool has_context(int context) {
  return context != kTerminate && context != kBypass;
}

// Counts the bins of each context in each chunk.
struct CountContexts {
  struct Shared {
    alignas(16) uint32_t counts[kContexts];
  };

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& shared) {
    const SliceWork work = work_of(job, unit);
    for (uint32_t chunk = work.first; chunk < work.chunks(); chunk += work.stride) {
      for (const int lane : EachLane()) {
        for (int i = lane; i < kContexts; i += kWarpSize) shared.counts[i] = 0;
      }
      for (const int lane : EachLane()) {
        GST_GPU_UNROLL
        for (int first = 0; first < kChunkBins; first += 8 * kWarpSize) {
          const auto words = read<Words<4>>(bins_of(job, work, chunk) + (first + 8 * lane));
          GST_GPU_UNROLL
          for (int i = 0; i < 8; ++i) {
            const auto context = static_cast<int>(words.at[i / 2] >> 16 * (i % 2) & 0xFFFF) / 2;
            if (first + 8 * lane + i < work.bins_in(chunk) && has_context(context))
              atomic_add(&shared.counts[context], 1U);
          }
        }
      }
      warp_copy<sizeof(shared.counts)>(offsets_of(job, work, chunk), shared.counts);
    }
  }
};

// Allocates a context's segments, and turns its counts into offsets in `sorted_bins`. A unit is a
// context of a slice.
struct AllocateSegments {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const SliceWork work = work_of(job, unit);
    const uint32_t each = (work.chunks() + kWarpSize - 1) / kWarpSize;
    const auto for_chunks_of = [&](int lane, auto visit) {
      for (uint32_t chunk = lane * each; chunk < (lane + 1) * each && chunk < work.chunks();
           ++chunk)
        visit(offsets_of(job, work, chunk)[work.first]);
    };
    const Lanes<int> counts = per_lane([&](int lane) {
      uint32_t sum = 0;
      for_chunks_of(lane, [&](uint32_t count) { sum += count; });
      return static_cast<int>(sum);
    });
    const int total = group_sum<kWarpSize>(counts)[0];
    const int segments = (total + kSegmentBins - 1) / kSegmentBins;
    // Which segments a context gets depends on timing, but the stream does not.
    const int first = warp_sum([&](int lane) {
      return lane > 0 ? 0
                      : static_cast<int>(atomic_add<uint32_t>(
                            &job.entropy.slices[work.slice].segments, segments));
    });
    const Lanes<int> before = exclusive_scan<kWarpSize>(counts);
    for (const int lane : EachLane()) {
      uint32_t next = static_cast<uint32_t>(first) * kSegmentBins + before[lane];
      for_chunks_of(lane, [&](uint32_t& count) {
        next += count;
        count = next - count;
      });
      for (int i = lane; i < segments; i += kWarpSize)
        job.entropy.segment_lengths[work.start.segment() + first + i] =
            min(total - i * kSegmentBins, kSegmentBins);
      if (lane == 0) {
        job.entropy.context_segments[work.slice * kContexts + work.first] = {
            static_cast<uint32_t>(first), static_cast<uint32_t>(segments)};
      }
    }
  }
};

// Loads a chunk, and finds the index of each of its bins in `sorted_bins`.
struct Sorter {
  alignas(16) uint16_t bins[kChunkBins];
  alignas(16) uint32_t next[kContexts];
  uint32_t indices[kChunkBins];

  GST_GPU_DEVICE void sort(const Job& job, const SliceWork& work, uint32_t chunk) {
    warp_copy<sizeof(bins)>(bins, bins_of(job, work, chunk));
    warp_copy<sizeof(next)>(next, offsets_of(job, work, chunk));
    const int count = work.bins_in(chunk);
    GST_GPU_LOOP
    for (int first = 0; first < count; first += kWarpSize) {
      const Lanes<int> contexts = per_lane(
          [&](int lane) { return first + lane < count ? bins[first + lane] / 2 : kBypass; });
      const Lanes<uint32_t> peers = match_any(contexts);
      for (const int lane : EachLane())
        indices[first + lane] = next[contexts[lane]] + popcount(peers[lane] & bits_below(lane));
      for (const int lane : EachLane()) {
        if (top_bit(peers[lane]) == lane) next[contexts[lane]] = indices[first + lane] + 1;
      }
    }
  }
};

// Writes the value of each bin that has a context to `sorted_bins`.
struct SortBins {
  using Shared = Sorter;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Sorter& sorter) {
    const SliceWork work = work_of(job, unit);
    for (uint32_t chunk = work.first; chunk < work.chunks(); chunk += work.stride) {
      sorter.sort(job, work, chunk);
      for (const int lane : EachLane()) {
        for (int i = lane; i < work.bins_in(chunk); i += kWarpSize) {
          if (has_context(sorter.bins[i] / 2))
            sorted_bins_of(job, work)[sorter.indices[i]] = sorter.bins[i] % 2;
        }
      }
    }
  }
};

inline constexpr int kBinsInLane = kSegmentBins / kWarpSize;

// Gives each lane 16 of a segment's bins, as bits. Those past the segment's length are arbitrary.
GST_GPU_DEVICE Lanes<int> read_segment(const Job& job, size_t segment) {
  return per_lane([&](int lane) {
    const auto words =
        read<Words<4>>(job.entropy.sorted_bins + (segment * kWarpSize + lane) * kBinsInLane);
    int bits = 0;
    GST_GPU_UNROLL
    for (int i = 0; i < 4; ++i)
      bits |= dot(words.at[i] & repeated(1), pack(1, 2, 4, 8), 0) << 4 * i;
    return bits;
  });
}

GST_GPU_DEVICE int state_after(int state, int sixteen_bins) {
  GST_GPU_UNROLL
  for (int i = 0; i < 4; ++i) state = kCabac.after_four[sixteen_bins >> 4 * i & 15][state];
  return state;
}

// Runs each full segment from all 128 states, four in each lane.
struct MapStates {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const SliceWork work = work_of(job, unit);
    for (uint32_t i = work.first; i < job.entropy.slices[work.slice].segments; i += work.stride) {
      const size_t segment = work.start.segment() + i;
      if (job.entropy.segment_lengths[segment] < kSegmentBins) continue;
      const Lanes<int> bins = read_segment(job, segment);
      for (const int lane : EachLane()) {
        int states[4] = {4 * lane, 4 * lane + 1, 4 * lane + 2, 4 * lane + 3};
        GST_GPU_LOOP
        for (int from = 0; from < kWarpSize; ++from) {
          const int next = bins.of(from);
          GST_GPU_UNROLL
          for (int& state : states) state = state_after(state, next);
        }
        write(job.entropy.state_maps + (segment * kWarpSize + lane) * 4,
              pack(states[0], states[1], states[2], states[3]));
      }
    }
  }
};

// Initialises each context (9.3.1.1), and follows the maps to find each segment's initial state. A
// unit is 32 contexts of a slice.
struct ScanStates {
  using Shared = NoShared;

  static GST_GPU_DEVICE int unclipped_state_of(const Job& job, int context) {
    const PictureState& picture = *job.slot.state;
    if (job.seq.is_h265)
      return h265::initial_state_of(picture.intra ? 0 : job.refs.lists, context, picture.qp);
    const int8_t* initial = kCabac.initial[picture.intra ? 1 : 0][context];
    return (initial[0] * picture.qp >> 4) + initial[1];
  }

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const SliceWork work = work_of(job, unit);
    for (const int lane : EachLane()) {
      const auto context = static_cast<int>(work.first * kWarpSize + lane);
      const ContextSegments run = job.entropy.context_segments[work.slice * kContexts + context];
      if (run.segments == 0) continue;
      const int pre_ctx_state = clip(unclipped_state_of(job, context), 1, 126);
      int state = pre_ctx_state < 64 ? 2 * (63 - pre_ctx_state) : 2 * (pre_ctx_state - 64) + 1;
      const size_t first = work.start.segment() + run.first_segment;
      job.entropy.first_states[first] = state;
      for (size_t segment = first + 1; segment < first + run.segments; ++segment) {
        state = job.entropy.state_maps[(segment - 1) * kStates + state];
        job.entropy.first_states[segment] = state;
      }
    }
  }
};

// Replaces each sorted bin by its symbol, which is `2 * pStateIdx`, plus 1 if the bin is the LPS.
// That is all that the arithmetic coder needs to know of it.
struct ApplyStates {
  using Shared = NoShared;

  static GST_GPU_DEVICE void run(const Job& job, int unit, Shared& /*shared*/) {
    const SliceWork work = work_of(job, unit);
    for (uint32_t i = work.first; i < job.entropy.slices[work.slice].segments; i += work.stride) {
      const size_t segment = work.start.segment() + i;
      const int length = job.entropy.segment_lengths[segment];
      const Lanes<int> bins = read_segment(job, segment);
      Lanes<int> starts{};
      int scanned = job.entropy.first_states[segment];
      GST_GPU_LOOP
      for (int from = 0; from * kBinsInLane < length; ++from) {
        starts = per_lane([&](int lane) { return lane == from ? scanned : starts[lane]; });
        scanned = state_after(scanned, bins.of(from));
      }
      for (const int lane : EachLane()) {
        if (lane * kBinsInLane >= length) continue;
        Words<4> symbols{};
        int state = starts[lane];
        GST_GPU_UNROLL
        for (int bin = 0; bin < kBinsInLane; ++bin) {
          symbols.at[bin / 4] |= static_cast<uint32_t>(state ^ bit(bins[lane], bin))
                                 << 8 * (bin % 4);
          state = kCabac.after_one[bit(bins[lane], bin)][state];
        }
        write(job.entropy.sorted_bins + (segment * kWarpSize + lane) * kBinsInLane, symbols);
      }
    }
  }
};

}  // namespace gstgpu::cudaenc
