// NV12 frames that are hard or easy for an encoder in different ways.
#pragma once

#include <random>

#include "gst/gpu/core/bytes.h"
#include "gst/gpu/core/geometry.h"

namespace gstgpu::test {

enum class Content {
  // Like camera footage: a textured ground that pans and zooms by fractions of a sample, and
  // objects with edges that cross it.
  Landscape,
  Noise,
  // Random squares of the two extreme values.
  BlackAndWhite,
  Flat,
};

struct Scene {
  Content content = Content::Landscape;
  Size size;
  uint32_t seed = 1;
  // The motion of a Landscape's ground, in samples a frame.
  double pan[2] = {1.3, -0.6};

  Bytes frame(int number) const;
};

// Returns 300 frames, with scene changes to harder and to easier pictures.
std::vector<Bytes> varied_clip(Size size);
// Returns the frame on its way to black. A `gain` of 1 changes nothing.
Bytes faded(Bytes nv12, double gain);
// Returns the frame as P010. Its two new bits follow from the others and from the position.
Bytes deepened(ByteSpan nv12);
// Returns QP offsets for a picture's macroblocks or CTUs, a third of which are anywhere from -51
// to 51.
std::vector<int8_t> random_offsets(Size size, std::mt19937& random, int block_size = 16);

}  // namespace gstgpu::test
