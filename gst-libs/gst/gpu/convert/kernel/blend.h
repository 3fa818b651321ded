// Blends overlays into a frame in place, with one thread for each pixel of an overlay.
#pragma once

#include "gst/gpu/convert/kernel/blend_job.h"
#include "gst/gpu/convert/kernel/linear_light.h"

namespace gstgpu::convert {

// Moves a sample of the frame towards `value` by `weight`, and returns the value that it had.
GST_GPU_DEVICE float blend_sample(SampleType type, const BlendTarget& target, int column, int row,
                                  float value, float weight) {
  uint8_t* at = target.data + ptrdiff_t{row} * target.stride + ptrdiff_t{column} * target.step;
  const int bytes = type == SampleType::Byte                                ? 1
                    : type == SampleType::Short || type == SampleType::Half ? 2
                                                                            : 4;
  // Frames of the application need not be aligned.
  uint32_t bits = 0;
  for (int i = 0; i < bytes; ++i) bits |= uint32_t{at[i]} << 8 * i;
  const float old = type == SampleType::Half ? from_half(static_cast<uint16_t>(bits))
                    : type == SampleType::Float
                        ? from_bits(bits)
                        : static_cast<float>(bits >> target.shift & target.mask);
  const float mixed = fmaf(fmaf(saturate(value), target.scale, target.bias) - old, weight, old);
  bits = type == SampleType::Half    ? to_half(mixed)
         : type == SampleType::Float ? bits_of(mixed)
                                     : (bits & ~(target.mask << target.shift)) |
                                           static_cast<uint32_t>(rintf(mixed)) << target.shift;
  for (int i = 0; i < bytes; ++i) at[i] = static_cast<uint8_t>(bits >> 8 * i);
  return (old - target.bias) / target.scale;
}

GST_GPU_DEVICE void blend_pixel(const BlendJob& job, const Thread& thread) {
  const BlendLayer& layer = job.layers[thread.tile[1]];
  const int index = thread.tile[0] * kThreads + thread.index;
  const int row = index / layer.width;
  const int column = index - row * layer.width;
  if (row >= layer.height) return;
  const uint8_t* pixel = layer.pixels + ptrdiff_t{row} * layer.stride + ptrdiff_t{4} * column;
  const float coverage = static_cast<float>(pixel[job.offsets[3]]) / 255;
  float weight = coverage * layer.opacity;
  if (weight <= 0) return;

  Pixels<1> colour;
  GST_GPU_UNROLL
  for (int c = 0; c < 3; ++c)
    colour[c][0] =
        static_cast<float>(pixel[job.offsets[c]]) / (layer.is_premultiplied ? coverage : 1);
  multiply(job.transform, colour);
  if (job.linearises) {
    convert_in_linear_light(job.linear_light, colour);
    multiply(job.after_linear_light, colour);
  }

  const int x = layer.x + column;
  const int y = layer.y + row;
  // This is Porter and Duff's "over", for a frame whose alpha is straight.
  if (job.targets[3].data)
    weight /= fmaf(blend_sample(job.type, job.targets[3], x, y, 1, weight), 1 - weight, weight);
  GST_GPU_UNROLL
  for (int c = 0; c < 3; ++c) {
    // A chroma sample takes the first of its pixels, as in GStreamer's own blending. In a frame
    // with fields, two rows of the same field share it.
    const BlendTarget& target = job.targets[c];
    const int across = target.log_spacing[0];
    const int down = target.log_spacing[1];
    const int sample_row = (y >> down) + (job.has_fields ? y & down : 0);
    const int row_bit = job.has_fields ? 2 * down : down;
    if (target.data && (x & across) == 0 && (y & row_bit) == 0 && sample_row < target.rows)
      blend_sample(job.type, target, x >> across, sample_row, colour[c][0], weight);
  }
}

}  // namespace gstgpu::convert
