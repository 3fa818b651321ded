// Finds single samples of the source, and of the 16-bit pictures of H.265.
#pragma once

#include "layout.h"

namespace gstgpu::cudaenc {

// The position of a sample in its plane of the picture.
struct SamplePos {
  int plane;
  int x;
  int y;
};

GST_GPU_DEVICE int max_sample_of(const Job& job) {
  return (1 << job.seq.bit_depth) - 1;
}
GST_GPU_DEVICE int wide_offset_of(const Job& job, SamplePos at) {
  return job.seq.wide.origin_of(at.plane) + at.y * job.seq.wide.pitch() + at.x;
}

// Returns a sample's offset in a picture that is stored macroblock by macroblock. Beyond the right
// and bottom edges, the last macroblock repeats.
GST_GPU_DEVICE int source_offset_of(const Job& job, SamplePos at) {
  const int log2 = at.plane == 0 ? 4 : 3;
  const int mask = (1 << log2) - 1;
  return kMbSamples * (min(at.y >> log2, job.seq.mb_height - 1) * job.seq.mb_width +
                       min(at.x >> log2, job.seq.mb_width - 1)) +
         (at.plane == 0 ? 0 : kLumaSamples + 8 * (at.plane - 1)) + 16 * (at.y & mask) +
         (at.x & mask);
}
// `samples` is the frame's own, or the temporal filter's.
GST_GPU_DEVICE int source_sample(const Job& job, const uint8_t* samples, int offset) {
  return job.seq.bit_depth == 8
             ? samples[offset]
             : clip(4 * samples[offset] + job.frame.low_bits[offset], 0, max_sample_of(job));
}

}  // namespace gstgpu::cudaenc
